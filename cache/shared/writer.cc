#include "cache/shared/writer.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "cache/shared/object.h"

namespace ptxd::cache {
namespace {

constexpr int kThreads = 4;
// So that an entry is written even if the local store could not keep it, or soon evicts it.
constexpr uint64_t kMaxHeldBytes = 32 << 20;
constexpr absl::Duration kPauseAfterError = absl::Seconds(1);
constexpr std::chrono::hours kCheckInterval(24);
constexpr size_t kMaxChecked = 900'000;
// The journal is rewritten when it has twice the names that it needs, and this many more.
constexpr size_t kJournalSlack = 16;

}  // namespace

uint64_t SharedWriter::DiskShare(uint64_t max_cache_size) {
  return std::min<uint64_t>(max_cache_size / 64, 64 << 20);
}

SharedWriter::SharedWriter(ObjectStore& objects, LocalStore& local, uint64_t disk_bytes)
    : objects_(objects), local_(local), journal_(local.folder() / "outbox", disk_bytes) {
  TendJournal();
  for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this] { Serve(); });
}

SharedWriter::~SharedWriter() {
  {
    const absl::MutexLock lock(mutex_);
    stopping_ = true;
  }
  objects_.Cancel();
  for (std::thread& thread : threads_) thread.join();
}

void SharedWriter::Write(const std::string& name, const std::string& label, const Blob& bytes) {
  const absl::MutexLock journal_lock(journal_mutex_);
  {
    const absl::MutexLock lock(mutex_);
    Item* item = Add(name);
    if (item == nullptr) return;
    item->replaces = true;
    if (!item->bytes && held_bytes_ + bytes.view().size() <= kMaxHeldBytes) {
      item->bytes = bytes;
      item->label = label;
      held_bytes_ += bytes.view().size();
    }
  }
  IsDue(ObjectName::Parse(name)->key);
  journal_.Append(name);
}

bool SharedWriter::IsDue(const Key& key) {
  const Clock::time_point now = Clock::now();
  const absl::MutexLock lock(checked_mutex_);
  if (checked_.size() == kMaxChecked || now - checked_since_ > kCheckInterval) {
    checked_.clear();
    checked_since_ = now;
  }
  return checked_.insert(absl::HashOf(key)).second;
}

void SharedWriter::Renew(const std::string& name) {
  {
    const absl::MutexLock lock(mutex_);
    // The other half is for new entries.
    if (items_.size() < kMaxBacklog / 2 && Add(name) != nullptr) return;
  }
  const absl::MutexLock lock(checked_mutex_);
  checked_.erase(absl::HashOf(ObjectName::Parse(name)->key));
}

absl::Status SharedWriter::Forget(const std::string& name) {
  {
    const auto is_free = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return !items_.contains(name) || !items_.at(name).in_hand;
    };
    const absl::MutexLock lock(mutex_, absl::Condition(&is_free));
    Remove(name);
  }
  return objects_.Delete(name);
}

std::vector<std::pair<std::string, std::string>> SharedWriter::Backlog() const {
  std::vector<std::pair<std::string, std::string>> backlog;
  const absl::MutexLock lock(mutex_);
  backlog.reserve(items_.size());
  for (const auto& [name, item] : items_) backlog.emplace_back(name, item.label);
  return backlog;
}

void SharedWriter::Flush(absl::Duration time) {
  const absl::MutexLock lock(mutex_);
  const auto is_over = [this, errors = stats_.errors]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return items_.empty() || stats_.errors > errors;
  };
  mutex_.AwaitWithTimeout(absl::Condition(&is_over), time);
}

SharedWriter::Stats SharedWriter::stats() const {
  const absl::MutexLock lock(mutex_);
  Stats stats = stats_;
  stats.backlog = items_.size();
  return stats;
}

SharedWriter::Item* SharedWriter::Add(const std::string& name) {
  if (items_.size() >= kMaxBacklog && !items_.contains(name)) {
    ++stats_.dropped;
    return nullptr;
  }
  const auto [item, is_new] = items_.try_emplace(name);
  if (is_new) queue_.push_back(name);
  return &item->second;
}

void SharedWriter::Serve() {
  const auto has_work = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !queue_.empty();
  };
  while (true) {
    TendJournal();
    const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
    if (stopping_) return;
    const std::string name = std::move(queue_.front());
    queue_.pop_front();
    const auto found = items_.find(name);
    if (found == items_.end() || std::exchange(found->second.in_hand, true)) continue;
    Item& item = found->second;
    const Item taken = item;
    mutex_.unlock();
    const absl::StatusOr<bool> wrote = Copy(name, taken);
    mutex_.lock();
    item.in_hand = false;

    const bool failed = !wrote.ok() && !absl::IsNotFound(wrote.status());
    if (failed || item.replaces != taken.replaces) {
      queue_.push_back(name);
    } else {
      Remove(name);
      stats_.dropped += !wrote.ok();
    }
    stats_.written += wrote.value_or(false);
    if (failed && !stopping_) {
      ++stats_.errors;
      LOG_EVERY_N_SEC(WARNING, 60)
          << "cannot write to the shared tier: " << wrote.status().message();
      mutex_.AwaitWithTimeout(absl::Condition(&stopping_), kPauseAfterError);
    }
  }
}

absl::StatusOr<bool> SharedWriter::Copy(const std::string& name, const Item& item) {
  if (!item.replaces) {
    const auto written = objects_.WhenWritten(name);
    if (!written.ok()) return written.status();
    if (*written && absl::Now() - **written < kRenewalAge) return false;
  }
  const Key key = ObjectName::Parse(name)->key;
  const auto bytes = item.bytes ? *item.bytes : local_.Peek(key);
  if (!bytes.ok()) return bytes.status();
  const auto entry = item.bytes ? Description{.label = item.label} : local_.Describe(key);
  if (!entry.ok()) return entry.status();
  absl::Status status = objects_.Put(name, WrapObject(name, entry->label, bytes->view()));
  if (!status.ok()) return status;
  return true;
}

void SharedWriter::Remove(const std::string& name) {
  const auto node = items_.extract(name);
  if (node && node.mapped().bytes) held_bytes_ -= node.mapped().bytes->view().size();
}

void SharedWriter::TendJournal() {
  const absl::MutexLock journal_lock(journal_mutex_);
  if (Clock::now() < next_journal_try_) return;
  const auto earlier = journal_.was_read() ? std::vector<std::string>() : journal_.Read();
  if (earlier.ok()) {
    std::vector<std::string> names;
    {
      const absl::MutexLock lock(mutex_);
      for (const std::string& name : *earlier) Add(name);
      if (!journal_.is_behind() && journal_.count() <= 2 * items_.size() + kJournalSlack) return;
      for (const auto& [name, item] : items_) names.push_back(name);
    }
    journal_.Replace(std::vector<std::string_view>(names.begin(), names.end()));
  } else {
    LOG_EVERY_N_SEC(WARNING, 600) << "what waits for the shared tier would not outlive a restart: "
                                  << earlier.status().message();
  }
  if (journal_.is_behind()) next_journal_try_ = Clock::now() + std::chrono::seconds(1);
}

}  // namespace ptxd::cache
