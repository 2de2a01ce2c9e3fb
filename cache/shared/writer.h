// Copies entries to the shared tier, behind the requests that made them.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cache/local_store.h"
#include "cache/shared/journal.h"
#include "cache/shared/object_store.h"

namespace ptxd::cache {

// A write that fails is tried again until it works, in a later run if need be. Safe to call from
// many threads. No call but Flush and Forget waits for the object store.
class SharedWriter {
 public:
  // An entry in use is written again at this age, so that a lifecycle rule spares it.
  static constexpr absl::Duration kRenewalAge = absl::Hours(30 * 24);
  // Past this many waiting, an entry is left out until it is next used.
  static constexpr size_t kMaxBacklog = 131'072;

  struct Stats {
    uint64_t written = 0;
    uint64_t errors = 0;
    uint64_t dropped = 0;
    uint64_t backlog = 0;
  };

  // The part of a cache's disk that is set aside for the journal.
  static uint64_t DiskShare(uint64_t max_cache_size);

  SharedWriter(ObjectStore& objects, LocalStore& local, uint64_t disk_bytes);
  // Cancels all use of the object store.
  ~SharedWriter();

  // For a new entry. It replaces any object of that name.
  void Write(const std::string& name, const std::string& label, const Blob& bytes);
  // Whether an entry that has been used is due for Renew. True at most once a day.
  bool IsDue(const Key& key);
  // Writes the local entry if its object is absent or old.
  void Renew(const std::string& name);
  absl::Status Forget(const std::string& name);
  // The names that wait, each with its label if that is in memory.
  std::vector<std::pair<std::string, std::string>> Backlog() const;
  // Waits until there is no backlog, a write fails, or the time has passed.
  void Flush(absl::Duration time);
  Stats stats() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Item {
    // If absent, they and the label are read from the local store.
    std::optional<Blob> bytes;
    std::string label;
    bool replaces = false;
    bool in_hand = false;
  };

  // Null if the backlog is full.
  Item* Add(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Serve();
  // Gives whether it wrote. NOT_FOUND if the entry is gone.
  absl::StatusOr<bool> Copy(const std::string& name, const Item& item);
  void Remove(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Reads or rewrites it, if that is due.
  void TendJournal();

  ObjectStore& objects_;
  LocalStore& local_;

  // Apart from the rest, as every hit takes it.
  absl::Mutex checked_mutex_;
  absl::flat_hash_set<uint64_t> checked_ ABSL_GUARDED_BY(checked_mutex_);
  Clock::time_point checked_since_ ABSL_GUARDED_BY(checked_mutex_) = Clock::now();

  // Before `mutex_`. Held for writes to the journal, which a hit must not wait for.
  absl::Mutex journal_mutex_;
  Journal journal_ ABSL_GUARDED_BY(journal_mutex_);
  Clock::time_point next_journal_try_ ABSL_GUARDED_BY(journal_mutex_);

  mutable absl::Mutex mutex_;
  absl::node_hash_map<std::string, Item> items_ ABSL_GUARDED_BY(mutex_);
  // Those of `items_` that no thread has in hand, and some that have been forgotten.
  std::deque<std::string> queue_ ABSL_GUARDED_BY(mutex_);
  uint64_t held_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Stats stats_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace ptxd::cache
