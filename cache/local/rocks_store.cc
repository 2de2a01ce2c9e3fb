#include "cache/local/rocks_store.h"

#include <absl/container/flat_hash_set.h>
#include <absl/log/log.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <algorithm>
#include <atomic>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "cache/local/data_folder.h"
#include "cache/local/index.h"
#include "cache/local/salvage.h"
#include "cache/local/segments.h"

namespace ptxd::cache {
namespace {

constexpr uint64_t kLargestEntry = uint64_t{1} << 31;
// The order of use that a kill can lose.
constexpr absl::Duration kSaveInterval = absl::Seconds(5);
// Reads wait while RocksDB is reopened. So the pause between two tries is this many times as long
// as a try, and at least a second.
constexpr int kReloadPause = 20;
// A row in the log, and again in a table file.
constexpr uint64_t kRowCost = 128;
// A label's address, in a table file.
constexpr uint64_t kLabelCost = 56;
// The folder's own files, and the least that a flush and a compaction make.
constexpr uint64_t kFixedReserve = uint64_t{32} << 10;

Description Described(const Row& row, std::string_view label) {
  return {row.entry.key, row.entry.size, Index::TimeOf(row.stamp), row.entry.pinned,
          std::string(label)};
}

// Space is reserved before each write: `usage_` is never less than what the folder takes, or will
// take when the log is flushed, and Reserve() on top of it is enough for a round of collecting.
class RocksStore final : public LocalStore {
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
    if (absl::Status status = Reload(); !status.ok()) {
      if (!absl::IsResourceExhausted(status)) return status;
      LOG(WARNING) << "nothing is cached until the disk has room: " << status.message();
    }
    LOG_IF(WARNING, index_.totals().pinned_charge > PinLimit())
        << "pinned entries take over a quarter of the cache, and stay even if it passes its limit. "
           "Unpin some, or raise --max-cache-size";
    // The limit may be lower than the last run's.
    if (unwritable_.ok()) Change([&] { return MakeRoom(0); }).IgnoreError();
    saver_ = std::thread([this] {
      while (!closing_.WaitForNotificationWithTimeout(kSaveInterval)) {
        Change([&] { return SaveWithinLimit(); }).IgnoreError();
      }
      // Damage to a blob file costs less than damage to the log, which is read in blocks.
      if (unwritable_.ok() && SaveWithinLimit().ok()) Seal().IgnoreError();
    });
    return absl::OkStatus();
  }

  std::optional<Blob> Get(const Key& key) override { return Read(key, /*is_use=*/true); }
  std::optional<Blob> Peek(const Key& key) override { return Read(key, /*is_use=*/false); }
  bool Touch(const Key& key) override { return index_.Touch(key).has_value(); }

  absl::Status Put(const Key& key, std::string_view bytes, std::string_view label) override {
    if (bytes.size() > kLargestEntry ||
        bytes.size() + index_.totals().pinned_charge > max_bytes_ / 2) {
      return absl::OutOfRangeError(absl::StrCat(
          "an entry of ", bytes.size(), " bytes is more than half of the cache, less its pins"));
    }
    if (label.size() > kLongestLabel) {
      return absl::InvalidArgumentError(absl::StrCat("a label has over ", kLongestLabel, " bytes"));
    }
    if (!damaged_ && Touch(key)) return absl::OkStatus();
    return Change([&] { return Touch(key) ? absl::OkStatus() : Insert(key, bytes, label); });
  }

  Stats GetStats() const override { return index_.totals().stats; }

  absl::StatusOr<std::vector<Key>> Select(
      absl::FunctionRef<bool(const Description&)> wanted) override {
    // On a full disk the times of use are older, and no more is wrong.
    Change([&] { return SaveWithinLimit(); }).IgnoreError();
    const absl::MutexLock lock(write_mutex_);
    std::vector<std::pair<uint64_t, Key>> found;
    const auto scan = [&] {
      found.clear();
      if (!segments_) return unwritable_;
      return segments_->Scan({}, [&](const Row& row, std::string_view label) {
        if (index_.Holds(row.entry) && wanted(Described(row, label))) {
          found.emplace_back(row.stamp, row.entry.key);
        }
      });
    };
    absl::Status status = scan();
    if (absl::IsDataLoss(status) && Mend(status)) status = scan();
    if (!status.ok()) return status;
    std::ranges::sort(found, {}, [](const auto& it) { return it.first; });
    std::vector<Key> keys;
    keys.reserve(found.size());
    for (const auto& [stamp, key] : found) keys.push_back(key);
    return keys;
  }

