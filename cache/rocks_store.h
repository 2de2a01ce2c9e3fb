// The store on local disk.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>

#include "cache/store.h"

namespace ptxd::cache {

inline constexpr uint64_t kSmallestStore = uint64_t{256} << 10;

// All that the store puts in `folder`, logs and files in the making included, stays within
// `max_bytes`, which is at least kSmallestStore. An entry may take half of that. A store too
// damaged to open is emptied. UNAVAILABLE if another store has the folder.
absl::StatusOr<std::unique_ptr<Store>> OpenRocksStore(const std::filesystem::path& folder,
                                                      uint64_t max_bytes);

}  // namespace ptxd::cache
