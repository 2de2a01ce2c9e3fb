#include "cache/local/space.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cache/files.h"
#include "cache/local/pin_file.h"
#include "cache/local_store.h"

namespace ptxd::cache {
namespace {

// A row in the log, and again in a table file.
constexpr uint64_t kRowCost = 128;
// A label's address, in a table file.
constexpr uint64_t kLabelCost = 56;
// The folder's own files, and the least that a flush and a compaction make.
constexpr uint64_t kFixedReserve = uint64_t{32} << 10;
// Left free on the volume, for the daemon's other files and for other programs.
constexpr uint64_t kLargestMargin = uint64_t{128} << 20;
constexpr uint64_t kBlockSize = 4096;

}  // namespace

absl::Status Space::Measure() {
  const auto database = MeasureTree(folder_.database());
  const auto salvage = MeasureTree(folder_.salvage());
  const auto reserve = StatFile(folder_.reserve());
  absl::Status status = database.status();
  status.Update(salvage.status());
  status.Update(reserve.status());
  if (!status.ok()) return status;
  usage_ = *database + *salvage;
  unflushed_ = 0;
  held_ = reserve->size;
  return status;
}

void Space::FitToVolume() {
  limit_ = max_bytes_;
  available_ = UINT64_MAX;
  is_crowded_out_ = false;
  struct statvfs volume = {};
  // Some file systems give no sizes.
  if (statvfs(folder_.root().c_str(), &volume) != 0 || volume.f_blocks == 0) return;
  available_ = volume.f_bavail * volume.f_frsize;
  const uint64_t ours = usage_ - unflushed_ + held_;
  const uint64_t margin = std::min((ours + available_) / 8, kLargestMargin);
  const uint64_t room = ours + available_ - margin;
  if (room >= max_bytes_) return;
  is_crowded_out_ = room < kSmallestStore ||
                    (available_ < margin / 8 && ours <= volume.f_blocks * volume.f_frsize / 2);
  if (!is_crowded_out_) limit_ = room;
}

uint64_t Space::Cost(const Entry& entry) const {
  return 2 * Index::Charge(entry) - (IsLarge(entry.size) ? entry.size : 0);
}

// Besides a segment's copy, every row may be rewritten by a use and again by a compaction, which
// may rewrite every label too. Replacing the pins' file holds the old one and the new.
uint64_t Space::Reserve() const {
  const Index::Totals totals = index_.totals();
  return kFixedReserve + 2 * segment_size() + totals.label_bytes +
         (2 * kRowCost + kLabelCost) * totals.stats.entries +
         2 * PinFile::kRecordSize * totals.pinned;
}

uint64_t Space::Excess(uint64_t bytes) const {
  return std::max(usage_ + bytes + Reserve(), limit_) - limit_;
}

void Space::TakeFor(const Entry& entry) {
  usage_ += Cost(entry);
  unflushed_ += Cost(entry) - Index::Charge(entry);
}

void Space::TakeForRows(uint64_t count) { usage_ += count * kRowCost; }

void Space::HoldReserve() {
  // A store that is nearly empty has little to copy.
  const uint64_t wanted =
      std::min(2 * segment_size(), kFixedReserve + usage_ - unflushed_) / kBlockSize * kBlockSize;
  if (wanted >= held_ && wanted - held_ <= held_ / 8) return;
  if (wanted > held_ && (is_crowded_out_ || Excess(0) > 0 || wanted - held_ > available_)) return;
  const Descriptor file(
      open(folder_.reserve().c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) return;
  const int error = wanted > held_ ? posix_fallocate(file.get(), 0, static_cast<off_t>(wanted))
                                   : ftruncate(file.get(), static_cast<off_t>(wanted));
  error == 0 ? void(held_ = wanted) : ReleaseReserve();
}

void Space::ReleaseReserve() {
  if (RemoveFile(folder_.reserve()).ok()) held_ = 0;
}

}  // namespace ptxd::cache
