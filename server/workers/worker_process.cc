#include "server/workers/worker_process.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <string>
#include <utility>

#include "server/base/clock.h"
#include "server/workers/worker_launch.h"
#include "translator/worker/sandbox/sandbox.h"

namespace ptxd::server {
namespace {

constexpr int kCheckIntervalMs = 25;
// Protobuf's own bound.
constexpr uint64_t kMaxMessageBytes = INT32_MAX;
constexpr size_t kKeptOutputBytes = 2048;
// With less than this free, a failure is put down to the temporary folder.
constexpr uint64_t kLeastRoom = 1 << 20;

struct Memory {
  uint64_t mapped = 0;
  uint64_t resident = 0;
};

Memory MemoryOf(pid_t pid) {
  Memory pages;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> pages.mapped >> pages.resident;
  return {pages.mapped * getpagesize(), pages.resident * getpagesize()};
}

// Sets the soft limit, which a confined worker cannot change.
absl::Status SetLimit(pid_t pid, decltype(RLIMIT_AS) resource, uint64_t value) {
  rlimit limit{};
  if (prlimit(pid, resource, nullptr, &limit) == 0) {
    limit.rlim_cur = std::min(value, limit.rlim_max);
    if (prlimit(pid, resource, &limit, nullptr) == 0) return absl::OkStatus();
  }
  return absl::InternalError(absl::StrCat("cannot limit a worker: ", std::strerror(errno)));
}

absl::Duration CpuLimit(const WorkerOptions& options) {
  return options.cpu_limit == absl::InfiniteDuration() ? options.time_limit : options.cpu_limit;
}

std::string FormatSize(uint64_t bytes) {
  return bytes < 1 << 20 ? absl::StrCat(bytes >> 10, " KiB") : absl::StrCat(bytes >> 20, " MiB");
}

absl::Status PassedLimit(std::string_view what, std::string_view limit, std::string_view flag) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the worker passed its ", what, " limit of ", limit, " (ptxd ", flag, ")"));
}

absl::Status PassedMemoryLimit(const WorkerOptions& options) {
  return PassedLimit("memory", FormatSize(options.memory_limit), "--worker-memory");
}

absl::Status CannotStart(const std::filesystem::path& path) {
  return absl::InternalError(
      absl::StrCat("cannot start a worker: ", path.string(), ": ", std::strerror(errno)));
}

std::string DescribeFolder(const WorkerOptions& options) {
  return absl::StrCat("the daemon's temporary folder ", options.scratch.parent_path().string(),
                      " (its TMPDIR)");
}

// Makes the scratch folder again if need be: cleaners of /tmp remove it while the daemon is idle.
absl::StatusOr<std::string> MakeFolder(const WorkerOptions& options) {
  struct stat info = {};
  const char* scratch = options.scratch.c_str();
  if ((mkdir(scratch, 0700) == 0 || errno == EEXIST) && lstat(scratch, &info) == 0) {
    if (!S_ISDIR(info.st_mode) || info.st_uid != options.scratch_owner) {
      return absl::FailedPreconditionError(
          absl::StrCat(scratch, " is no longer the daemon's own folder: restart ptxd"));
    }
    if (std::string folder = options.scratch / "worker-XXXXXX"; mkdtemp(folder.data()))
      return folder;
  }
  const char* cause = std::strerror(errno);
  return absl::InternalError(absl::StrCat("cannot use ", DescribeFolder(options), ": ", cause));
}

bool IsFull(const std::filesystem::path& folder) {
  struct statvfs volume = {};
  return statvfs(folder.c_str(), &volume) == 0 &&
         ((volume.f_blocks > 0 && volume.f_bavail * volume.f_frsize < kLeastRoom) ||
          (volume.f_files > 0 && volume.f_favail < 16));
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Spawn(
    const WorkerOptions& options, const std::atomic<bool>& stopping) {
  if (access(options.program.c_str(), X_OK) != 0) return CannotStart(options.program);
  std::unique_ptr<WorkerProcess> process(new WorkerProcess(options, stopping));
  const absl::StatusOr<std::string> folder = MakeFolder(options);
  if (!folder.ok()) return folder.status();
  process->folder_ = *folder;
  std::array<int, 2> socket = {-1, -1};
  std::array<int, 2> output = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket.data()) == 0 &&
      pipe2(output.data(), O_CLOEXEC) == 0 && fcntl(output[0], F_SETFL, O_NONBLOCK) == 0) {
    process->pid_ = LaunchWorker(options, *folder, socket[1], output[1]);
  }
  absl::Status status = process->pid_ < 0 ? CannotStart(options.program) : absl::OkStatus();
  process->socket_ = socket[0];
  process->output_ = output[0];
  close(socket[1]);
  close(output[1]);
  if (!status.ok()) return status;
  return process;
}

