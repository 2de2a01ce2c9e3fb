#include "cache/rocks_store.h"

#include <absl/log/log.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "cache/data_folder.h"
#include "cache/index.h"
#include "cache/segments.h"

namespace ptxd::cache {
namespace {

constexpr uint64_t kLargestEntry = uint64_t{1} << 31;
// The order of use that a kill can lose.
constexpr absl::Duration kSaveInterval = absl::Seconds(5);
// A row in the log, and again in a table file.
constexpr uint64_t kRowCost = 128;
// The folder's own files, and the least that a flush and a compaction make.
constexpr uint64_t kFixedReserve = uint64_t{64} << 10;

// Space is reserved before each write: `usage_` is never less than what the folder takes, or will
// take when the log is flushed, and Reserve() on top of it is enough to collect any one segment.
class RocksStore final : public Store {
 public:
  RocksStore(std::unique_ptr<DataFolder> folder, uint64_t max_bytes)
      : folder_(std::move(folder)),
        max_bytes_(max_bytes),
        segment_size_(std::clamp<uint64_t>(max_bytes / 32, 16 << 10, 16 << 20)) {}

  ~RocksStore() override {
    closing_.Notify();
    if (saver_.joinable()) saver_.join();
  }

  absl::Status Start() {
    absl::Status status = Load();
    if (absl::IsDataLoss(status)) status = StartAfresh(status);
    if (!status.ok()) return status;
    // The limit may be lower than the last run's.
    Recover(MakeRoom(0)).IgnoreError();
    saver_ = std::thread([this] {
      for (bool last = false; !last;) {
        last = closing_.WaitForNotificationWithTimeout(kSaveInterval);
        const absl::MutexLock lock(write_mutex_);
        if (segments_ && SaveChanges().ok()) Recover(MakeRoom(0)).IgnoreError();
      }
    });
    return absl::OkStatus();
  }

  std::optional<Blob> Get(const Key& key) override {
    const absl::ReaderMutexLock lock(open_mutex_);
    // Goes round again if the entry moved to another segment during the read.
    while (const auto entry = index_.Touch(key)) {
      if (auto blob = segments_->Read(*entry)) return blob;
      if (index_.Holds(*entry)) LOG_EVERY_N_SEC(WARNING, 1) << "dropped a damaged cache entry";
      index_.Remove(*entry);
    }
    return std::nullopt;
  }

  bool Touch(const Key& key) override { return index_.Touch(key).has_value(); }

  absl::Status Put(const Key& key, std::string_view bytes) override {
    if (bytes.size() > std::min(max_bytes_ / 2, kLargestEntry)) {
      return absl::OutOfRangeError(
          absl::StrCat("an entry of ", bytes.size(), " bytes is more than half of the cache"));
    }
    const absl::MutexLock lock(write_mutex_);
    if (Touch(key)) return absl::OkStatus();
    return Recover(Insert(key, bytes));
  }

  Stats GetStats() const override { return index_.stats(); }

 private:
  absl::Status Load() {
    auto segments = Segments::Open(folder_->database(), segment_size_);
    if (!segments.ok()) return segments.status();
    std::vector<Row> rows;
    absl::Status status = (*segments)->Scan({}, [&](const Row& row) { rows.push_back(row); });
    if (!status.ok()) return status;
    segments_ = *std::move(segments);
    open_segment_ = index_.Load(std::move(rows));
    open_bytes_ = 0;
    usage_ = DiskUsage(folder_->database());
    return absl::OkStatus();
  }

  absl::Status StartAfresh(const absl::Status& cause) {
    LOG(WARNING) << "the cache is damaged and starts empty: " << cause.message();
    const absl::MutexLock lock(open_mutex_);
    index_.Clear();
    segments_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(folder_->database(), ignored);
    return Load();
  }

  // Passes the status on, having done what it can to let the next write succeed.
  absl::Status Recover(absl::Status status) {
    if (absl::IsDataLoss(status)) {
      StartAfresh(status).IgnoreError();
    } else if (!status.ok() && segments_) {
      segments_->Resume().IgnoreError();
    }
    return status;
  }

  absl::Status Insert(const Key& key, std::string_view bytes) {
    absl::Status status = segments_ ? SaveChanges() : Load();
    if (status.ok()) status = MakeRoom(Cost(bytes.size()));
    if (!status.ok()) return status;
    const auto entry = Append(key, bytes, index_.NextStamp());
    if (entry.ok()) index_.Add(*entry);
    return entry.status();
  }

