#include "server/store/usage.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "proto/wire.h"

namespace ptxd::server {
namespace {

// The file is this line, the SHA-256 of the rest, the fingerprints after their count, and the rows.
constexpr std::string_view kFormat = "ptxd-usage 1\n";
constexpr size_t kMaxFingerprints = 8;
constexpr uint64_t kRowOverhead = sizeof(uint32_t) + 2 * sizeof(uint64_t);
constexpr uint64_t kMaxSubjectBytes = 1 << 20;
constexpr uint64_t kMemorySeconds = 30 * 24 * 3600;
// A large file is saved less often.
constexpr uint64_t kSavedBytesPerSecond = 64 << 10;

uint64_t Now() { return absl::ToUnixSeconds(absl::Now()); }

v1::Usage Subject(const cache::Key& source, const Variant& variant) {
  v1::Usage usage;
  usage.set_source_digest(source.view());
  usage.set_wave_mode(variant.wave_mode);
  return usage;
}

}  // namespace

uint64_t UsageLog::DiskShare(uint64_t max_cache_size) {
  return std::min<uint64_t>(max_cache_size / 64, 32 << 20);
}

// Half, since saving holds the old file and the new.
UsageLog::UsageLog(const std::filesystem::path& data_dir, uint64_t disk_bytes,
                   const std::string& fingerprint)
    : path_(data_dir / "usage"), max_bytes_(disk_bytes / 2), fingerprints_{fingerprint} {
  Load();
  saver_ = std::thread([this] {
    uint64_t seconds = 0;
    do {
      seconds = 1 + Save() / kSavedBytesPerSecond;
    } while (!closing_.WaitForNotificationWithTimeout(absl::Seconds(seconds)));
    Save();
  });
}

UsageLog::~UsageLog() {
  closing_.Notify();
  saver_.join();
}

void UsageLog::Note(const Request& request, uint64_t uses) {
  if (request.format != v1::FORMAT_HSACO) return;
  v1::Usage usage = Subject(request.source, request.variant);
  usage.mutable_output()->set_linkage(request.linkage);
  usage.mutable_output()->mutable_kernels()->Add(request.kernels.begin(), request.kernels.end());
  Add(usage.SerializeAsString(), {uses, Now()});
}

void UsageLog::NoteWarming(const Warmup& warmup) {
  if (!warmup.selection)
    return Add(Subject(warmup.source, warmup.variant).SerializeAsString(), {0, Now()});
  for (const Request& request : *warmup.selection) Note(request, 0);
}

void UsageLog::Merge(v1::Usage usage) {
  Count count{usage.uses(), usage.last_asked()};
  usage.clear_uses();
  usage.clear_last_asked();
  const std::string subject = usage.SerializeAsString();
  {
    const absl::MutexLock lock(mutex_);
    if (const auto row = counts_.find(subject); row != counts_.end()) {
      count = {count.uses - std::min(count.uses, row->second.uses),
               std::max(count.last_asked, row->second.last_asked)};
    }
  }
  Add(subject, count);
}

std::vector<v1::Usage> UsageLog::List() const {
  std::vector<v1::Usage> list;
  const uint64_t now = Now();
  const absl::MutexLock lock(mutex_);
  for (const auto& [subject, count] : counts_) {
    v1::Usage usage;
    if (count.last_asked + kMemorySeconds < now || !usage.ParseFromString(subject)) continue;
    usage.set_uses(count.uses);
    usage.set_last_asked(count.last_asked);
    list.push_back(std::move(usage));
  }
  return list;
}

void UsageLog::Add(const std::string& subject, Count count) {
  const uint64_t size = subject.size() + kRowOverhead;
  if (size > std::min(kMaxSubjectBytes, max_bytes_ / 4)) return;
  const absl::MutexLock lock(mutex_);
  const auto [row, is_new] = counts_.try_emplace(subject);
  // Else warming from this list would keep all of it in use for ever.
  if (!is_new && count.uses == 0 && row->second.uses > 0 &&
      row->second.last_asked + kMemorySeconds >= count.last_asked) {
    return;
  }
  row->second = {row->second.uses + count.uses, count.last_asked};
  changed_ = true;
  if (is_new && (bytes_ += size) > max_bytes_) ForgetOldest();
}

void UsageLog::ForgetOldest() {
  std::vector<decltype(counts_)::iterator> rows;
  rows.reserve(counts_.size());
  for (auto row = counts_.begin(); row != counts_.end(); ++row) rows.push_back(row);
  std::ranges::sort(rows, {},
                    [](auto row) { return std::pair(row->second.last_asked, row->second.uses); });
  for (const auto& row : rows) {
    if (bytes_ <= max_bytes_ / 4 * 3) break;
    bytes_ -= row->first.size() + kRowOverhead;
    counts_.erase(row);
  }
}

void UsageLog::Load() {
  const std::ifstream file(path_);
  if (!file) return;
  const std::string bytes = (std::ostringstream() << file.rdbuf()).str();
  const std::string_view body =
      std::string_view(bytes).substr(std::min(bytes.size(), kFormat.size() + cache::Key::kSize));
  if (!bytes.starts_with(std::string(kFormat).append(cache::MakeKey({body}).view()))) {
    LOG(WARNING) << path_.string() << " is damaged or has another format, and starts empty";
    return;
  }
  wire::Reader in(body);
  for (auto left = in.Get<uint8_t>(); left > 0; --left) {
    const std::string_view earlier = in.GetBytes();
    if (earlier != fingerprints_[0] && fingerprints_.size() < kMaxFingerprints) {
      fingerprints_.emplace_back(earlier);
    }
  }
  while (!in.at_end()) {
    const std::string subject(in.GetBytes());
    Add(subject, {in.Get<uint64_t>(), in.Get<uint64_t>()});
  }
}

uint64_t UsageLog::Save() {
  wire::Writer out;
  out.Put(static_cast<uint8_t>(fingerprints_.size()));
  for (const std::string& fingerprint : fingerprints_) out.PutBytes(fingerprint);
  {
    const absl::MutexLock lock(mutex_);
    if (!std::exchange(changed_, false)) return 0;
    for (const auto& [subject, count] : counts_) {
      out.PutBytes(subject);
      out.Put(count.uses);
      out.Put(count.last_asked);
    }
  }
  const std::string body = std::move(out).Finish();
  const std::string fresh = path_.string() + ".new";
  const bool written = static_cast<bool>(
      std::ofstream(fresh) << kFormat << cache::MakeKey({body}).view() << body << std::flush);
  if (!written || rename(fresh.c_str(), path_.c_str()) != 0) {
    LOG_EVERY_N_SEC(WARNING, 600) << "cannot write " << path_.string();
    unlink(fresh.c_str());
    const absl::MutexLock lock(mutex_);
    changed_ = true;
  }
  return body.size();
}

}  // namespace ptxd::server
