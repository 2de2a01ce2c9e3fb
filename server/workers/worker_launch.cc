#include "server/workers/worker_launch.h"

#include <absl/strings/str_cat.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "translator/worker/sandbox/sandbox.h"

namespace ptxd::server {
namespace {

constexpr int kWorkerDescriptor = 3;
constexpr int kCannotRun = 127;

// Those with a "Child" in their name run between vfork and execve, so they make system calls only.

// close_range needs Linux 5.9, and a loop up to RLIMIT_NOFILE can take minutes in a container.
bool ChildClosesOtherDescriptors() {
  constexpr long kCloseRange = 436;
  if (syscall(kCloseRange, kWorkerDescriptor + 1, ~0U, 0) == 0) return true;
  const int list = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 4096> entries;
  long size = 0;
  while ((size = syscall(SYS_getdents64, list, entries.data(), entries.size())) > 0) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      int descriptor = 0;
      std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), descriptor);
      if (descriptor > kWorkerDescriptor) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
      at += entry->d_reclen;
    }
  }
  return size == 0;
}

bool ChildTakesDescriptors(int socket, int output) {
  // With its other end closed, a pipe is an empty input that needs no /dev.
  std::array<int, 2> empty{};
  if (pipe(empty.data()) != 0) return false;
  std::array<int, kWorkerDescriptor + 1> wanted = {empty[0], output, output, socket};
  // Out of the way first, as any of them may have one of the low numbers now.
  for (int& descriptor : wanted) descriptor = fcntl(descriptor, F_DUPFD, kWorkerDescriptor + 1);
  for (int number = 0; const int descriptor : wanted) {
    if (dup2(descriptor, number++) < 0) return false;
  }
  return ChildClosesOtherDescriptors();
}

bool ChildTakesLimits(const WorkerOptions& options) {
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + options.niceness);
  const rlimit no_core{};
  rlimit files{};
  getrlimit(RLIMIT_FSIZE, &files);
  files.rlim_cur = files.rlim_max = std::min(files.rlim_max, options.file_size_limit);
  for (const int number : {SIGXCPU, SIGXFSZ}) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  return setrlimit(RLIMIT_CORE, &no_core) == 0 && setrlimit(RLIMIT_FSIZE, &files) == 0;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

// posix_spawn has no way to ask for a signal on the parent's death.
[[noreturn]] void ChildBecomesWorker(const WorkerOptions& options, pid_t parent, int socket,
                                     int output, char* const* arguments, char* const* environment) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Keeps a terminal's Ctrl-C from ending the jobs that the daemon then drains.
  setpgid(0, 0);
  if (getppid() == parent && ChildTakesDescriptors(socket, output) && ChildTakesLimits(options)) {
    execve(arguments[0], arguments, environment);
  }
  _exit(kCannotRun);
}

}  // namespace

pid_t LaunchWorker(const WorkerOptions& options, const std::string& folder, int socket,
                   int output) {
  std::vector<std::string> words = {options.program};
  if (!options.sandbox) words.emplace_back(sandbox::kOffArgument);
  // The rest of our environment has secrets, and settings by which comgr would shape output in ways
  // that no key covers.
  std::vector<std::string> settings = {"TMPDIR=" + folder};
  for (const char* name : {"LD_LIBRARY_PATH", "PATH"}) {
    if (const char* value = std::getenv(name)) settings.push_back(absl::StrCat(name, "=", value));
  }
  const std::vector<char*> arguments = Pointers(words);
  const std::vector<char*> environment = Pointers(settings);
  const pid_t parent = getpid();
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) {
    ChildBecomesWorker(options, parent, socket, output, arguments.data(), environment.data());
  }
  return pid;
}

}  // namespace ptxd::server