  // A large value skips the log and gets a segment of its own, so collecting never copies it.
  bool IsLarge(uint64_t size) const { return size >= std::min<uint64_t>(segment_size_, 2 << 20); }
  uint64_t Cost(uint64_t size) const {
    return (IsLarge(size) ? 1 : 2) * (size + Index::kEntryOverhead);
  }
  // Besides a segment's copy, every row may be rewritten by a use and again by a compaction.
  uint64_t Reserve() const {
    return kFixedReserve + 2 * segment_size_ + 2 * kRowCost * index_.stats().entries;
  }
  bool Fits(uint64_t bytes) const { return usage_ + bytes + Reserve() <= max_bytes_; }

  absl::StatusOr<Entry> Append(const Key& key, std::string_view bytes, uint64_t stamp) {
    const bool large = IsLarge(bytes.size());
    if (open_bytes_ > 0 && (large || open_bytes_ + bytes.size() > segment_size_)) {
      if (absl::Status status = Seal(); !status.ok()) return status;
    }
    const Row row{{key, open_segment_, static_cast<uint32_t>(bytes.size())}, stamp};
    open_bytes_ += bytes.size() + Index::kEntryOverhead;
    usage_ += Cost(bytes.size());
    // The row goes first, so that no value on disk is ever unaccounted for.
    absl::Status status = segments_->WriteRows({&row, 1});
    if (status.ok()) status = segments_->WriteValue(row.entry, bytes, !large);
    if (status.ok() && large) status = Seal();
    if (!status.ok()) return status;
    return row.entry;
  }

  absl::Status SaveChanges() {
    const std::vector<Row> rows = index_.TakeChanges();
    usage_ += rows.size() * kRowCost;
    return segments_->WriteRows(rows);
  }

  absl::Status Seal() {
    if (open_bytes_ > 0) ++open_segment_;
    open_bytes_ = 0;
    absl::Status status = segments_->Flush();
    if (status.ok()) usage_ = DiskUsage(folder_->database());
    return status;
  }

  absl::Status MakeRoom(uint64_t bytes) {
    if (Fits(bytes)) return absl::OkStatus();
    absl::Status status = Seal();
    // Frees enough for a whole segment more, or each Put would seal a tiny one.
    while (status.ok() && !Fits(bytes + 2 * segment_size_)) {
      if (const auto segment = index_.WorthCollecting()) {
        status = Collect(*segment);
      } else if (!index_.Evict(segment_size_)) {
        break;
      }
    }
    if (!status.ok() || Fits(bytes)) return status;
    return absl::OutOfRangeError("the entry does not fit in the empty cache");
  }

  // Copies a sealed segment's live entries to the open one, and drops it.
  absl::Status Collect(uint32_t segment) {
    std::vector<Row> live;
    absl::Status status = SaveChanges();
    if (!status.ok()) return status;
    status = segments_->Scan(segment, [&](const Row& row) {
      if (index_.Holds(row.entry)) live.push_back(row);
    });
    if (!status.ok()) return status;
    for (const auto& [entry, stamp] : live) {
      const auto blob = segments_->Read(entry);
      if (!blob) {
        index_.Remove(entry);
        continue;
      }
      const auto copy = Append(entry.key, blob->view(), stamp);
      if (!copy.ok()) return copy.status();
      index_.Move(entry, copy->segment);
    }
    status = SaveChanges();
    if (status.ok() && !live.empty()) status = Seal();
    if (status.ok()) status = segments_->Drop(segment);
    if (!status.ok()) return status;
    index_.ForgetSegment(segment);
    usage_ = DiskUsage(folder_->database());
    return absl::OkStatus();
  }

  const std::unique_ptr<DataFolder> folder_;
  const uint64_t max_bytes_;
  const uint64_t segment_size_;
  Index index_;

  // Held by readers, so that `segments_` is not replaced under them. Null only with no entries.
  absl::Mutex open_mutex_;
  std::unique_ptr<Segments> segments_;

  absl::Mutex write_mutex_;
  uint32_t open_segment_ = 0;
  uint64_t open_bytes_ = 0;
  uint64_t usage_ = 0;

  absl::Notification closing_;
  std::thread saver_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenRocksStore(const std::filesystem::path& folder,
                                                      uint64_t max_bytes) {
  auto claimed = DataFolder::Claim(folder);
  if (!claimed.ok()) return claimed.status();
  auto store = std::make_unique<RocksStore>(*std::move(claimed), max_bytes);
  if (const absl::Status status = store->Start(); !status.ok()) {
    return absl::InternalError(
        absl::StrCat("cannot open the cache in ", folder.string(), ": ", status.message()));
  }
  return store;
}

}  // namespace ptxd::cache
