#include "server/base/monitor.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

namespace ptxd::server {
namespace {

constexpr size_t kMaxFailures = 50;
constexpr size_t kMaxCauses = 256;
constexpr size_t kReportedCauses = 50;
constexpr size_t kLongestCause = 80;
constexpr size_t kLongestText = 400;
// The rate to go by until this daemon has compiled something.
constexpr double kAssumedSeconds = 0.1;
constexpr double kAssumedEffort = 1000;

const prometheus::Histogram::BucketBoundaries& Buckets() {
  static const auto& buckets = *new prometheus::Histogram::BucketBoundaries{
      0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000};
  return buckets;
}

// Printable ASCII, which is valid wherever it goes.
std::string Clip(std::string_view text, size_t longest = kLongestText) {
  std::string clipped(text.substr(0, longest));
  std::ranges::replace_if(clipped, [](char c) { return !absl::ascii_isprint(c); }, '?');
  return text.size() > longest ? clipped + "..." : clipped;
}

}  // namespace

Monitor::Monitor()
    : seconds_per_effort_(kAssumedSeconds / kAssumedEffort),
      compile_seconds_(Buckets()),
      wait_seconds_(Buckets()),
      seconds_(kAssumedSeconds),
      effort_(kAssumedEffort) {}

void Monitor::NoteHits(uint64_t count, uint64_t effort) {
  hits_ += count;
  saved_seconds_ += static_cast<double>(count * effort) * seconds_per_effort_;
}

void Monitor::NoteCompile(absl::Duration time, uint64_t effort) {
  compile_seconds_.Observe(absl::ToDoubleSeconds(time));
  const absl::MutexLock lock(mutex_);
  ++compiles_;
  if (effort == 0) return;
  seconds_ += absl::ToDoubleSeconds(time);
  effort_ += static_cast<double>(effort);
  seconds_per_effort_ = seconds_ / effort_;
}

void Monitor::NoteCall(std::string_view method, absl::StatusCode code) {
  const absl::MutexLock lock(mutex_);
  ++calls_[{method, code}];
}

void Monitor::NoteFailure(const Caller& caller, std::string_view kernel, std::string_view target,
                          std::string_view message) {
  Failure failure{absl::Now(),  caller.request_id,   Clip(caller.client.group),
                  Clip(kernel), std::string(target), Clip(message)};
  const absl::MutexLock lock(mutex_);
  failures_.push_front(std::move(failure));
  if (failures_.size() > kMaxFailures) failures_.pop_back();
}

void Monitor::NoteRefusal(const Caller& caller, std::string_view kernel, std::string_view target,
                          const google::protobuf::RepeatedPtrField<v1::Diagnostic>& diagnostics) {
  if (diagnostics.empty()) return;
  const v1::Diagnostic& first = diagnostics[0];
  NoteFailure(
      caller, kernel, target,
      (first.line() > 0 ? absl::StrCat("line ", first.line(), ": ") : "") + first.message());
  const absl::MutexLock lock(mutex_);
  for (const v1::Diagnostic& diagnostic : diagnostics) {
    // A cause can quote the source, and anyone who reaches the port can read the metrics.
    const bool is_told = !diagnostic.cause().empty() && caller.user.tenant.empty();
    const std::string cause = is_told ? Clip(diagnostic.cause(), kLongestCause) : "other";
    if (causes_.size() == kMaxCauses && !causes_.contains(cause)) {
      causes_.erase(
          std::ranges::min_element(causes_, {}, [](const auto& it) { return it.second; }));
    }
    ++causes_[cause];
  }
}

Monitor::Report Monitor::GetReport() const {
  Report report{.started = started_,
                .hits = hits_,
                .misses = misses_,
                .write_failures = write_failures_,
                .saved_seconds = saved_seconds_,
                .compile_seconds = compile_seconds_.Collect(),
                .wait_seconds = wait_seconds_.Collect()};
  {
    const absl::MutexLock lock(mutex_);
    report.compiles = compiles_;
    report.calls.insert(calls_.begin(), calls_.end());
    report.causes.assign(causes_.begin(), causes_.end());
    report.failures.assign(failures_.begin(), failures_.end());
  }
  std::ranges::sort(report.causes, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  report.causes.resize(std::min(report.causes.size(), kReportedCauses));
  return report;
}

}  // namespace ptxd::server
