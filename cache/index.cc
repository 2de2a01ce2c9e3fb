#include "cache/index.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

namespace ptxd::cache {
namespace {

uint64_t Charge(const Entry& entry) { return entry.size + Index::kEntryOverhead; }

}  // namespace

uint32_t Index::Load(std::vector<Row> rows) {
  std::ranges::sort(rows, {},
                    [](const Row& row) { return std::pair(row.stamp, row.entry.segment); });
  const absl::MutexLock lock(mutex_);
  for (const auto& [entry, stamp] : rows) {
    stamp_ = stamp;
    if (stamp == 0) {
      segments_[entry.segment].garbage += Charge(entry);
      continue;
    }
    // The earlier run ended between copying this value and dropping the old segment.
    if (const Entry* older = lru_.Find(entry.key)) RemoveLocked(*older);
    AddLocked(entry);
  }
  return segments_.empty() ? 0 : segments_.rbegin()->first + 1;
}

std::optional<Entry> Index::Touch(const Key& key) {
  const absl::MutexLock lock(mutex_);
  const Entry* entry = lru_.Touch(key);
  return entry ? std::optional(*entry) : std::nullopt;
}

bool Index::Holds(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  return FindLocked(entry) != nullptr;
}

void Index::Add(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  AddLocked(entry);
}

void Index::Move(const Entry& entry, uint32_t segment) {
  const absl::MutexLock lock(mutex_);
  Entry* held = FindLocked(entry);
  (held ? segments_[segment].live : segments_[segment].garbage) += Charge(entry);
  if (held == nullptr) return;
  held->segment = segment;
  segments_[entry.segment].live -= Charge(entry);
  segments_[entry.segment].garbage += Charge(entry);
}

void Index::Remove(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  if (FindLocked(entry) != nullptr) RemoveLocked(entry);
}

// Collecting then copies at most two bytes for each that it frees.
bool Index::Usage::worth_collecting() const { return 2 * garbage >= live; }

std::vector<uint32_t> Index::PickForCollection(uint64_t garbage, uint64_t live) {
  const absl::MutexLock lock(mutex_);
  EvictUntilCollectable(garbage);
  std::vector<std::pair<uint32_t, Usage>> candidates;
  std::ranges::copy_if(segments_, std::back_inserter(candidates),
                       [](const auto& it) { return it.second.worth_collecting(); });
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const auto& it) { return it.second.garbage_share(); });
  std::vector<uint32_t> picked;
  for (Usage total; const auto& [segment, usage] : candidates) {
    total.live += usage.live;
    if (!picked.empty() && (total.garbage >= garbage || total.live > live)) break;
    total.garbage += usage.garbage;
    picked.push_back(segment);
  }
  return picked;
}

void Index::ForgetSegments(std::span<const uint32_t> segments) {
  const absl::MutexLock lock(mutex_);
  for (const uint32_t segment : segments) segments_.erase(segment);
}

void Index::Clear() {
  const absl::MutexLock lock(mutex_);
  while (lru_.size() > 0) RemoveLocked(*lru_.Oldest());
  segments_.clear();
  removed_.clear();
}

std::vector<Row> Index::TakeChanges() {
  const absl::MutexLock lock(mutex_);
  std::vector<Row> rows = std::exchange(removed_, {});
  for (const Entry& entry : lru_.TakeTouched()) rows.push_back({entry, ++stamp_});
  return rows;
}

uint64_t Index::NextStamp() {
  const absl::MutexLock lock(mutex_);
  return ++stamp_;
}

Store::Stats Index::stats() const {
  const absl::MutexLock lock(mutex_);
  return {.entries = lru_.size(), .bytes = bytes_, .evictions = evictions_};
}

void Index::EvictUntilCollectable(uint64_t garbage) {
  const auto collectable = [](const Usage& it) { return it.worth_collecting() ? it.garbage : 0; };
  uint64_t total = 0;
  for (const auto& [segment, usage] : segments_) total += collectable(usage);
  for (; total < garbage && lru_.size() > 0; ++evictions_) {
    const Usage& usage = segments_[lru_.Oldest()->segment];
    total -= collectable(usage);
    RemoveLocked(*lru_.Oldest());
    total += collectable(usage);
  }
}

void Index::AddLocked(const Entry& entry) {
  lru_.Insert(entry);
  segments_[entry.segment].live += Charge(entry);
  bytes_ += entry.size;
}

void Index::RemoveLocked(Entry entry) {
  lru_.Remove(entry.key);
  segments_[entry.segment].live -= Charge(entry);
  segments_[entry.segment].garbage += Charge(entry);
  bytes_ -= entry.size;
  removed_.push_back({entry, 0});
}

Entry* Index::FindLocked(const Entry& entry) {
  Entry* held = lru_.Find(entry.key);
  return held != nullptr && held->segment == entry.segment ? held : nullptr;
}

}  // namespace ptxd::cache
