// A store's database as it is opened, read, reopened after a failure and rebuilt after damage.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "cache/local/data_folder.h"
#include "cache/local/index.h"
#include "cache/local/pin_file.h"
#include "cache/local/segments.h"
#include "cache/local/space.h"
#include "cache/local_store.h"

namespace ptxd::cache {

Description Described(const Row& row, std::string_view label);

// Keeps the index in step with the files. Safe to call from many threads, but Close and Reload are
// for the store's one writer.
class Database {
 public:
  Database(const DataFolder& folder, Index& index) : folder_(folder), index_(index) {}

  // These two are as Peek and Describe of LocalStore.
  absl::StatusOr<Blob> Read(const Key& key, bool is_use);
  absl::StatusOr<Description> Describe(const Key& key);
  // Whether a read of the entry has failed for another cause than damage, since it was written.
  bool IsUnreadable(const Key& key) const;
  void NoteWritten(const Key& key);

  // For whoever finds RocksDB's own structure damaged. The next Reload rebuilds it.
  void NoteDamage() { damaged_ = true; }
  bool is_damaged() const { return damaged_; }
  uint64_t rebuilds() const { return rebuilds_; }

  void Close();
  // OK if it is then open for writing. Otherwise it is open for reading, if that can be done.
  absl::Status Reload(Space& space, PinFile& pins);
  // They last until the next Close or Reload. An error unless all the entries are in the index.
  absl::StatusOr<Segments*> segments() const;

 private:
  void CloseLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Gives whether files wait to be salvaged. If not, it is open.
  absl::StatusOr<bool> Reopen(Space& space, PinFile& pins) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Rebuild(Space& space, PinFile& pins) ABSL_LOCKS_EXCLUDED(mutex_);
  absl::Status Load(const Space& space, PinFile& pins, bool salvaged)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LoadForReading(const Space& space, const PinFile& pins, const absl::Status& cause)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Gives the number of entries that had no value.
  absl::StatusOr<uint64_t> Install(std::unique_ptr<Segments> segments, const PinFile& pins)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Absent() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const DataFolder& folder_;
  Index& index_;
  std::atomic<bool> damaged_ = false;
  std::atomic<uint64_t> rebuilds_ = 0;

  // Held by readers, so that `segments_` is not replaced under them.
  mutable absl::Mutex mutex_;
  // Null only with no entries.
  std::unique_ptr<Segments> segments_ ABSL_GUARDED_BY(mutex_);
  // Why the index may lack entries that the files have.
  absl::Status incomplete_ ABSL_GUARDED_BY(mutex_);

  mutable absl::Mutex unreadable_mutex_;
  absl::flat_hash_set<Key> unreadable_ ABSL_GUARDED_BY(unreadable_mutex_);
};

}  // namespace ptxd::cache
