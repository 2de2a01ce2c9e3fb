#include "server/store/usage.h"

#include <absl/log/log.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "cache/files.h"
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
    : path_(data_dir / "usage"), max_bytes_(disk_bytes / 2), saved_fingerprints_{fingerprint} {
  Load().IgnoreError();
  fingerprints_ = saved_fingerprints_;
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

void UsageLog::Note(const Request& request, const User& user, uint64_t uses) {
  if (request.format != v1::FORMAT_HSACO) return;
  v1::Usage usage = Subject(request.source, request.variant);
  usage.mutable_output()->set_linkage(request.linkage);
  usage.mutable_output()->mutable_kernels()->Add(request.kernels.begin(), request.kernels.end());
  Note(std::move(usage), user, uses);
}

void UsageLog::NoteWarming(const Warmup& warmup, const User& user) {
  if (!warmup.selection) return Note(Subject(warmup.source, warmup.variant), user, 0);
  for (const Request& request : *warmup.selection) Note(request, user, 0);
}

void UsageLog::Note(v1::Usage subject, const User& user, uint64_t uses) {
  const uint64_t now = Now();
  subject.set_tenant(user.tenant);
  Add(subject.SerializeAsString(), {uses, now});
  // A reader may list nothing, and an admin gets the totals.
  if (user.right != Right::kCompile || user.name.empty()) return;
  subject.set_user(user.name);
  Add(subject.SerializeAsString(), {uses, now, /*is_personal=*/true});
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
  count.is_personal = !usage.user().empty();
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

std::vector<v1::Usage> UsageLog::ListFor(const User& user) const {
  const bool is_admin = user.right >= Right::kManage;
  if (!is_admin && user.name.empty()) return {};
  std::vector<v1::Usage> list = List();
  std::erase_if(list, [&](const v1::Usage& usage) {
    return usage.tenant() != user.tenant ||
           (is_admin ? !usage.user().empty() : usage.user() != user.name);
  });
  for (v1::Usage& usage : list) {
    usage.clear_tenant();
    usage.clear_user();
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
  row->second = {row->second.uses + count.uses, std::max(row->second.last_asked, count.last_asked),
                 count.is_personal};
  changed_ = true;
  if (is_new && (bytes_ += size) > max_bytes_) ForgetOldest();
}

void UsageLog::ForgetOldest() {
  std::vector<decltype(counts_)::iterator> rows;
  rows.reserve(counts_.size());
  for (auto row = counts_.begin(); row != counts_.end(); ++row) rows.push_back(row);
  std::ranges::sort(rows, {},
                    [](auto row) { return std::pair(row->second.last_asked, row->second.uses); });
  // A thousand nodes with names of their own must not push the totals out, so personal rows go
  // first until they take a quarter of the room.
  const auto size_of = [](auto row) { return row->first.size() + kRowOverhead; };
  uint64_t personal = 0;
  for (const auto& row : rows) personal += row->second.is_personal ? size_of(row) : 0;
  decltype(rows) order;
  decltype(rows) rest;
  for (const auto& row : rows) {
    const bool is_surplus = row->second.is_personal && personal > max_bytes_ / 4;
    if (is_surplus) personal -= size_of(row);
    (is_surplus ? order : rest).push_back(row);
  }
  order.insert(order.end(), rest.begin(), rest.end());
  for (const auto& row : order) {
    if (bytes_ <= max_bytes_ / 4 * 3) break;
    bytes_ -= size_of(row);
    counts_.erase(row);
  }
}

absl::Status UsageLog::Load() {
  if (absl::Status status = cache::CheckMadeByUs(path_, kFormat); !status.ok()) return status;
  const auto file = cache::ReadFile(path_);
  if (!file.ok() && !absl::IsNotFound(file.status())) return file.status();
  is_loaded_ = true;
  if (!file.ok()) return absl::OkStatus();
  const std::string_view bytes = *file;
  const std::string_view body =
      bytes.substr(std::min(bytes.size(), kFormat.size() + cache::Key::kSize));
  if (!bytes.starts_with(std::string(kFormat).append(cache::MakeKey({body}).view()))) {
    LOG(WARNING) << "the file 'usage' is damaged or has another format, and starts empty";
    return absl::OkStatus();
  }
  wire::Reader in(body);
  for (auto left = in.Get<uint8_t>(); left > 0; --left) {
    const std::string_view earlier = in.GetBytes();
    if (earlier != saved_fingerprints_[0] && saved_fingerprints_.size() < kMaxFingerprints) {
      saved_fingerprints_.emplace_back(earlier);
    }
  }
  while (!in.at_end()) {
    const std::string subject(in.GetBytes());
    v1::Usage usage;
    const bool is_personal = usage.ParseFromString(subject) && !usage.user().empty();
    Add(subject, {in.Get<uint64_t>(), in.Get<uint64_t>(), is_personal});
  }
  return absl::OkStatus();
}

uint64_t UsageLog::Save() {
  absl::Status status = is_loaded_ ? absl::OkStatus() : Load();
  wire::Writer out;
  out.Put(static_cast<uint8_t>(saved_fingerprints_.size()));
  for (const std::string& fingerprint : saved_fingerprints_) out.PutBytes(fingerprint);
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
  if (status.ok()) status = cache::CheckMadeByUs(path_, kFormat);
  if (status.ok()) {
    status = cache::ReplaceFile(path_, absl::StrCat(kFormat, cache::MakeKey({body}).view(), body));
  }
  if (!status.ok()) {
    LOG_EVERY_N_SEC(WARNING, 600) << "the list of what is in use is not saved: "
                                  << status.message();
    const absl::MutexLock lock(mutex_);
    changed_ = true;
  }
  return body.size();
}

}  // namespace ptxd::server
