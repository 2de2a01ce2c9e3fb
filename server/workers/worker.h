// A place in the pool: a worker process that starts when it is needed and is replaced when it
// fails.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "proto/worker.pb.h"
#include "server/base/source.h"
#include "server/workers/worker_process.h"

namespace ptxd::server {

// For one thread.
class Worker {
 public:
  // What the workers of one pool share.
  struct Shared {
    WorkerOptions options;
    // That of the first process. Any later one that differs is refused.
    std::string fingerprint;
    std::atomic<bool> stopping = false;
    std::atomic<uint64_t> deaths = 0;
  };

  explicit Worker(Shared& shared) : shared_(shared) {}

  // Starts the process unless it is running.
  absl::Status Start();
  // The jobs that follow are this tenant's. A process that ran another's is replaced first.
  void Assign(std::string tenant) { tenant_ = std::move(tenant); }
  // Sends `source` with the job unless the process holds it. An `internal_error` becomes a status.
  absl::StatusOr<worker::Result> Run(worker::Job job, const Source* source = nullptr);
  // Ends the process.
  void Release();

  bool is_running() const { return process_ != nullptr; }
  const std::optional<cache::Key>& held_source() const { return held_source_; }
  // Whose jobs the process has run, if it has run any.
  const std::optional<std::string>& served() const { return served_; }

 private:
  absl::StatusOr<worker::Result> Call(const worker::Job& job);

  Shared& shared_;
  std::unique_ptr<WorkerProcess> process_;
  std::optional<cache::Key> held_source_;
  std::string tenant_;
  std::optional<std::string> served_;
};

}  // namespace ptxd::server
