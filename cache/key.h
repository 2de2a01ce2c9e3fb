// SHA-256 digests, and the cache keys made of them.
#pragma once

#include <array>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

struct evp_md_ctx_st;

namespace ptxd::cache {

struct Key {
  static constexpr size_t kSize = 32;

  // Nothing unless `bytes` has kSize of them.
  static std::optional<Key> FromBytes(std::string_view bytes);

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  bool operator==(const Key&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Key& key) {
    return H::combine(std::move(state), key.view());
  }

  std::array<char, kSize> bytes{};
};

class Sha256 {
 public:
  Sha256();
  void Add(std::string_view bytes);
  // Adds the length as 8 little-endian bytes, then the bytes, so that fields cannot run together.
  void AddField(std::string_view bytes);
  // Ends the hasher's use.
  Key Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// The digest of the length-prefixed fields.
Key MakeKey(std::initializer_list<std::string_view> fields);

}  // namespace ptxd::cache
