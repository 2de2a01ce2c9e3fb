// One ptxd-worker process, and the socket to it.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "proto/worker.pb.h"

namespace ptxd::server {

struct WorkerOptions {
  std::filesystem::path program;
  // Each process gets a folder of its own in here as TMPDIR.
  std::filesystem::path scratch;
  // For one job.
  absl::Duration time_limit;
  // Resident bytes.
  uint64_t memory_limit = 0;
  // Added to the daemon's own.
  int niceness = 0;
};

// For one thread. The kernel kills the process when the thread that spawned it ends.
class WorkerProcess {
 public:
  // `options` and `stopping` must outlive the process. A job gives up once `stopping` is true.
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Spawn(const WorkerOptions& options,
                                                              const std::atomic<bool>& stopping);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  // Kills the process and removes its folder.
  ~WorkerProcess();

  // An error says how the worker failed, after which it is of no more use.
  absl::StatusOr<worker::Result> Call(const worker::Job& job);
  // Between jobs: false if the process has gone.
  bool IsAlive() const;

 private:
  WorkerProcess(const WorkerOptions& options, const std::atomic<bool>& stopping)
      : options_(options), stopping_(stopping) {}

  // `direction` is POLLIN or POLLOUT.
  absl::Status Transfer(short direction, std::span<char> bytes);
  absl::Status CheckLimits() const;
  absl::Status DescribeDeath();
  // Gives the wait status.
  int Reap();

  const WorkerOptions& options_;
  const std::atomic<bool>& stopping_;
  std::filesystem::path folder_;
  pid_t pid_ = -1;
  int socket_ = -1;
  absl::Time deadline_;
};

}  // namespace ptxd::server
