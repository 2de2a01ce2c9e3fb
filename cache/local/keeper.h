// Makes the changes to a store, and gets it back to work after a failure: a full disk, damage, or
// the removal of its folder.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cache/local/data_folder.h"
#include "cache/local/database.h"
#include "cache/local/index.h"
#include "cache/local/pin_file.h"
#include "cache/local/segment_writer.h"
#include "cache/local/space.h"

namespace ptxd::cache {

// Not thread-safe.
class Keeper {
 public:
  using Change = absl::FunctionRef<absl::Status(SegmentWriter&)>;

  Keeper(DataFolder& folder, Index& index, Database& database, uint64_t max_bytes)
      : folder_(folder),
        index_(index),
        database_(database),
        space_(folder, index, max_bytes),
        pins_(folder.pins()) {}

  // Opens the database, and brings it within its limit. A full disk is no error.
  absl::Status Start();
  // Leaves nothing in the log.
  void Stop();

  // Runs `change`. If that fails for a cause that can be mended, runs it again.
  absl::Status Try(Change change);
  // Writes what has changed in memory alone.
  absl::Status Save();
  // Says whether writes should work again. Until they do, the database can at least be read.
  bool Mend(const absl::Status& failure);

  // These are as in LocalStore. Unpinning and evicting work on a full disk.
  absl::StatusOr<bool> Repair();
  absl::StatusOr<uint64_t> SetPinned(std::span<const Key> keys, bool pinned);
  // Leaves the collecting to the caller.
  absl::StatusOr<uint64_t> Evict(std::span<const Key> keys);
  // Runs a round of that. Says whether another is worth it.
  bool CollectGarbage();

 private:
  absl::Status Attempt(Change change);
  // As Try, for a change that leads to more room. On a full disk it gives up the reserve and the
  // values of `victims`.
  absl::Status Force(Change change, std::span<const Row> victims = {});
  absl::Status Reload();
  // Starts afresh if the files have been removed.
  absl::Status FollowFolder();
  // Those of the entries that are held and are pinned or not, once each and with no stamp.
  std::vector<Row> RowsOf(std::span<const Key> keys, bool pinned);

  DataFolder& folder_;
  Index& index_;
  Database& database_;
  Space space_;
  PinFile pins_;
  std::optional<SegmentWriter> writer_;
  // Why there is no writer.
  absl::Status unwritable_;
  std::chrono::steady_clock::time_point next_reload_;
};

}  // namespace ptxd::cache
