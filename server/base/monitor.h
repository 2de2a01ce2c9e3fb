// What has happened since the daemon started, for its metrics and its status page.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <prometheus/histogram.h>

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/manifest.pb.h"
#include "server/base/caller.h"

namespace ptxd::server {

// Holds no more than a fixed amount, whatever clients send. Safe to call from many threads.
class Monitor {
 public:
  struct Failure {
    absl::Time time;
    std::string request_id;
    std::string client;
    std::string kernel;
    // Empty if it would fail on any.
    std::string target;
    std::string message;
  };

  struct Report {
    absl::Time started;
    uint64_t hits = 0;
    uint64_t misses = 0;
    uint64_t compiles = 0;
    uint64_t write_failures = 0;
    // An estimate.
    double saved_seconds = 0;
    prometheus::ClientMetric compile_seconds;
    prometheus::ClientMetric wait_seconds;
    // By method and code.
    std::map<std::pair<std::string_view, absl::StatusCode>, uint64_t> calls;
    // Refused kernels, by the most frequent causes first.
    std::vector<std::pair<std::string, uint64_t>> causes;
    // The latest first.
    std::vector<Failure> failures;
  };

  Monitor();

  // An effort is as in TranslateResponse.
  void NoteHits(uint64_t count, uint64_t effort);
  void NoteMisses(uint64_t count) { misses_ += count; }
  void NoteCompile(absl::Duration time, uint64_t effort);
  void NoteWait(absl::Duration time) { wait_seconds_.Observe(absl::ToDoubleSeconds(time)); }
  void NoteWriteFailure() { ++write_failures_; }
  // `method` must last for ever.
  void NoteCall(std::string_view method, absl::StatusCode code);
  void NoteFailure(const Caller& caller, std::string_view kernel, std::string_view target,
                   std::string_view message);
  // Also counts each of the causes.
  void NoteRefusal(const Caller& caller, std::string_view kernel, std::string_view target,
                   const google::protobuf::RepeatedPtrField<v1::Diagnostic>& diagnostics);

  Report GetReport() const;

 private:
  const absl::Time started_ = absl::Now();
  std::atomic<uint64_t> hits_ = 0;
  std::atomic<uint64_t> misses_ = 0;
  std::atomic<uint64_t> write_failures_ = 0;
  std::atomic<double> saved_seconds_ = 0;
  std::atomic<double> seconds_per_effort_;
  prometheus::Histogram compile_seconds_;
  prometheus::Histogram wait_seconds_;

  mutable absl::Mutex mutex_;
  uint64_t compiles_ ABSL_GUARDED_BY(mutex_) = 0;
  double seconds_ ABSL_GUARDED_BY(mutex_);
  double effort_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::pair<std::string_view, absl::StatusCode>, uint64_t> calls_
      ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, uint64_t> causes_ ABSL_GUARDED_BY(mutex_);
  std::deque<Failure> failures_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ptxd::server
