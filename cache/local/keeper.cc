#include "cache/local/keeper.h"

#include <absl/container/flat_hash_set.h>
#include <absl/log/log.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <utility>

namespace ptxd::cache {
namespace {

using Clock = std::chrono::steady_clock;

// Reads wait while RocksDB is reopened. So the pause between two tries is this many times as long
// as a try, and at least a second.
constexpr int kReloadPause = 20;

}  // namespace

absl::Status Keeper::Start() {
  if (absl::Status status = Reload(); !status.ok() && !absl::IsResourceExhausted(status)) {
    return folder_.Named(status);
  }
  LOG_IF(WARNING, index_.totals().pinned_charge > space_.pin_limit())
      << "pinned entries take over a quarter of the cache, and stay even if it passes its limit. "
         "Unpin some, or raise --max-cache-size";
  // The limit may be lower than the last run's, which may have filled the volume.
  absl::Status status = writer_ ? Save() : folder_.Named(unwritable_);
  if (absl::IsResourceExhausted(status) && space_.Excess(0) > 0 &&
      Evict(index_.OldestUnpinned(space_.Excess(0))).ok()) {
    status = Save();
  }
  LOG_IF(WARNING, absl::IsResourceExhausted(status))
      << "nothing is cached until the disk has room: " << status.message();
  return absl::OkStatus();
}

// Damage to a blob file costs less than damage to the log, which is read in blocks.
void Keeper::Stop() {
  if (writer_ && writer_->SaveWithinLimit().ok()) writer_->Seal().IgnoreError();
}

absl::Status Keeper::Try(Change change) {
  if (absl::Status status = FollowFolder(); !status.ok()) return status;
  absl::Status status = Attempt(change);
  const bool refused = absl::IsOutOfRange(status) || absl::IsFailedPrecondition(status);
  if (!status.ok() && !refused && Mend(status)) status = Attempt(change);
  if (status.ok()) space_.HoldReserve();
  return folder_.Named(status);
}

absl::Status Keeper::Attempt(Change change) {
  space_.FitToVolume();
  if (!writer_) return unwritable_;
  if (!database_.is_damaged()) return change(*writer_);
  return absl::DataLossError("the cache is damaged, and has yet to be rebuilt");
}

absl::Status Keeper::Force(Change change, std::span<const Row> victims) {
  absl::Status status = Try(change);
  const bool is_full = absl::IsResourceExhausted(status);
  // Collecting them will need room too.
  if (is_full || (status.ok() && space_.available() < space_.Reserve())) {
    Segments::PunchOut(folder_.database(), victims);
  }
  if (!is_full) return status;
  space_.ReleaseReserve();
  status = Reload();
  return folder_.Named(status.ok() ? Attempt(change) : status);
}

absl::Status Keeper::Save() {
  return Try([&](SegmentWriter& writer) {
    pins_.Save().IgnoreError();
    return writer.SaveWithinLimit();
  });
}

bool Keeper::Mend(const absl::Status& failure) {
  if (absl::IsDataLoss(failure)) database_.NoteDamage();
  // The change is to evict, and the reserve is there for that.
  if (absl::IsResourceExhausted(failure) && space_.Excess(0) > 0) space_.ReleaseReserve();
  const bool rebuilds = database_.is_damaged();
  if (!rebuilds && writer_ && (*database_.segments())->Resume().ok()) return true;
  const Clock::time_point start = Clock::now();
  space_.FitToVolume();
  if (start < next_reload_ || space_.is_crowded_out() || !folder_.CanWrite()) return false;
  if (Reload().ok() && rebuilds) return true;
  const Clock::time_point end = Clock::now();
  next_reload_ =
      end + std::max<Clock::duration>(std::chrono::seconds(1), kReloadPause * (end - start));
  return writer_.has_value();
}

absl::Status Keeper::Reload() {
  writer_.reset();
  unwritable_ = database_.Reload(space_, pins_);
  unwritable_.Update(space_.Measure());
  space_.FitToVolume();
  if (unwritable_.ok()) writer_.emplace(**database_.segments(), index_, space_);
  return unwritable_;
}

absl::Status Keeper::FollowFolder() {
  if (folder_.IsInPlace()) {
    const auto current = StatFile(folder_.database() / "CURRENT");
    if (!writer_ || !current.ok() || current->mode != 0) return absl::OkStatus();
  } else {
    auto claimed = DataFolder::Claim(folder_.name());
    if (!claimed.ok()) {
      return absl::FailedPreconditionError(
          absl::StrCat("the data folder has been removed, and ", claimed.status().message()));
    }
    writer_.reset();
    database_.Close();
    if (unwritable_ = folder_.Adopt(*std::move(claimed)); !unwritable_.ok()) return unwritable_;
  }
  LOG(WARNING) << "the cache's files were removed while in use, so " << folder_.name().native()
               << " is opened again";
  return folder_.Named(Reload());
}

absl::StatusOr<bool> Keeper::Repair() {
  const uint64_t rebuilds = database_.rebuilds();
  if (absl::Status status = FollowFolder(); !status.ok()) return status;
  const auto segments = database_.segments();
  const absl::Status found = segments.ok() ? (*segments)->Check() : segments.status();
  if (absl::IsDataLoss(found)) database_.NoteDamage();
  if (!found.ok() || !writer_ || database_.is_damaged()) {
    const bool was_sound = found.ok() && !database_.is_damaged();
    if (absl::Status status = Reload(); !status.ok() && !was_sound) return folder_.Named(status);
  }
  return database_.rebuilds() > rebuilds;
}

absl::StatusOr<uint64_t> Keeper::SetPinned(std::span<const Key> keys, bool pinned) {
  uint64_t changed = 0;
  const auto change = [&](SegmentWriter& writer) {
    absl::Status status = writer.SaveWithinLimit();
    if (!status.ok() && !absl::IsOutOfRange(status)) return status;
    std::vector<Row> rows = RowsOf(keys, /*pinned=*/!pinned);
    uint64_t charge = 0;
    for (Row& row : rows) {
      charge += Index::Charge(row.entry);
      row.entry.pinned = pinned;
      row.stamp = index_.NextStamp();
    }
    const uint64_t before = index_.totals().pinned_charge;
    if (pinned && charge > 0 && before + charge > space_.pin_limit()) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot pin ", charge, " bytes more: pinned entries take ", before,
                       ", and may take a quarter of the cache, which is ", space_.pin_limit(),
                       ". Unpin some, or raise --max-cache-size"));
    }
    if (status = writer.WriteRows(rows); !status.ok()) return status;
    for (const Row& row : rows) index_.SetPinned(row.entry, pinned);
    changed = std::max<uint64_t>(changed, rows.size());
    if (!pinned) return pins_.Remove(keys);
    std::vector<Key> held;
    for (const Row& row : RowsOf(keys, /*pinned=*/true)) held.push_back(row.entry.key);
    return pins_.Add(held);
  };
  if (absl::Status status = pinned ? Try(change) : Force(change); !status.ok()) return status;
  return changed;
}

