// The store's account, in memory, of its entries and of how much of each segment is garbage.
#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "cache/local/lru.h"
#include "cache/local/segments.h"
#include "cache/store.h"

namespace ptxd::cache {

// Safe to call from many threads. No call waits for the disk.
class Index {
 public:
  // What an entry takes on disk besides its bytes and its label: its row, its address and RocksDB's
  // framing.
  static constexpr uint64_t kEntryOverhead = 256;
  static uint64_t Charge(const Entry& entry) {
    return kEntryOverhead + entry.size + entry.label_size;
  }

  struct Totals {
    Store::Stats stats;
    uint64_t pinned = 0;
    // Of the pinned entries.
    uint64_t pinned_charge = 0;
    uint64_t label_bytes = 0;
  };

  // The time that a stamp stands for. Those of format 1 only count uses.
  static std::optional<absl::Time> TimeOf(uint64_t stamp);

  // Takes the rows of an earlier run.
  void Load(std::vector<Row> rows);
  // The first segment after those in use.
  uint32_t NextSegment() const;

  std::optional<Entry> Touch(const Key& key);
  std::optional<Entry> Find(const Key& key);
  // The entry as it is now, if the key's value is still the one in that segment.
  std::optional<Entry> Held(const Entry& entry);
  // The entry must be written already, with the stamp from NextStamp. It replaces any of its key.
  void Add(const Entry& entry);
  // Notes that the value was copied to another segment.
  void Move(const Entry& entry, uint32_t segment);
  // For an entry whose write failed, and may yet reach the disk.
  void AddGarbage(const Entry& entry);
  // These three do nothing unless Held(entry). For the last two, the row must be written already.
  void RemoveDamaged(const Entry& entry);
  void Evict(const Entry& entry);
  void SetPinned(const Entry& entry, bool pinned);
  void CountDamaged(uint64_t entries);

  std::vector<Key> PinnedKeys() const;
  // The least recently used, until they take that many bytes.
  std::vector<Key> OldestUnpinned(uint64_t bytes) const;

  // Evicts until the segments that are worth collecting have that many bytes of garbage, or only
  // pinned entries are left.
  void EvictUntilCollectable(uint64_t garbage);
  // Of the segments worth collecting, picks those with the largest share of garbage, until they
  // have `garbage` bytes of it or more than `live` bytes would have to be copied.
  std::vector<uint32_t> PickForCollection(uint64_t garbage, uint64_t live);
  // It is then worth collecting only once nothing in it has to be read.
  void SpareSegment(uint32_t segment);
  void ForgetSegments(std::span<const uint32_t> segments);
  void Clear();

  // The rows that removals and uses have changed since the last call.
  std::vector<Row> TakeChanges();
  // For changes that could not be written. The uses among them are forgotten.
  void ReturnRemovals(std::span<const Row> rows);
  uint64_t NextStamp();
  Totals totals() const;

 private:
  struct Usage {
    double garbage_share() const { return static_cast<double>(garbage) / (garbage + live); }
    bool worth_collecting() const;

    uint64_t live = 0;
    uint64_t garbage = 0;
    bool is_spared = false;
  };

  void AddLocked(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveLocked(Entry entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // As RemoveLocked, and has the row rewritten.
  void RetireLocked(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  uint64_t NextStampLocked(absl::Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Entry* FindLocked(const Entry& entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  Lru lru_ ABSL_GUARDED_BY(mutex_);
  std::map<uint32_t, Usage> segments_ ABSL_GUARDED_BY(mutex_);
  std::vector<Row> removed_ ABSL_GUARDED_BY(mutex_);
  uint64_t stamp_ ABSL_GUARDED_BY(mutex_) = 0;
  Totals totals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ptxd::cache