WorkerProcess::~WorkerProcess() {
  if (pid_ > 0) Reap();
  if (socket_ >= 0) close(socket_);
  if (output_ >= 0) close(output_);
  std::error_code ignored;
  if (HasFolder()) std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<worker::Result> WorkerProcess::Call(const worker::Job& job) {
  deadline_ = Uptime() + options_.time_limit;
  next_check_ = Uptime() + absl::Milliseconds(kCheckIntervalMs);
  if (job.ByteSizeLong() > kMaxMessageBytes) {
    return absl::OutOfRangeError("the job is larger than the limit of 2 GiB");
  }
  std::string bytes = job.SerializeAsString();
  uint32_t size = bytes.size();
  const std::span size_bytes(reinterpret_cast<char*>(&size), sizeof size);
  absl::Status status = job.has_hello() ? absl::OkStatus() : RenewCpuLimit();
  if (status.ok()) status = Transfer(POLLOUT, size_bytes);
  if (status.ok()) status = Transfer(POLLOUT, bytes);
  bytes = {};
  if (status.ok()) status = Transfer(POLLIN, size_bytes);
  if (!status.ok()) return status;
  if (size <= kMaxMessageBytes) {
    bytes.resize(size);
    if (status = Transfer(POLLIN, bytes); !status.ok()) return status;
    if (worker::Result result; result.ParseFromString(bytes)) return result;
  }
  return absl::InternalError("the worker sent a malformed answer");
}

absl::Status WorkerProcess::ApplyLimits() {
  // A growing array has address space that it does not yet use.
  const absl::Status status =
      SetLimit(pid_, RLIMIT_AS, MemoryOf(pid_).mapped + 2 * options_.memory_limit);
  return status.ok() ? RenewCpuLimit() : status;
}

// The kernel counts whole seconds over the life of the process.
absl::Status WorkerProcess::RenewCpuLimit() const {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &used);
  const absl::Duration limit = absl::DurationFromTimespec(used) + CpuLimit(options_);
  return SetLimit(pid_, RLIMIT_CPU, absl::ToInt64Seconds(absl::Ceil(limit, absl::Seconds(1))));
}

std::string WorkerProcess::LastOutput() {
  ReadOutput();
  return absl::CHexEscape(absl::StripAsciiWhitespace(last_output_));
}

void WorkerProcess::ReadOutput() {
  if (output_ < 0) return;
  // All that a pipe holds.
  std::array<char, 64 << 10> bytes;
  const ssize_t count = read(output_, bytes.data(), bytes.size());
  if (count == 0) close(std::exchange(output_, -1));
  if (count <= 0) return;
  last_output_.append(bytes.data(), count);
  last_output_.erase(0, last_output_.size() - std::min(last_output_.size(), kKeptOutputBytes));
}

bool WorkerProcess::IsAlive() const {
  pollfd request{.fd = socket_, .events = POLLIN};
  return poll(&request, 1, 0) == 0;
}

bool WorkerProcess::HasFolder() const {
  struct stat info = {};
  return lstat(folder_.c_str(), &info) == 0 && info.st_uid == options_.scratch_owner;
}

absl::Status WorkerProcess::BlameFolder(const absl::Status& failure) {
  if (!absl::IsInternal(failure)) return failure;
  if (!HasFolder()) {
    return absl::InternalError(absl::StrCat("the worker's files were removed from ",
                                            DescribeFolder(options_), ": ", failure.message()));
  }
  // comgr removes its files when it fails, after which only its words tell.
  const std::string said = absl::StrCat(failure.message(), LastOutput());
  if (!IsFull(folder_) && !absl::StrContains(said, std::strerror(ENOSPC)) &&
      !absl::StrContains(said, std::strerror(EDQUOT))) {
    return failure;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat(DescribeFolder(options_), " is full: ", failure.message()));
}

absl::Status WorkerProcess::Transfer(short direction, std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        direction == POLLIN
            ? recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT)
            : send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) {
      bytes = bytes.subspan(count);
      continue;
    }
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) return DescribeDeath();
    std::array<pollfd, 2> requests = {{{socket_, direction}, {output_, POLLIN}}};
    poll(requests.data(), requests.size(), kCheckIntervalMs);
    if (requests[1].revents != 0) ReadOutput();
    if (absl::Status status = CheckLimits(); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status WorkerProcess::CheckLimits() {
  const absl::Duration now = Uptime();
  if (now < next_check_) return absl::OkStatus();
  next_check_ = now + absl::Milliseconds(kCheckIntervalMs);
  if (stopping_) return absl::UnavailableError("the daemon is shutting down");
  if (now > deadline_) {
    return PassedLimit("time", absl::FormatDuration(options_.time_limit), "--worker-timeout");
  }
  if (MemoryOf(pid_).resident > options_.memory_limit) return PassedMemoryLimit(options_);
  return absl::OkStatus();
}

absl::Status WorkerProcess::DescribeDeath() {
  const int status = Reap();
  if (WIFEXITED(status)) {
    if (WEXITSTATUS(status) == sandbox::kOutOfMemoryStatus) return PassedMemoryLimit(options_);
    return absl::InternalError(
        absl::StrCat("the worker crashed (exit status ", WEXITSTATUS(status), ")"));
  }
  if (WTERMSIG(status) == SIGXCPU) {
    return PassedLimit("CPU time", absl::FormatDuration(CpuLimit(options_)), "--worker-cpu-time");
  }
  if (WTERMSIG(status) == SIGXFSZ) {
    return PassedLimit("file size", FormatSize(options_.file_size_limit), "--worker-file-size");
  }
  return absl::InternalError(
      absl::StrCat("the worker crashed (", strsignal(WTERMSIG(status)), ")"));
}

int WorkerProcess::Reap() {
  const pid_t pid = std::exchange(pid_, -1);
  // The whole group, in case the worker started programs of its own.
  kill(-pid, SIGKILL);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace ptxd::server