absl::StatusOr<uint64_t> Keeper::Evict(std::span<const Key> keys) {
  if (absl::Status status = FollowFolder(); !status.ok()) return status;
  uint64_t removed = 0;
  const auto change = [&](SegmentWriter& writer) {
    // Or an earlier use would be written after the removal.
    absl::Status status = writer.SaveChanges();
    const std::vector<Row> rows = RowsOf(keys, /*pinned=*/false);
    if (status.ok()) status = writer.WriteRows(rows);
    if (!status.ok()) return status;
    for (const Row& row : rows) index_.Evict(row.entry);
    removed = rows.size();
    return status;
  };
  // An index that is incomplete may lack pins too.
  const bool knows_pins = database_.segments().ok();
  const std::vector<Row> victims = RowsOf(knows_pins ? keys : keys.first(0), /*pinned=*/false);
  if (absl::Status status = Force(change, victims); !status.ok()) return status;
  return removed;
}

bool Keeper::CollectGarbage() {
  bool collected = false;
  const auto round = [&](SegmentWriter& writer) {
    const auto result = writer.CollectGarbage();
    collected = result.value_or(false);
    return result.status();
  };
  return Try(round).ok() && collected;
}

std::vector<Row> Keeper::RowsOf(std::span<const Key> keys, bool pinned) {
  std::vector<Row> rows;
  absl::flat_hash_set<Key> seen;
  for (const Key& key : keys) {
    const auto entry = index_.Find(key);
    if (entry && entry->pinned == pinned && seen.insert(key).second) rows.push_back({*entry});
  }
  return rows;
}

}  // namespace ptxd::cache
