// What the daemon needs from a cache.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cache/key.h"

namespace ptxd::cache {

// Immutable bytes. Copies share them, and they outlive eviction and the store itself.
class Blob {
 public:
  Blob() = default;
  explicit Blob(std::string bytes) {
    auto owner = std::make_shared<const std::string>(std::move(bytes));
    bytes_ = *owner;
    owner_ = std::move(owner);
  }
  Blob(std::shared_ptr<const void> owner, std::string_view bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  std::string_view view() const { return bytes_; }
  Blob From(size_t offset) const { return {owner_, bytes_.substr(offset)}; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

// Immutable blobs by key, of which the least recently used are evicted. Safe to call from many
// threads. Reads do not wait for writes.
class Store {
 public:
  struct Stats {
    uint64_t entries = 0;
    uint64_t bytes = 0;
    uint64_t evictions = 0;
    uint64_t damaged = 0;
  };

  virtual ~Store() = default;
  // An entry that fails its checksum is dropped. One that cannot be read just now stays, and a Put
  // replaces it. Both are reported as absent.
  virtual std::optional<Blob> Get(const Key& key) = 0;
  // Counts as a use, but does not read the entry, which may yet prove damaged.
  virtual bool Touch(const Key& key) = 0;
  // May evict. Once this returns OK the entry outlives the process, however that ends. An entry
  // too large for the store gives OUT_OF_RANGE and evicts nothing. `label` says what the entry is.
  virtual absl::Status Put(const Key& key, std::string_view bytes, std::string_view label) = 0;
  absl::Status Put(const Key& key, std::string_view bytes) { return Put(key, bytes, {}); }
  virtual Stats GetStats() const = 0;
};

}  // namespace ptxd::cache
