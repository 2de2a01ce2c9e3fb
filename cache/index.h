// The store's account, in memory, of its entries and of how much of each segment is garbage.
#pragma once

#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <map>
#include <optional>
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
  // Evicts the oldest entries, at least `bytes` of them if it can. False if there were none.
  bool Evict(uint64_t bytes);

  // The segment with the largest share of garbage, if that is enough to pay for copying the rest.
  std::optional<uint32_t> WorthCollecting() const;
  void ForgetSegment(uint32_t segment);
  void Clear();

  // The rows that removals and uses have changed since the last call.
  std::vector<Row> TakeChanges();
  uint64_t NextStamp();
  Store::Stats stats() const;

 private:
  struct Usage {
    uint64_t live = 0;
    uint64_t garbage = 0;
  };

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
