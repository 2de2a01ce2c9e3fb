#include "cache/local/rocks_store.h"

#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <algorithm>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "cache/local/data_folder.h"
#include "cache/local/database.h"
#include "cache/local/index.h"
#include "cache/local/keeper.h"

namespace ptxd::cache {
namespace {

constexpr uint64_t kLargestEntry = uint64_t{1} << 31;
// The order of use that a kill can lose.
constexpr absl::Duration kSaveInterval = absl::Seconds(5);

// Reads go to the database, and changes to the keeper, one at a time.
class RocksStore final : public LocalStore {
 public:
  RocksStore(std::unique_ptr<DataFolder> folder, uint64_t max_bytes)
      : folder_(std::move(folder)),
        max_bytes_(max_bytes),
        database_(*folder_, index_),
        keeper_(*folder_, index_, database_, max_bytes) {}

  ~RocksStore() override {
    closing_.Notify();
    if (saver_.joinable()) saver_.join();
    keeper_.Stop();
  }

  absl::Status Start() {
    const absl::MutexLock lock(write_mutex_);
    if (absl::Status status = keeper_.Start(); !status.ok()) return status;
    saver_ = std::thread([this] {
      while (!closing_.WaitForNotificationWithTimeout(kSaveInterval)) {
        const absl::MutexLock saver_lock(write_mutex_);
        keeper_.Save().IgnoreError();
      }
    });
    return absl::OkStatus();
  }

  const std::filesystem::path& folder() const override { return folder_->root(); }
  bool IsInPlace() const override { return folder_->IsInPlace(); }
  Stats GetStats() const override { return index_.totals().stats; }
  bool Touch(const Key& key) override { return index_.Touch(key).has_value(); }

  std::optional<Blob> Get(const Key& key) override {
    auto blob = database_.Read(key, /*is_use=*/true);
    return blob.ok() ? std::optional(*std::move(blob)) : std::nullopt;
  }

  absl::StatusOr<Blob> Peek(const Key& key) override {
    return database_.Read(key, /*is_use=*/false);
  }

  absl::StatusOr<Description> Describe(const Key& key) override { return database_.Describe(key); }

  absl::Status Put(const Key& key, std::string_view bytes, std::string_view label) override {
    if (label.size() > kLongestLabel) {
      return absl::InvalidArgumentError(absl::StrCat("a label has over ", kLongestLabel, " bytes"));
    }
    const auto is_kept = [&] { return !database_.IsUnreadable(key) && Touch(key); };
    if (!database_.is_damaged() && is_kept() && IsInPlace()) return absl::OkStatus();
    if (bytes.size() > kLargestEntry ||
        bytes.size() + index_.totals().pinned_charge > max_bytes_ / 2) {
      return absl::OutOfRangeError(absl::StrCat(
          "an entry of ", bytes.size(), " bytes is more than half of the cache, less its pins"));
    }
    const absl::MutexLock lock(write_mutex_);
    absl::Status status = keeper_.Try([&](SegmentWriter& writer) {
      return is_kept() ? absl::OkStatus() : writer.Insert(key, bytes, label);
    });
    if (status.ok()) database_.NoteWritten(key);
    return status;
  }

  absl::StatusOr<std::vector<Key>> Select(
      absl::FunctionRef<bool(const Description&)> wanted) override {
    const absl::MutexLock lock(write_mutex_);
    // On a full disk the times of use are older, and no more is wrong.
    keeper_.Save().IgnoreError();
    std::vector<std::pair<uint64_t, Key>> found;
    const auto scan = [&] {
      found.clear();
      const auto segments = database_.segments();
      if (!segments.ok()) return segments.status();
      return (*segments)->Scan({}, [&](const Row& row, std::string_view label) {
        const auto held = index_.Held(row.entry);
        if (held && wanted(Described({*held, row.stamp}, label))) {
          found.emplace_back(row.stamp, row.entry.key);
        }
      });
    };
    absl::Status status = scan();
    if (absl::IsDataLoss(status) && keeper_.Mend(status)) status = scan();
    if (!status.ok()) return folder_->Named(status);
    std::ranges::sort(found, {}, [](const auto& it) { return it.first; });
    std::vector<Key> keys;
    keys.reserve(found.size());
    for (const auto& [stamp, key] : found) keys.push_back(key);
    return keys;
  }

  absl::StatusOr<bool> Repair() override {
    const absl::MutexLock lock(write_mutex_);
    return keeper_.Repair();
  }

  absl::StatusOr<uint64_t> SetPinned(std::span<const Key> keys, bool pinned) override {
    const absl::MutexLock lock(write_mutex_);
    return keeper_.SetPinned(keys, pinned);
  }

  absl::StatusOr<uint64_t> Evict(std::span<const Key> keys) override {
    absl::StatusOr<uint64_t> removed;
    {
      const absl::MutexLock lock(write_mutex_);
      removed = keeper_.Evict(keys);
    }
    // Other writes get a turn between the rounds.
    for (bool more = removed.value_or(0) > 0; more;) {
      const absl::MutexLock lock(write_mutex_);
      more = keeper_.CollectGarbage();
    }
    return removed;
  }

 private:
  const std::unique_ptr<DataFolder> folder_;
  const uint64_t max_bytes_;
  Index index_;
  Database database_;

  absl::Mutex write_mutex_;
  Keeper keeper_ ABSL_GUARDED_BY(write_mutex_);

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
