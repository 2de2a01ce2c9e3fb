#include "cache/index.h"

#include <algorithm>
#include <utility>

namespace ptxd::cache {
namespace {

// Collecting then copies at most two bytes for each that it frees.
constexpr double kLeastGarbageShare = 1.0 / 3;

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

bool Index::Evict(uint64_t bytes) {
  const absl::MutexLock lock(mutex_);
  uint64_t evicted = 0;
  for (; evicted < bytes && lru_.size() > 0; ++evictions_) {
    evicted += Charge(*lru_.Oldest());
    RemoveLocked(*lru_.Oldest());
  }
  return evicted > 0;
}

std::optional<uint32_t> Index::WorthCollecting() const {
  const absl::MutexLock lock(mutex_);
  std::optional<uint32_t> best;
  double best_share = kLeastGarbageShare;
  for (const auto& [segment, usage] : segments_) {
    const double share = static_cast<double>(usage.garbage) / (usage.garbage + usage.live);
    if (share > best_share) {
      best = segment;
      best_share = share;
    }
  }
  return best;
}

void Index::ForgetSegment(uint32_t segment) {
  const absl::MutexLock lock(mutex_);
  segments_.erase(segment);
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
