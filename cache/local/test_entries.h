// Numbered entries for the store's tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <random>
#include <string>

#include "cache/local/rocks_store.h"

namespace ptxd::cache::numbered {

inline constexpr uint64_t kMiB = 1 << 20;

inline Key KeyOf(int number) { return MakeKey({std::to_string(number)}); }

inline std::string ValueOf(int number, size_t size) {
  std::string value(size, '\0');
  std::minstd_rand random(number + 1);
  for (char& byte : value) byte = static_cast<char>(random());
  return value;
}

// About as long as the daemon's.
inline std::string LabelOf(int number) { return std::to_string(number) + std::string(150, '.'); }

inline std::unique_ptr<LocalStore> Open(const std::filesystem::path& folder, uint64_t max_bytes) {
  return OpenRocksStore(folder, max_bytes).value();
}

inline bool Has(Store& store, int number, size_t size) {
  const auto blob = store.Get(KeyOf(number));
  EXPECT_TRUE(!blob || blob->view() == ValueOf(number, size)) << "wrong bytes for " << number;
  return blob.has_value();
}

inline void Put(Store& store, int number, size_t size) {
  const absl::Status status = store.Put(KeyOf(number), ValueOf(number, size), LabelOf(number));
  EXPECT_TRUE(status.ok()) << status;
}

inline void Pin(LocalStore& store, int number) {
  const auto changed = store.SetPinned({{KeyOf(number)}}, true);
  EXPECT_EQ(changed.value_or(0), 1) << changed.status();
}

}  // namespace ptxd::cache::numbered
