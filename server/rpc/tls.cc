#include "server/rpc/tls.h"

#include <absl/strings/str_cat.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <vector>

namespace ptxd::server {
namespace {

namespace experimental = grpc::experimental;

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* it) { kFree(it); })>;
using Certificate = Owned<X509, X509_free>;

template <typename T>
T* ReadPem(T* (*read)(BIO*, T**, pem_password_cb*, void*), std::string_view text) {
  const Owned<BIO, BIO_free> bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  T* found = read(bio.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr);
  ERR_clear_error();
  return found;
}

// The first, if all are whole.
absl::StatusOr<Certificate> ReadCertificates(const std::string& path, std::string_view text) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  Certificate first(ReadPem(PEM_read_bio_X509, text));
  bool whole = first != nullptr;
  for (size_t at = 0; whole && (at = text.find(kBegin, at)) != std::string_view::npos; ++at) {
    whole = Certificate(ReadPem(PEM_read_bio_X509, text.substr(at))) != nullptr;
  }
  if (whole) return first;
  return absl::InvalidArgumentError(path + " is not a PEM file of certificates");
}

}  // namespace

Tls::Tls(const TlsOptions& options)
    : options_(options),
      provider_(std::make_shared<experimental::InMemoryCertificateProvider>()),
      files_("certificates", {options.certificate, options.key, options.client_ca},
             [this](std::span<const std::string> texts) { return Use(texts); }) {}

std::shared_ptr<grpc::ServerCredentials> Tls::Credentials(bool requires_client_certificate) const {
  if (options_.certificate.empty()) return grpc::InsecureServerCredentials();
  auto options = *experimental::TlsServerCredentialsOptions::Create(provider_);
  if (!options_.client_ca.empty()) {
    options.set_root_certificate_provider(provider_);
    options.set_cert_request_type(requires_client_certificate
                                      ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                      : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return experimental::TlsServerCredentials(options);
}

absl::Status Tls::Use(std::span<const std::string> texts) {
  if (options_.certificate.empty()) return absl::OkStatus();
  const std::string& chain = texts[0];
  const std::string& key_text = texts[1];
  const std::string& authorities = texts[2];
  const auto certificate = ReadCertificates(options_.certificate, chain);
  if (!certificate.ok()) return certificate.status();
  const Owned<EVP_PKEY, EVP_PKEY_free> key(ReadPem(PEM_read_bio_PrivateKey, key_text));
  if (!key) {
    return absl::InvalidArgumentError(options_.key +
                                      " is not a PEM file of a private key with no passphrase");
  }
  if (EVP_PKEY_eq(X509_get0_pubkey(certificate->get()), key.get()) != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(options_.key, " is not the key of ", options_.certificate));
  }
  if (!options_.client_ca.empty()) {
    absl::Status status = ReadCertificates(options_.client_ca, authorities).status();
    if (status.ok()) status = provider_->UpdateRoot(authorities);
    if (!status.ok()) return status;
  }
  return provider_->UpdateIdentityKeyCertPair(
      std::vector<experimental::IdentityKeyOrSignerCertPair>{{key_text, chain}});
}

}  // namespace ptxd::server
