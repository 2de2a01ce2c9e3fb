// The store's account, in memory, of its entries and of how much of each segment is garbage.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "cache/lru.h"
#include "cache/segments.h"
#include "cache/store.h"

namespace ptxd::cache {

// Safe to call from many threads. No call waits for the disk.
class Index {
 public:
  // What an entry takes on disk besides its bytes: its row, its address and RocksDB's framing.
  static constexpr uint64_t kEntryOverhead = 256;

  // Takes the rows of an earlier run, and gives the first segment that they do not use.
  uint32_t Load(std::vector<Row> rows);

  std::optional<Entry> Touch(const Key& key);
  // Whether the key's value is still the one in that segment.
  bool Holds(const Entry& entry);
  // The entry must be written already, with the stamp from NextStamp.
  void Add(const Entry& entry);
  // Notes that the value was copied to another segment.
  void Move(const Entry& entry, uint32_t segment);
  // Does nothing unless Holds(entry).
  void Remove(const Entry& entry);

  // Picks the segments with the largest share of garbage, until they have `garbage` bytes of it or
  // more than `live` bytes would have to be copied. Evicts first, if too few are worth collecting.
  // Gives none only if there are no segments.
  std::vector<uint32_t> PickForCollection(uint64_t garbage, uint64_t live);
  void ForgetSegments(std::span<const uint32_t> segments);
  void Clear();

  // The rows that removals and uses have changed since the last call.
  std::vector<Row> TakeChanges();
  uint64_t NextStamp();
  Store::Stats stats() const;

 private:
  struct Usage {
    double garbage_share() const { return static_cast<double>(garbage) / (garbage + live); }
    bool worth_collecting() const;

    uint64_t live = 0;
    uint64_t garbage = 0;
  };

  void EvictUntilCollectable(uint64_t garbage);
  void AddLocked(const Entry& entry);
  void RemoveLocked(Entry entry);
  Entry* FindLocked(const Entry& entry);

  mutable absl::Mutex mutex_;
  Lru lru_;
  std::map<uint32_t, Usage> segments_;
  std::vector<Row> removed_;
  uint64_t stamp_ = 0;
  uint64_t bytes_ = 0;
  uint64_t evictions_ = 0;
};

}  // namespace ptxd::cache
