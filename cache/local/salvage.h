// Rebuilds a damaged database from all in its files that passes a checksum. RocksDB's RepairDB
// would lose every value, as it knows nothing of blob files.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>

#include "cache/local/data_folder.h"
#include "cache/local/pin_file.h"
#include "cache/local/space.h"

namespace ptxd::cache {

// Hands the database's files to the next Salvage. It must be closed.
absl::Status SetAside(const DataFolder& folder);

// Whether files that were set aside wait for Salvage. It takes over those that an earlier release
// left under another name.
absl::StatusOr<bool> FindSalvage(const DataFolder& folder);

// Moves what is sound to the database, which must be closed. It deletes each file when done with
// it, so it needs room for about two segments. After a failure or a kill, the next call goes on.
// An entry that is lost keeps its row, if that is sound. Gives the number of the others.
absl::StatusOr<uint64_t> Salvage(const DataFolder& folder, Space& space, const PinFile& pins);

}  // namespace ptxd::cache
