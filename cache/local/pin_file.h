// A second record of the pins, outside the database. An entry is pinned if either says so, and so
// the loss of one file loses no pin.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <utility>

#include "cache/key.h"

namespace ptxd::cache {

// The line "ptxd-pins 1", then each key with its CRC-32C. Not thread-safe.
class PinFile {
 public:
  using Keys = absl::flat_hash_set<Key>;
  static constexpr uint64_t kRecordSize = Key::kSize + sizeof(uint32_t);

  explicit PinFile(std::filesystem::path path) : path_(std::move(path)) {}

  // Takes the sound records. It must succeed before the rest is used.
  absl::Status Load();
  bool Has(const Key& key) const { return keys_.contains(key); }

  // If these fail, Save makes the change later.
  absl::Status Add(std::span<const Key> keys);
  absl::Status Remove(std::span<const Key> keys);
  absl::Status Replace(Keys keys);
  absl::Status Save();

 private:
  const std::filesystem::path path_;
  Keys keys_;
  // Whether the file has those keys and nothing else. With none, it may be absent.
  bool is_saved_ = true;
};

}  // namespace ptxd::cache
