#include "client/common/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string_view>

#include "client/common/allowance.h"
#include "client/common/posix.h"

namespace ptxd::client {
namespace {

// Linux has had it since 5.9, which is later than the sysroot's headers.
constexpr long kCloseRange = 436;
constexpr size_t kStackBytes = 128 << 10;

struct Plan {
  const Command& command;
  std::vector<char*> argv;
  std::vector<char*> envp;
  posix_spawnattr_t attributes;
};

bool IsInherited(const Command& command, std::string_view entry) {
  const std::string_view name = entry.substr(0, entry.find('='));
  // A build with sanitizers learns from these where its reports go.
  if (!command.inherits_environment) return name.ends_with("SAN_OPTIONS");
  return !name.starts_with("LD_") && name != "GLIBC_TUNABLES";
}

void CloseFrom(int first) {
  if (syscall(kCloseRange, first, ~0U, 0) == 0) return;
  for (long fd = sysconf(_SC_OPEN_MAX) - 1; fd >= first; --fd) close(static_cast<int>(fd));
}

// The process between the caller and the program. It borrows the caller's memory but has its own
// descriptors, so it may not allocate or lock. Its exit status is an errno.
int Relay(void* argument) {
  const Plan& plan = *static_cast<const Plan*>(argument);
  if (dup2(plan.command.descriptor, kPassedDescriptor) < 0) return errno;
  fcntl(kPassedDescriptor, F_SETFD, 0);
  CloseFrom(kPassedDescriptor + 1);
  if (plan.command.makes_private_files) umask(077);
  WidenAllowance();
  for (int fd = 0; fd < kPassedDescriptor; ++fd) close(fd);
  if (open("/dev/null", O_RDONLY) < 0 ||
      open(plan.command.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW,
           0600) < 0 ||
      dup(STDOUT_FILENO) < 0 || chdir(plan.command.directory.c_str()) < 0) {
    return errno;
  }
  return posix_spawn(nullptr, plan.argv[0], nullptr, &plan.attributes, plan.argv.data(),
                     plan.envp.data());
}

}  // namespace

std::optional<Error> SpawnDetached(const Command& command) {
  Plan plan{.command = command};
  for (const std::string& word : command.arguments) {
    plan.argv.push_back(const_cast<char*>(word.c_str()));
  }
  plan.argv.push_back(nullptr);
  for (const std::string& entry : command.environment) {
    plan.envp.push_back(const_cast<char*>(entry.c_str()));
  }
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto replaces = [&](const std::string& ours) {
      return text.starts_with(std::string_view(ours).substr(0, ours.find('=') + 1));
    };
    if (IsInherited(command, text) && std::ranges::none_of(command.environment, replaces)) {
      plan.envp.push_back(*entry);
    }
  }
  plan.envp.push_back(nullptr);
  std::vector<char> stack(kStackBytes);

  sigset_t all, none, before;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_init(&plan.attributes);
  posix_spawnattr_setsigdefault(&plan.attributes, &all);
  posix_spawnattr_setsigmask(&plan.attributes, &none);
  posix_spawnattr_setflags(&plan.attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  // The caller's handlers must not run in the relay. With no exit signal among its flags, the relay
  // is seen only by a wait that asks for clones.
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t relay = clone(Relay, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &plan);
  int failure = relay < 0 ? errno : 0;
  if (int status = 0; relay > 0 && waitpid(relay, &status, __WALL) == relay) {
    failure = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  posix_spawnattr_destroy(&plan.attributes);

  if (failure == 0) return std::nullopt;
  return SystemError(ErrorKind::kUnavailable, "cannot start", command.arguments[0], failure);
}

}  // namespace ptxd::client
