// The daemon's certificate, and the authorities of its clients'.
#pragma once

#include <absl/status/status.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/security/tls_certificate_provider.h>

#include <memory>
#include <span>
#include <string>

#include "server/base/text_files.h"

namespace ptxd::server {

// PEM files. With no certificate there is no TLS.
struct TlsOptions {
  std::string certificate;
  std::string key;
  std::string client_ca;
};

// gRPC's own watcher would take a certificate whose new key has yet to be written, and fail every
// handshake until then.
class Tls {
 public:
  explicit Tls(const TlsOptions& options);

  WatchedFiles& files() { return files_; }
  // After the files are loaded. New connections get what was last loaded.
  std::shared_ptr<grpc::ServerCredentials> Credentials(bool requires_client_certificate) const;

 private:
  absl::Status Use(std::span<const std::string> texts);

  const TlsOptions options_;
  const std::shared_ptr<grpc::experimental::InMemoryCertificateProvider> provider_;
  WatchedFiles files_;
};

}  // namespace ptxd::server
