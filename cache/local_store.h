// What an administrator needs from the cache on a node's own disk.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cache/store.h"

namespace ptxd::cache {

inline constexpr uint64_t kSmallestStore = uint64_t{256} << 10;

struct Description {
  Key key;
  uint64_t size = 0;
  // Absent if it was last used in format 1, or if damage took the record of that.
  std::optional<absl::Time> last_used;
  bool pinned = false;
  std::string label;
};

// Keys that it does not hold are passed over. Only SetPinned counts as a use.
class LocalStore : public Store {
 public:
  // Put refuses a longer one with INVALID_ARGUMENT.
  static constexpr size_t kLongestLabel = 4096;

  // For files that are kept beside the store. In this process alone it leads to the folder that the
  // store holds, and never to another that has taken its name.
  virtual const std::filesystem::path& folder() const = 0;
  // False while the folder is removed or replaced. Nothing is kept then, until a write can claim a
  // folder of that name again.
  virtual bool IsInPlace() const = 0;

  // The entries that `wanted` accepts, the least recently used first. Writes wait meanwhile, so
  // `wanted` must be quick and must not call the store.
  virtual absl::StatusOr<std::vector<Key>> Select(
      absl::FunctionRef<bool(const Description&)> wanted) = 0;
  // These two give NOT_FOUND for an entry that is absent or was dropped as damaged, and DATA_LOSS
  // if what leads to it is damaged. After any other error the entry may well be sound.
  virtual absl::StatusOr<Description> Describe(const Key& key) = 0;
  // As Get, but from the disk, and it leaves the entries in memory as they are.
  virtual absl::StatusOr<Blob> Peek(const Key& key) = 0;
  // Checks all that leads to the entries, and rebuilds it if it is damaged. Says whether it did.
  virtual absl::StatusOr<bool> Repair() = 0;

  // Nothing evicts a pinned entry. Gives how many entries changed. FAILED_PRECONDITION, with none
  // changed, if pinned entries would take over a quarter of the store.
  virtual absl::StatusOr<uint64_t> SetPinned(std::span<const Key> keys, bool pinned) = 0;
  // Removes those that are not pinned, for good, and frees the space that is cheap to free. Gives
  // how many it removed.
  virtual absl::StatusOr<uint64_t> Evict(std::span<const Key> keys) = 0;
};

}  // namespace ptxd::cache
