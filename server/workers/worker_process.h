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
#include <string>

#include "proto/worker.pb.h"

namespace ptxd::server {

struct WorkerOptions {
  std::filesystem::path program;
  // Each process gets a folder of its own in here as TMPDIR.
  std::filesystem::path scratch;
  // A folder of that name with another owner is not ours.
  uid_t scratch_owner = 0;
  // For one job.
  absl::Duration time_limit;
  // For one job. With none, it is `time_limit`.
  absl::Duration cpu_limit = absl::InfiniteDuration();
  // Resident bytes. The kernel refuses address space beyond twice as much.
  uint64_t memory_limit = 0;
  uint64_t file_size_limit = UINT64_MAX;
  // Whether the worker is to confine itself.
  bool sandbox = true;
  // Whether the daemon has secrets, so that a sandbox which leaves files in reach will not do.
  bool guards_secrets = false;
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
  // Once it has answered its first job, as the memory limit leaves out the libraries that it loads.
  absl::Status ApplyLimits();
  // Between jobs: false if the process has gone.
  bool IsAlive() const;
  // False if a cleaner of the temporary folder has removed it.
  bool HasFolder() const;
  // Names the temporary folder as the cause of a job's failure, if it is full or gone.
  absl::Status BlameFolder(const absl::Status& failure);
  // The end of what it has printed, escaped to one line of ASCII.
  std::string LastOutput();

 private:
  WorkerProcess(const WorkerOptions& options, const std::atomic<bool>& stopping)
      : options_(options), stopping_(stopping) {}

  // `direction` is POLLIN or POLLOUT.
  absl::Status Transfer(short direction, std::span<char> bytes);
  void ReadOutput();
  absl::Status RenewCpuLimit() const;
  absl::Status CheckLimits();
  absl::Status DescribeDeath();
  // Gives the wait status.
  int Reap();

  const WorkerOptions& options_;
  const std::atomic<bool>& stopping_;
  std::filesystem::path folder_;
  pid_t pid_ = -1;
  int socket_ = -1;
  int output_ = -1;
  std::string last_output_;
  // Uptimes.
  absl::Duration deadline_;
  absl::Duration next_check_;
};

}  // namespace ptxd::server
