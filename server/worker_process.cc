#include "server/worker_process.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

namespace ptxd::server {
namespace {

constexpr int kWorkerDescriptor = 3;
constexpr int kCheckIntervalMs = 25;
// Protobuf's own bound.
constexpr uint64_t kMaxMessageBytes = INT32_MAX;

// Runs in the child of vfork, so it makes system calls only. posix_spawn has no way to ask for a
// signal on the parent's death.
[[noreturn]] void BecomeWorker(pid_t parent, int socket, int niceness, char* const* arguments,
                               char* const* environment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(127);
  // Keeps a terminal's Ctrl-C from ending the jobs that the daemon then drains.
  setpgid(0, 0);
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(socket, kWorkerDescriptor);
  fcntl(kWorkerDescriptor, F_SETFD, 0);
  execve(arguments[0], arguments, environment);
  _exit(127);
}

// The worker sees little of our environment, as comgr reads settings from there that shape its
// output and that no key covers.
pid_t StartProcess(const WorkerOptions& options, const std::string& folder, int socket) {
  std::string program = options.program;
  std::vector<std::string> settings = {"TMPDIR=" + folder};
  for (const char* name : {"LD_LIBRARY_PATH", "PATH"}) {
    if (const char* value = std::getenv(name)) settings.push_back(absl::StrCat(name, "=", value));
  }
  std::vector<char*> environment(settings.size() + 1);
  for (size_t i = 0; i < settings.size(); ++i) environment[i] = settings[i].data();
  const std::array<char*, 2> arguments = {program.data(), nullptr};
  const pid_t parent = getpid();
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0)
    BecomeWorker(parent, socket, options.niceness, arguments.data(), environment.data());
  return pid;
}

uint64_t ResidentBytes(pid_t pid) {
  uint64_t total_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> total_pages >> resident_pages;
  return resident_pages * getpagesize();
}

absl::Status CannotStart(const std::filesystem::path& path) {
  return absl::InternalError(
      absl::StrCat("cannot start a worker: ", path.string(), ": ", std::strerror(errno)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Spawn(
    const WorkerOptions& options, const std::atomic<bool>& stopping) {
  if (access(options.program.c_str(), X_OK) != 0) return CannotStart(options.program);
  std::unique_ptr<WorkerProcess> process(new WorkerProcess(options, stopping));
  // Cleaners of /tmp remove it while the daemon is idle.
  mkdir(options.scratch.c_str(), 0700);
  std::string folder = options.scratch / "worker-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return CannotStart(options.scratch);
  process->folder_ = folder;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return CannotStart(options.program);
  }
  process->socket_ = ends[0];
  process->pid_ = StartProcess(options, folder, ends[1]);
  absl::Status status = process->pid_ < 0 ? CannotStart(options.program) : absl::OkStatus();
  close(ends[1]);
  if (!status.ok()) return status;
  return process;
}

WorkerProcess::~WorkerProcess() {
  if (pid_ > 0) Reap();
  if (socket_ >= 0) close(socket_);
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<worker::Result> WorkerProcess::Call(const worker::Job& job) {
  deadline_ = absl::Now() + options_.time_limit;
  if (job.ByteSizeLong() > kMaxMessageBytes) {
    return absl::OutOfRangeError("the job is larger than the limit of 2 GiB");
  }
  std::string bytes = job.SerializeAsString();
  uint32_t size = bytes.size();
  const std::span size_bytes(reinterpret_cast<char*>(&size), sizeof size);
  absl::Status status = Transfer(POLLOUT, size_bytes);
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

bool WorkerProcess::IsAlive() const {
  pollfd request{.fd = socket_, .events = POLLIN};
  return poll(&request, 1, 0) == 0;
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
    pollfd request{.fd = socket_, .events = direction};
    if (poll(&request, 1, kCheckIntervalMs) > 0) continue;
    if (absl::Status status = CheckLimits(); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status WorkerProcess::CheckLimits() const {
  if (stopping_) return absl::UnavailableError("the daemon is shutting down");
  if (absl::Now() > deadline_) {
    return absl::ResourceExhaustedError(absl::StrCat("the worker passed its time limit of ",
                                                     absl::FormatDuration(options_.time_limit),
                                                     " (ptxd --worker-timeout)"));
  }
  if (ResidentBytes(pid_) > options_.memory_limit) {
    return absl::ResourceExhaustedError(absl::StrCat("the worker passed its memory limit of ",
                                                     options_.memory_limit >> 20,
                                                     " MiB (ptxd --worker-memory)"));
  }
  return absl::OkStatus();
}

absl::Status WorkerProcess::DescribeDeath() {
  const int status = Reap();
  return absl::InternalError(
      WIFSIGNALED(status)
          ? absl::StrCat("the worker crashed (", strsignal(WTERMSIG(status)), ")")
          : absl::StrCat("the worker crashed (exit status ", WEXITSTATUS(status), ")"));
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