  std::optional<Description> Describe(const Key& key) override {
    const absl::ReaderMutexLock lock(open_mutex_);
    while (const auto entry = index_.Find(key)) {
      const auto row = segments_->FindRow(*entry);
      const auto label = segments_->ReadLabel(*entry);
      if (!index_.Holds(*entry)) continue;
      if (absl::IsDataLoss(row.status()) || absl::IsDataLoss(label.status())) damaged_ = true;
      return Described({*entry, row.ok() ? row->stamp : 0}, label.value_or(""));
    }
    return std::nullopt;
  }

  absl::StatusOr<bool> Repair() override {
    const absl::MutexLock lock(write_mutex_);
    absl::Status found = segments_ ? segments_->Check() : unwritable_;
    if (found.ok() && !damaged_) return false;
    if (!found.ok() && !absl::IsDataLoss(found)) return found;
    damaged_ = true;
    if (absl::Status status = Reload(); !status.ok()) return status;
    return true;
  }

  absl::StatusOr<uint64_t> SetPinned(std::span<const Key> keys, bool pinned) override {
    std::vector<Row> rows;
    absl::Status status = Change([&] {
      if (absl::Status saved = SaveWithinLimit(); !saved.ok() && !absl::IsOutOfRange(saved)) {
        return saved;
      }
      rows = RowsOf(keys, /*pinned=*/!pinned);
      uint64_t charge = 0;
      for (Row& row : rows) {
        charge += Index::Charge(row.entry);
        row.entry.pinned = pinned;
        row.stamp = index_.NextStamp();
      }
      const uint64_t before = index_.totals().pinned_charge;
      if (pinned && charge > 0 && before + charge > PinLimit()) {
        return absl::FailedPreconditionError(
            absl::StrCat("cannot pin ", charge, " bytes more: pinned entries take ", before,
                         ", and may take a quarter of the cache, which is ", PinLimit(),
                         ". Unpin some, or raise --max-cache-size"));
      }
      absl::Status written = WriteRows(rows);
      for (const Row& row : rows) {
        if (written.ok()) index_.SetPinned(row.entry, pinned);
      }
      return written;
    });
    if (!status.ok()) return status;
    return rows.size();
  }

  absl::StatusOr<uint64_t> Evict(std::span<const Key> keys) override {
    std::vector<Row> rows;
    absl::Status status = Change([&] {
      // Or an earlier use would be written after the removal.
      absl::Status written = SaveChanges();
      rows = RowsOf(keys, /*pinned=*/false);
      if (written.ok()) written = WriteRows(rows);
      for (const Row& row : rows) {
        if (written.ok()) index_.Evict(row.entry);
      }
      return written;
    });
    if (!status.ok()) return status;
    // Other writes get a turn between the rounds.
    for (bool more = !rows.empty(); more;) {
      more &= Change([&] {
                const absl::Status sealed = Seal();
                const auto segments = index_.PickForCollection(max_bytes_, segment_size_);
                more = !segments.empty();
                return sealed.ok() && more ? Collect(segments) : sealed;
              }).ok();
    }
    return rows.size();
  }

 private:
  std::optional<Blob> Read(const Key& key, bool is_use) {
    const absl::ReaderMutexLock lock(open_mutex_);
    // Goes round again if the entry moved to another segment during the read.
    while (const auto entry = is_use ? index_.Touch(key) : index_.Find(key)) {
      auto blob = is_use ? segments_->Read(*entry) : segments_->ReadFromDisk(*entry);
      if (blob.ok()) return *std::move(blob);
      // The value itself may be sound, and the next write will salvage it.
      if (absl::IsDataLoss(blob.status())) {
        damaged_ = true;
        break;
      }
      DropDamaged(*entry);
    }
    return std::nullopt;
  }

  void DropDamaged(const Entry& entry) {
    if (index_.RemoveDamaged(entry)) LOG_EVERY_N_SEC(WARNING, 1) << "dropped a damaged cache entry";
  }

  // Runs `change` as the one writer. If that fails for a cause that can be mended, runs it again.
  absl::Status Change(absl::FunctionRef<absl::Status()> change) {
    const absl::MutexLock lock(write_mutex_);
    const auto attempt = [&] {
      if (!unwritable_.ok()) return unwritable_;
      return damaged_ ? absl::DataLossError("the cache is damaged, and has yet to be rebuilt")
                      : change();
    };
    absl::Status status = attempt();
    const bool refused = absl::IsOutOfRange(status) || absl::IsFailedPrecondition(status);
    return status.ok() || refused || !Mend(status) ? status : attempt();
  }

