#include "tests/support/certificates.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <stdexcept>
#include <utility>

namespace ptxd::test {
namespace {

constexpr long kDay = 24 * 3600;

using Key = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;

Key NewKey() { return {EVP_EC_gen("P-256"), EVP_PKEY_free}; }

std::unique_ptr<BIO, decltype(&BIO_free)> Create(const std::string& path) {
  return {BIO_new_file(path.c_str(), "w"), BIO_free};
}

// With no issuer, it is an authority's own.
Certificate Write(const std::string& path, const std::string& name, int days, EVP_PKEY* key,
                  X509* issuer, EVP_PKEY* signer, const std::string& unit = {}) {
  const Certificate made(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -2 * kDay);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), days * kDay);
  X509_set_pubkey(made.get(), key);
  for (const auto& [field, text] : {std::pair("OU", unit), std::pair("CN", name)}) {
    if (text.empty()) continue;
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), field, MBSTRING_UTF8,
                               reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0);
  }
  X509_set_issuer_name(made.get(), X509_get_subject_name(issuer ? issuer : made.get()));
  X509_EXTENSION* extension =
      issuer ? X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                                   "DNS:localhost,IP:127.0.0.1")
             : X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE");
  X509_add_ext(made.get(), extension, -1);
  X509_EXTENSION_free(extension);
  if (X509_sign(made.get(), signer, EVP_sha256()) == 0 ||
      PEM_write_bio_X509(Create(path).get(), made.get()) == 0) {
    throw std::runtime_error("cannot make a certificate");
  }
  return made;
}

}  // namespace

Authority::Authority()
    : key_(NewKey()),
      certificate_(Write(ca(), folder_.path().filename(), 1, key_.get(), nullptr, key_.get())) {}

Authority::Leaf Authority::Issue(const std::string& name, int days, const std::string& unit) const {
  const Leaf leaf{folder_ / (name + ".pem"), folder_ / (name + ".key")};
  const Key key = NewKey();
  Write(leaf.cert, name, days, key.get(), certificate_.get(), key_.get(), unit);
  PEM_write_bio_PrivateKey(Create(leaf.key).get(), key.get(), nullptr, nullptr, 0, nullptr,
                           nullptr);
  return leaf;
}

}  // namespace ptxd::test
