#include "cache/local/index.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

namespace ptxd::cache {
namespace {

// In 2001.
constexpr uint64_t kFirstTimedStamp = 1'000'000'000'000'000;

}  // namespace

std::optional<absl::Time> Index::TimeOf(uint64_t stamp) {
  if (stamp < kFirstTimedStamp) return std::nullopt;
  return absl::FromUnixMicros(static_cast<int64_t>(stamp));
}

void Index::Load(std::vector<Row> rows) {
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
    if (const Entry* older = lru_.Find(entry.key)) RetireLocked(*older);
    AddLocked(entry);
  }
}

uint32_t Index::NextSegment() const {
  const absl::MutexLock lock(mutex_);
  return segments_.empty() ? 0 : segments_.rbegin()->first + 1;
}

std::optional<Entry> Index::Touch(const Key& key) {
  const absl::MutexLock lock(mutex_);
  const Entry* entry = lru_.Touch(key);
  return entry ? std::optional(*entry) : std::nullopt;
}

std::optional<Entry> Index::Find(const Key& key) {
  const absl::MutexLock lock(mutex_);
  const Entry* entry = lru_.Find(key);
  return entry ? std::optional(*entry) : std::nullopt;
}

std::optional<Entry> Index::Held(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  const Entry* held = FindLocked(entry);
  return held ? std::optional(*held) : std::nullopt;
}

void Index::Add(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  if (const Entry* older = lru_.Find(entry.key)) RetireLocked(*older);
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
  removed_.push_back({entry, 0});
}

void Index::AddGarbage(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  segments_[entry.segment].garbage += Charge(entry);
  removed_.push_back({entry, 0});
}

void Index::RemoveDamaged(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  const Entry* held = FindLocked(entry);
  if (held == nullptr) return;
  RetireLocked(*held);
  ++totals_.stats.damaged;
  LOG_EVERY_N_SEC(WARNING, 1) << "dropped a damaged cache entry";
}

void Index::Evict(const Entry& entry) {
  const absl::MutexLock lock(mutex_);
  if (const Entry* held = FindLocked(entry)) {
    RemoveLocked(*held);
    ++totals_.stats.evictions;
  }
}

void Index::SetPinned(const Entry& entry, bool pinned) {
  const absl::MutexLock lock(mutex_);
  const Entry* held = FindLocked(entry);
  if (held == nullptr) return;
  Entry changed = *held;
  changed.pinned = pinned;
  RemoveLocked(*held);
  AddLocked(changed);
  segments_[changed.segment].garbage -= Charge(changed);
}

void Index::CountDamaged(uint64_t entries) {
  const absl::MutexLock lock(mutex_);
  totals_.stats.damaged += entries;
}

std::vector<Key> Index::PinnedKeys() const {
  const absl::MutexLock lock(mutex_);
  std::vector<Key> keys;
  lru_.VisitFromOldest([&, count = totals_.pinned](const Entry& entry) {
    if (entry.pinned) keys.push_back(entry.key);
    return keys.size() < count;
  });
  return keys;
}

std::vector<Key> Index::OldestUnpinned(uint64_t bytes) const {
  const absl::MutexLock lock(mutex_);
  std::vector<Key> keys;
  uint64_t total = 0;
  lru_.VisitFromOldest([&](const Entry& entry) {
    if (entry.pinned) return true;
    keys.push_back(entry.key);
    return (total += Charge(entry)) < bytes;
  });
  return keys;
}

// Collecting then copies at most two bytes for each that it frees.
bool Index::Usage::worth_collecting() const { return is_spared ? live == 0 : 2 * garbage >= live; }

std::vector<uint32_t> Index::PickForCollection(uint64_t garbage, uint64_t live) {
  const absl::MutexLock lock(mutex_);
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

void Index::SpareSegment(uint32_t segment) {
  const absl::MutexLock lock(mutex_);
  segments_[segment].is_spared = true;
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
  const absl::Time now = absl::Now();
  for (const Entry& entry : lru_.TakeTouched()) rows.push_back({entry, NextStampLocked(now)});
  return rows;
}

void Index::ReturnRemovals(std::span<const Row> rows) {
  const absl::MutexLock lock(mutex_);
  std::ranges::copy_if(rows, std::back_inserter(removed_),
                       [](const Row& row) { return row.stamp == 0; });
}

uint64_t Index::NextStamp() {
  const absl::MutexLock lock(mutex_);
  return NextStampLocked(absl::Now());
}

Index::Totals Index::totals() const {
  const absl::MutexLock lock(mutex_);
  return totals_;
}

void Index::EvictUntilCollectable(uint64_t garbage) {
  const absl::MutexLock lock(mutex_);
  const auto collectable = [](const Usage& it) { return it.worth_collecting() ? it.garbage : 0; };
  uint64_t total = 0;
  for (const auto& [segment, usage] : segments_) total += collectable(usage);
  for (; total < garbage && lru_.size() > totals_.pinned; ++totals_.stats.evictions) {
    while (lru_.Oldest()->pinned) lru_.SpareOldest();
    const Usage& usage = segments_[lru_.Oldest()->segment];
    total -= collectable(usage);
    RetireLocked(*lru_.Oldest());
    total += collectable(usage);
  }
}

void Index::AddLocked(const Entry& entry) {
  lru_.Insert(entry);
  segments_[entry.segment].live += Charge(entry);
  ++totals_.stats.entries;
  totals_.stats.bytes += entry.size;
  totals_.label_bytes += entry.label_size;
  if (!entry.pinned) return;
  ++totals_.pinned;
  totals_.pinned_charge += Charge(entry);
}

void Index::RemoveLocked(Entry entry) {
  lru_.Remove(entry.key);
  segments_[entry.segment].live -= Charge(entry);
  segments_[entry.segment].garbage += Charge(entry);
  --totals_.stats.entries;
  totals_.stats.bytes -= entry.size;
  totals_.label_bytes -= entry.label_size;
  if (!entry.pinned) return;
  --totals_.pinned;
  totals_.pinned_charge -= Charge(entry);
}

void Index::RetireLocked(const Entry& entry) {
  removed_.push_back({entry, 0});
  RemoveLocked(entry);
}

uint64_t Index::NextStampLocked(absl::Time now) {
  return stamp_ = std::max<uint64_t>(stamp_ + 1, absl::ToUnixMicros(now));
}

Entry* Index::FindLocked(const Entry& entry) {
  Entry* held = lru_.Find(entry.key);
  return held != nullptr && held->segment == entry.segment ? held : nullptr;
}

}  // namespace ptxd::cache
