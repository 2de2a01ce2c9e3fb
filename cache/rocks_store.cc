#include "cache/rocks_store.h"

#include <absl/log/log.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <algorithm>
#include <span>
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
constexpr absl::Duration kReloadInterval = absl::Seconds(10);
// A row in the log, and again in a table file.
constexpr uint64_t kRowCost = 128;
// The folder's own files, and the least that a flush and a compaction make.
constexpr uint64_t kFixedReserve = uint64_t{32} << 10;

// Space is reserved before each write: `usage_` is never less than what the folder takes, or will
// take when the log is flushed, and Reserve() on top of it is enough for a round of collecting.
class RocksStore final : public Store {
 public:
  RocksStore(std::unique_ptr<DataFolder> folder, uint64_t max_bytes)
      : folder_(std::move(folder)),
        max_bytes_(max_bytes),
        segment_size_(std::clamp<uint64_t>(max_bytes / 16, 16 << 10, 16 << 20)) {}

  ~RocksStore() override {
    closing_.Notify();
    if (saver_.joinable()) saver_.join();
  }

  absl::Status Start() {
    if (absl::Status status = Reload(absl::OkStatus()); !status.ok()) return status;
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

  absl::Status Put(const Key& key, std::string_view bytes, std::string_view) override {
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

  absl::Status Reload(const absl::Status& cause) {
    const absl::MutexLock lock(open_mutex_);
    index_.Clear();
    segments_.reset();
    absl::Status status = absl::IsDataLoss(cause) ? cause : Load();
    if (!absl::IsDataLoss(status)) return status;
    LOG(WARNING) << "the cache is damaged and starts empty: " << status.message();
    std::error_code ignored;
    std::filesystem::remove_all(folder_->database(), ignored);
    return Load();
  }

  // Passes the status on, having done what it can to let the next write succeed.
  absl::Status Recover(absl::Status status) {
    if (status.ok() || absl::IsOutOfRange(status)) return status;
    if (!absl::IsDataLoss(status)) {
      if (segments_ && segments_->Resume().ok()) return status;
      // RocksDB must be reopened, which takes writes. Until they work, it can at least be read.
      if (absl::Now() < next_reload_ || !folder_->CanWrite(Reserve())) return status;
      next_reload_ = absl::Now() + kReloadInterval;
    }
    Reload(status).IgnoreError();
    return status;
  }

  absl::Status Insert(const Key& key, std::string_view bytes) {
    if (!segments_) return absl::UnavailableError("the cache could not be reopened");
    absl::Status status = SaveChanges();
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
  // How much must be freed before `bytes` more can be written.
  uint64_t Excess(uint64_t bytes) const {
    return std::max(usage_ + bytes + Reserve(), max_bytes_) - max_bytes_;
  }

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
    if (Excess(bytes) == 0) return absl::OkStatus();
    // A round of collecting rewrites the tables of addresses, so it makes room for many writes.
    const uint64_t wanted = bytes + std::max(2 * segment_size_, max_bytes_ / 64);
    absl::Status status = Seal();
    while (status.ok() && Excess(wanted) > 0) {
      const auto segments = index_.PickForCollection(Excess(wanted), segment_size_);
      if (segments.empty()) break;
      status = Collect(segments);
    }
    if (!status.ok() || Excess(bytes) == 0) return status;
    return absl::OutOfRangeError("the entry does not fit in the empty cache");
  }

  // Copies the live entries of sealed segments to a new one, and drops them.
  absl::Status Collect(std::span<const uint32_t> segments) {
    absl::Status status = SaveChanges();
    for (const uint32_t segment : segments) {
      if (status.ok()) status = CopyLiveEntries(segment);
    }
    if (status.ok()) status = SaveChanges();
    if (status.ok()) status = segments_->Drop(segments);
    if (!status.ok()) return status;
    index_.ForgetSegments(segments);
    return Seal();
  }

  absl::Status CopyLiveEntries(uint32_t segment) {
    std::vector<Row> live;
    absl::Status status = segments_->Scan(segment, [&](const Row& row) {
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
  absl::Time next_reload_;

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
