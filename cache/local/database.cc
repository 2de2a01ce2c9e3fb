#include "cache/local/database.h"

#include <absl/log/log.h>

#include <string>
#include <utility>
#include <vector>

#include "cache/local/salvage.h"

namespace ptxd::cache {
namespace {

constexpr size_t kMostUnreadable = 4096;

}  // namespace

Description Described(const Row& row, std::string_view label) {
  return {row.entry.key, row.entry.size, Index::TimeOf(row.stamp), row.entry.pinned,
          std::string(label)};
}

absl::StatusOr<Blob> Database::Read(const Key& key, bool is_use) {
  const absl::ReaderMutexLock lock(mutex_);
  // Goes round again if the entry moved to another segment during the read.
  while (const auto entry = is_use ? index_.Touch(key) : index_.Find(key)) {
    auto blob = is_use ? segments_->Read(*entry) : segments_->ReadFromDisk(*entry);
    if (blob.ok()) return blob;
    if (absl::IsNotFound(blob.status())) index_.RemoveDamaged(*entry);
    if (!index_.Held(*entry)) continue;
    absl::Status failure = folder_.Named(blob.status());
    if (absl::IsDataLoss(failure)) {
      // The value itself may be sound, and the next write will salvage it.
      damaged_ = true;
    } else {
      LOG_EVERY_N_SEC(WARNING, 10) << "cannot read a cache entry: " << failure.message();
      const absl::MutexLock unreadable_lock(unreadable_mutex_);
      if (unreadable_.size() == kMostUnreadable) unreadable_.clear();
      unreadable_.insert(key);
    }
    return failure;
  }
  return Absent();
}

absl::StatusOr<Description> Database::Describe(const Key& key) {
  const absl::ReaderMutexLock lock(mutex_);
  while (const auto entry = index_.Find(key)) {
    const auto row = segments_->FindRow(*entry);
    const auto label = segments_->ReadLabel(*entry);
    if (!index_.Held(*entry)) continue;
    absl::Status status = label.status();
    if (!absl::IsNotFound(row.status())) status.Update(row.status());
    if (absl::IsDataLoss(status)) damaged_ = true;
    if (!status.ok()) return folder_.Named(status);
    return Described({*entry, row.ok() ? row->stamp : 0}, *label);
  }
  return Absent();
}

absl::Status Database::Absent() const {
  return incomplete_.ok() ? absl::NotFoundError("") : incomplete_;
}

bool Database::IsUnreadable(const Key& key) const {
  const absl::MutexLock lock(unreadable_mutex_);
  return unreadable_.contains(key);
}

void Database::NoteWritten(const Key& key) {
  const absl::MutexLock lock(unreadable_mutex_);
  unreadable_.erase(key);
}

absl::StatusOr<Segments*> Database::segments() const {
  const absl::ReaderMutexLock lock(mutex_);
  if (!incomplete_.ok()) return incomplete_;
  return segments_.get();
}

void Database::Close() {
  const absl::MutexLock lock(mutex_);
  CloseLocked();
  damaged_ = false;
}

void Database::CloseLocked() {
  index_.Clear();
  segments_.reset();
  incomplete_ = absl::AbortedError("the cache is being reopened");
}

absl::Status Database::Reload(Space& space, PinFile& pins) {
  {
    const absl::MutexLock lock(mutex_);
    const auto awaits_salvage = Reopen(space, pins);
    if (!awaits_salvage.ok()) LoadForReading(space, pins, awaits_salvage.status());
    if (!awaits_salvage.value_or(false)) return awaits_salvage.status();
  }
  // Reads miss meanwhile, and do not wait.
  return Rebuild(space, pins);
}

absl::StatusOr<bool> Database::Reopen(Space& space, PinFile& pins) {
  // After a failed read it takes a second look, which Load gives it.
  const bool is_damaged = damaged_.exchange(false) && segments_ && segments_->read_failure().ok();
  CloseLocked();
  if (absl::Status status = pins.Load(); !status.ok()) return status;
  if (absl::Status status = space.Measure(); !status.ok()) return status;
  space.FitToVolume();
  auto awaits_salvage = FindSalvage(folder_);
  if (!awaits_salvage.ok() || (*awaits_salvage && !is_damaged)) return awaits_salvage;
  absl::Status status = is_damaged ? absl::DataLossError("a part of it fails its checksum")
                                   : Load(space, pins, /*salvaged=*/false);
  if (status.ok()) return false;
  if (!absl::IsDataLoss(status)) return status;

  LOG(WARNING) << "the cache is damaged, and is rebuilt: " << folder_.Named(status).message();
  space.ReleaseReserve();
  space.FitToVolume();
  if (!folder_.CanWrite() || space.available() < space.Reserve()) {
    return absl::ResourceExhaustedError("the disk has no room to rebuild the cache");
  }
  if (status = SetAside(folder_); !status.ok()) return status;
  return true;
}

absl::Status Database::Rebuild(Space& space, PinFile& pins) {
  ++rebuilds_;
  space.ReleaseReserve();
  const uint64_t before = index_.totals().stats.damaged;
  const auto lost = Salvage(folder_, space, pins);
  index_.CountDamaged(lost.value_or(0));
  const absl::MutexLock lock(mutex_);
  absl::Status status = lost.ok() ? Load(space, pins, /*salvaged=*/true) : lost.status();
  if (!status.ok()) LoadForReading(space, pins, status);
  const Store::Stats after = index_.totals().stats;
  LOG_IF(WARNING, status.ok()) << "the cache is rebuilt: " << after.entries
                               << " entries are kept, and " << after.damaged - before << " dropped";
  return status;
}

absl::Status Database::Load(const Space& space, PinFile& pins, bool salvaged) {
  if (absl::Status status = folder_.Prepare(); !status.ok()) return status;
  auto segments = Segments::Open(folder_.database(), space.segment_size());
  if (!segments.ok()) return segments.status();
  const uint64_t gaps = (*segments)->gaps_in_log();
  LOG_IF(WARNING, gaps > 0) << "dropped a damaged part of the cache's log";
  index_.CountDamaged(gaps);
  if (absl::Status status = (*segments)->Check(); !status.ok()) return status;
  const auto without_value = Install(*std::move(segments), pins);
  if (!without_value.ok()) return without_value.status();
  // Otherwise they are large entries that a kill caught before they were acknowledged.
  if (salvaged) index_.CountDamaged(*without_value);
  const std::vector<Key> pinned = index_.PinnedKeys();
  pins.Replace({pinned.begin(), pinned.end()}).IgnoreError();
  return absl::OkStatus();
}

void Database::LoadForReading(const Space& space, const PinFile& pins, const absl::Status& cause) {
  auto segments = Segments::Open(folder_.database(), space.segment_size(), Segments::Access::kRead);
  const bool is_whole = segments.ok() && (*segments)->Check().ok();
  const bool is_open = segments.ok() && Install(*std::move(segments), pins).ok();
  if (is_open && is_whole && !FindSalvage(folder_).value_or(true)) return;
  // DATA_LOSS would be taken for damage to the entry that was asked for.
  incomplete_ = absl::IsDataLoss(cause) ? absl::InternalError(cause.message()) : cause;
  incomplete_ = folder_.Named(incomplete_);
}

absl::StatusOr<uint64_t> Database::Install(std::unique_ptr<Segments> segments,
                                           const PinFile& pins) {
  std::vector<Row> rows;
  std::vector<Entry> without_value;
  std::vector<Key> repinned;
  absl::Status status = segments->Survey([&](Row row, bool has_value) {
    if (row.stamp != 0 && !row.entry.pinned && pins.Has(row.entry.key)) {
      row.entry.pinned = true;
      repinned.push_back(row.entry.key);
    }
    has_value || row.stamp == 0 ? rows.push_back(row) : without_value.push_back(row.entry);
  });
  if (!status.ok()) return status;
  segments_ = std::move(segments);
  incomplete_ = absl::OkStatus();
  for (const Entry& entry : without_value) index_.AddGarbage(entry);
  index_.Load(std::move(rows));
  // A use has the row written again.
  for (const Key& key : repinned) index_.Touch(key);
  return without_value.size();
}

}  // namespace ptxd::cache
