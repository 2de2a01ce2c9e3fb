// Changes a store, and remembers what the store has promised.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "cache/local_store.h"

namespace ptxd::test {

// It holds no pointer, so it can lie in memory that outlives a process.
class Ledger {
 public:
  static constexpr int kEntries = 256;
  static constexpr uint64_t kLimit = 1 << 20;

  // One in 16 is too large for the log.
  static size_t SizeOf(int number) {
    return number % 16 == 7 ? 70'000 : 500 + number * 7919 % 9000;
  }

  void Put(cache::LocalStore& store, int number);
  void Get(cache::LocalStore& store, int number);
  void SetPinned(cache::LocalStore& store, int number, bool pinned);
  void Evict(cache::LocalStore& store, int number);

  // Gives the promises that a store with no faults breaks, or nothing. An entry may be gone if
  // later ones take a quarter of kLimit and it is not pinned.
  std::string Check(cache::LocalStore& store);

  bool IsPinned(int number) const { return records_[number].pinned != Known::kNo; }
  uint64_t checked() const { return checked_; }

 private:
  // kMaybe after a change that was not acknowledged.
  enum class Known : uint8_t { kNo, kMaybe, kYes };

  struct Record {
    Known held = Known::kNo;
    Known pinned = Known::kNo;
    // On a full disk an eviction frees the value's blocks first. If it gets no further, the rest
    // of the entry is later dropped as damaged.
    bool half_evicted = false;
    // The clock's value when it was last written.
    uint64_t written = 0;
  };

  bool MayBeEvicted(const Record& record) const;
  void CountUse(int number);

  std::array<Record, kEntries> records_;
  // Counts the bytes that have been written or used.
  uint64_t clock_ = 0;
  uint64_t checked_ = 0;
  bool saw_wrong_bytes_ = false;
};

}  // namespace ptxd::test
