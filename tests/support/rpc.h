// A plain gRPC client of the daemon, with no retries and no cache.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/status.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proto/ptxd.grpc.pb.h"

namespace ptxd::test {

// A call's status, and its messages joined into one.
template <typename Message>
struct Reply {
  const Message* operator->() const { return &message; }

  grpc::Status status;
  Message message;
};

v1::TranslateRequest MakeRequest(std::string_view digest, std::string_view target = "gfx90a",
                                 const std::vector<std::string>& kernels = {});

// Paths of PEM files, and a token. With no `ca` there is no TLS.
struct RpcOptions {
  std::string ca;
  std::string cert;
  std::string key;
  std::string token;
};

// Has a connection of its own. Safe to call from many threads.
class Rpc {
 public:
  explicit Rpc(const std::string& address, const RpcOptions& options = {});

  // Gives the digest. Throws if it fails.
  std::string Upload(std::string_view source);
  Reply<v1::Manifest> GetManifest(std::string_view digest);
  Reply<v1::TranslateResponse> Translate(const v1::TranslateRequest& request,
                                         grpc::ClientContext* context = nullptr);
  Reply<v1::WarmProgress> Warm(std::string_view digest, std::string_view target = "gfx90a",
                               grpc::ClientContext* context = nullptr);
  // Throws if it fails.
  v1::Stats Stats();

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  v1::Translator::Stub& stub() { return *stub_; }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::Translator::Stub> stub_;
};

// Has the daemon read 32 sources of noise, 130 MB in all, from several connections at once.
void UploadALibrary(const std::string& address);

}  // namespace ptxd::test