  // Says whether writes should work again. Until they do, RocksDB can at least be read.
  bool Mend(const absl::Status& failure) {
    if (absl::IsDataLoss(failure)) damaged_ = true;
    if (!damaged_ && unwritable_.ok() && segments_->Resume().ok()) return true;
    const absl::Time start = absl::Now();
    if (start < next_reload_ || !folder_->CanWrite(Reserve())) return false;
    const bool rebuilds = damaged_;
    if (Reload().ok() && rebuilds) return true;
    next_reload_ = absl::Now() + std::max(absl::Seconds(1), kReloadPause * (absl::Now() - start));
    return unwritable_.ok();
  }

  absl::Status Reload() {
    absl::Status status = absl::OkStatus();
    {
      const absl::MutexLock lock(open_mutex_);
      index_.Clear();
      segments_.reset();
      if (damaged_.exchange(false)) {
        status = absl::DataLossError("a part of it could not be read");
      } else if (!AwaitsSalvage(*folder_)) {
        status = Load(/*salvaged=*/false);
      }
      if (absl::IsDataLoss(status)) {
        LOG(WARNING) << "the cache is damaged, and is rebuilt: " << status.message();
        status = folder_->CanWrite(Reserve())
                     ? SetAside(*folder_)
                     : absl::ResourceExhaustedError("the disk has no room to rebuild the cache");
      }
      if (!status.ok()) LoadForReading();
    }
    // Reads miss meanwhile, and do not wait.
    if (status.ok() && !segments_) status = Rebuild();
    return unwritable_ = status;
  }

  absl::Status Rebuild() {
    absl::Status status = folder_->MarkFormat();
    const uint64_t before = GetStats().damaged;
    const auto lost = status.ok() ? Salvage(*folder_, segment_size_) : status;
    index_.CountDamaged(lost.value_or(0));
    const absl::MutexLock lock(open_mutex_);
    status = lost.ok() ? Load(/*salvaged=*/true) : lost.status();
    if (!status.ok()) LoadForReading();
    const Stats after = GetStats();
    LOG_IF(WARNING, status.ok()) << "the cache is rebuilt: " << after.entries
                                 << " entries are kept, and " << after.damaged - before
                                 << " dropped";
    return status;
  }

  absl::Status Load(bool salvaged) {
    if (absl::Status status = folder_->MarkFormat(); !status.ok()) return status;
    auto segments = Segments::Open(folder_->database(), segment_size_);
    if (!segments.ok()) return segments.status();
    const uint64_t gaps = (*segments)->gaps_in_log();
    LOG_IF(WARNING, gaps > 0) << "dropped a damaged part of the cache's log";
    index_.CountDamaged(gaps);
    if (absl::Status status = (*segments)->Check(); !status.ok()) return status;
    const auto without_value = Install(*std::move(segments));
    // Otherwise they are large entries that a kill caught before they were acknowledged.
    if (salvaged) index_.CountDamaged(without_value.value_or(0));
    return without_value.status();
  }

  void LoadForReading() {
    auto segments = Segments::Open(folder_->database(), segment_size_, Segments::Access::kRead);
    if (segments.ok()) Install(*std::move(segments)).IgnoreError();
  }

  // Gives the number of entries that had no value.
  absl::StatusOr<uint64_t> Install(std::unique_ptr<Segments> segments) {
    std::vector<Row> rows;
    std::vector<Entry> without_value;
    absl::Status status = segments->Survey([&](const Row& row, bool has_value) {
      has_value || row.stamp == 0 ? rows.push_back(row) : without_value.push_back(row.entry);
    });
    if (!status.ok()) return status;
    segments_ = std::move(segments);
    for (const Entry& entry : without_value) index_.AddGarbage(entry);
    open_segment_ = index_.Load(std::move(rows));
    open_bytes_ = 0;
    usage_ = DiskUsage(folder_->database());
    return without_value.size();
  }

  // Those of the entries that are held and are pinned or not, once each and with no stamp.
  std::vector<Row> RowsOf(std::span<const Key> keys, bool pinned) {
    std::vector<Row> rows;
    absl::flat_hash_set<Key> seen;
    for (const Key& key : keys) {
      const auto entry = index_.Find(key);
      if (entry && entry->pinned == pinned && seen.insert(key).second) rows.push_back({*entry});
    }
    return rows;
  }

