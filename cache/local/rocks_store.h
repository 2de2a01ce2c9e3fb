// The store on local disk.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <memory>

#include "cache/local_store.h"

namespace ptxd::cache {

// All that the store puts in `folder`, logs and files in the making included, stays within
// `max_bytes`, which is at least kSmallestStore, and within the room on its volume. An entry may
// take half of that, less what is pinned. A damaged store is rebuilt from what is sound. On a full
// disk it opens for reading, and takes writes once there is room. UNAVAILABLE if another store has
// the folder, and FAILED_PRECONDITION if it is not ours or has a newer format.
absl::StatusOr<std::unique_ptr<LocalStore>> OpenRocksStore(const std::filesystem::path& folder,
                                                           uint64_t max_bytes);

}  // namespace ptxd::cache
