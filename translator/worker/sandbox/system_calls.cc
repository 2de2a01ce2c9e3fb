#include "translator/worker/sandbox/system_calls.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <vector>

namespace ptxd::sandbox {
namespace {

// What LLVM, comgr and LLD call, in the forms that releases of glibc give it.
// clang-format off
constexpr int kFreeCalls[] = {
    // Memory.
    SCMP_SYS(brk), SCMP_SYS(madvise), SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(mremap),
    SCMP_SYS(munmap),
    // Open descriptors.
    SCMP_SYS(close), SCMP_SYS(fstat), SCMP_SYS(ftruncate), SCMP_SYS(getdents64), SCMP_SYS(lseek),
    SCMP_SYS(pread64), SCMP_SYS(pwrite64), SCMP_SYS(read), SCMP_SYS(recvfrom), SCMP_SYS(sendto),
    SCMP_SYS(write), SCMP_SYS(writev),
    // Changes to folders, which Landlock governs.
    SCMP_SYS(mkdir), SCMP_SYS(mkdirat), SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(rmdir),
    SCMP_SYS(unlink), SCMP_SYS(unlinkat),
    // Facts about files.
    SCMP_SYS(access), SCMP_SYS(faccessat), SCMP_SYS(getcwd), SCMP_SYS(lstat), SCMP_SYS(newfstatat),
    SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(stat), SCMP_SYS(statx),
    // The process itself.
    SCMP_SYS(clock_gettime), SCMP_SYS(exit), SCMP_SYS(exit_group), SCMP_SYS(futex),
    SCMP_SYS(getpid), SCMP_SYS(getrandom), SCMP_SYS(getrusage), SCMP_SYS(gettid),
    SCMP_SYS(gettimeofday), SCMP_SYS(restart_syscall), SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(sched_getaffinity), SCMP_SYS(sigaltstack), SCMP_SYS(time)};
// clang-format on

struct Rule {
  int call;
  std::vector<scmp_arg_cmp> conditions;
  uint32_t action = SCMP_ACT_ALLOW;
};

scmp_arg_cmp Equals(unsigned argument, scmp_datum_t value) {
  return {argument, SCMP_CMP_EQ, value};
}

std::vector<Rule> Rules() {
  std::vector<Rule> rules;
  for (const int call : kFreeCalls) rules.push_back({call});
  // The fourth mode asks for no access, so Landlock lets it pass, and yet it can truncate.
  for (const scmp_datum_t mode : {O_RDONLY, O_WRONLY, O_RDWR}) {
    rules.push_back({SCMP_SYS(openat), {{2, SCMP_CMP_MASKED_EQ, O_ACCMODE, mode}}});
  }
  // F_SETOWN would send signals to others.
  for (const int command : {F_GETFD, F_SETFD, F_GETFL}) {
    rules.push_back({SCMP_SYS(fcntl), {Equals(1, command)}});
  }
  // LLVM would catch the two that end a process at its limits, and carry on. The calls for those
  // succeed and do nothing, as comgr gives up if one fails.
  for (int signal = 1; signal <= SIGSYS; ++signal) {
    const bool is_fixed = signal == SIGXCPU || signal == SIGXFSZ;
    rules.push_back({SCMP_SYS(rt_sigaction),
                     {Equals(0, signal)},
                     is_fixed ? SCMP_ACT_ERRNO(0) : SCMP_ACT_ALLOW});
  }
  // For abort.
  rules.push_back({SCMP_SYS(tgkill), {Equals(0, getpid())}});
  // Its own limits, to read only.
  rules.push_back({SCMP_SYS(prlimit64), {Equals(0, 0), Equals(2, 0)}});
  return rules;
}

}  // namespace

absl::Status FilterSystemCalls() {
  // On ENOSYS, a later glibc falls back from a new call to the one that it replaces.
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
  if (filter == nullptr) return absl::InternalError("seccomp: cannot make a filter");
  const absl::Cleanup release = [&] { seccomp_release(filter); };
  int result = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
  for (const Rule& rule : Rules()) {
    if (result != 0) break;
    result = seccomp_rule_add_array(filter, rule.action, rule.call, rule.conditions.size(),
                                    rule.conditions.data());
  }
  if (result == 0) result = seccomp_load(filter);
  return absl::ErrnoToStatus(-result, "seccomp");
}

}  // namespace ptxd::sandbox