  absl::Status Insert(const Key& key, std::string_view bytes, std::string_view label) {
    Row row{{.key = key,
             .size = static_cast<uint32_t>(bytes.size()),
             .label_size = static_cast<uint16_t>(label.size())}};
    absl::Status status = SaveChanges();
    if (status.ok()) status = MakeRoom(Cost(row.entry));
    if (!status.ok()) return status;
    row.stamp = index_.NextStamp();
    const auto entry = Append(row, bytes, label);
    if (entry.ok()) index_.Add(*entry);
    return entry.status();
  }

  // Garbage that is not worth collecting can add half as much again.
  uint64_t PinLimit() const { return max_bytes_ / 4; }
  // A large value skips the log and gets a segment of its own, so collecting never copies it.
  bool IsLarge(uint64_t size) const { return size >= std::min<uint64_t>(segment_size_, 2 << 20); }
  uint64_t Cost(const Entry& entry) const {
    return 2 * Index::Charge(entry) - (IsLarge(entry.size) ? entry.size : 0);
  }
  // Besides a segment's copy, every row may be rewritten by a use and again by a compaction, which
  // may rewrite every label too.
  uint64_t Reserve() const {
    const Index::Totals totals = index_.totals();
    return kFixedReserve + 2 * segment_size_ + totals.label_bytes +
           (2 * kRowCost + kLabelCost) * totals.stats.entries;
  }
  // How much must be freed before `bytes` more can be written.
  uint64_t Excess(uint64_t bytes) const {
    return std::max(usage_ + bytes + Reserve(), max_bytes_) - max_bytes_;
  }

  // Gives the entry in its new segment.
  absl::StatusOr<Entry> Append(Row row, std::string_view bytes, std::string_view label) {
    const bool large = IsLarge(bytes.size());
    if (open_bytes_ > 0 && (large || open_bytes_ + bytes.size() > segment_size_)) {
      if (absl::Status status = Seal(); !status.ok()) return status;
    }
    row.entry.segment = open_segment_;
    open_bytes_ += Index::Charge(row.entry);
    usage_ += Cost(row.entry);
    absl::Status status = segments_->Write(row, bytes, label, /*logged=*/!large);
    if (status.ok() && large) status = Seal();
    if (status.ok()) return row.entry;
    index_.AddGarbage(row.entry);
    return status;
  }

  absl::Status WriteRows(std::span<const Row> rows) {
    usage_ += rows.size() * kRowCost;
    return segments_->WriteRows(rows);
  }

  absl::Status SaveChanges() { return WriteRows(index_.TakeChanges()); }

  absl::Status SaveWithinLimit() {
    const absl::Status status = SaveChanges();
    return status.ok() ? MakeRoom(0) : status;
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
      index_.EvictUntilCollectable(Excess(wanted));
      const auto segments = index_.PickForCollection(Excess(wanted), segment_size_);
      if (segments.empty()) break;
      status = Collect(segments);
    }
    if (!status.ok() || Excess(bytes) == 0) return status;
    return absl::OutOfRangeError(
        "the entry does not fit in the cache, even with all evicted that can be");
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
    std::vector<std::pair<Row, std::string>> live;
    absl::Status status = segments_->Scan(segment, [&](const Row& row, std::string_view label) {
      if (index_.Holds(row.entry)) live.emplace_back(row, label);
    });
    if (!status.ok()) return status;
    for (const auto& [row, label] : live) {
      const auto blob = segments_->Read(row.entry);
      if (absl::IsDataLoss(blob.status())) return blob.status();
      if (!blob.ok()) {
        DropDamaged(row.entry);
        continue;
      }
      const auto copy = Append(row, blob->view(), label);
      if (!copy.ok()) return copy.status();
      index_.Move(row.entry, copy->segment);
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

  // Set by whoever finds RocksDB's own structure damaged.
  std::atomic<bool> damaged_ = false;

  absl::Mutex write_mutex_;
  // Why `segments_` is null or open only for reading.
  absl::Status unwritable_;
  uint32_t open_segment_ = 0;
  uint64_t open_bytes_ = 0;
  uint64_t usage_ = 0;
  absl::Time next_reload_;

  absl::Notification closing_;
  std::thread saver_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LocalStore>> OpenRocksStore(const std::filesystem::path& folder,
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
