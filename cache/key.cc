#include "cache/key.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace ptxd::cache {

std::optional<Key> Key::FromBytes(std::string_view bytes) {
  if (bytes.size() != kSize) return std::nullopt;
  Key key;
  std::ranges::copy(bytes, key.bytes.begin());
  return key;
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  // Going on would give every input the same key.
  if (!context_ || EVP_DigestInit_ex(context_.get(), kAlgorithm, nullptr) != 1) std::abort();
}

void Sha256::Add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

void Sha256::AddField(std::string_view bytes) {
  const uint64_t size = bytes.size();
  Add({reinterpret_cast<const char*>(&size), sizeof size});
  Add(bytes);
}

Key Sha256::Finish() {
  Key key;
  EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(key.bytes.data()), nullptr);
  return key;
}

Key MakeKey(std::initializer_list<std::string_view> fields) {
  Sha256 hasher;
  for (const std::string_view field : fields) hasher.AddField(field);
  return hasher.Finish();
}

}  // namespace ptxd::cache
