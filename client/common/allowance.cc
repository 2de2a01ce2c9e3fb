#include "client/common/allowance.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <functional>
#include <optional>

namespace ptxd::client {
namespace {

constexpr std::array kLimits = {RLIMIT_AS,    RLIMIT_CPU,    RLIMIT_DATA,
                                RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_NPROC};
// Every thread takes this much, so more is not better.
constexpr rlim_t kStackBytes = 8 << 20;

// More is better.
struct Allowance {
  std::array<rlim_t, kLimits.size() + 1> limits{};
  std::array<int, 2> cores_and_priority{};
};

void TakeEveryCore() {
  cpu_set_t all;
  std::memset(&all, 0xff, sizeof all);
  sched_setaffinity(0, sizeof all, &all);
}

// Zero is the calling thread.
std::optional<Allowance> AllowanceOf(pid_t process) {
  Allowance allowance;
  rlimit limit{};
  for (size_t i = 0; i < kLimits.size(); ++i) {
    if (prlimit(process, kLimits[i], nullptr, &limit) < 0) return std::nullopt;
    allowance.limits[i] = limit.rlim_max;
  }
  cpu_set_t cores;
  errno = 0;
  const int niceness = getpriority(PRIO_PROCESS, process);
  if (errno != 0 || prlimit(process, RLIMIT_STACK, nullptr, &limit) < 0 ||
      sched_getaffinity(process, sizeof cores, &cores) < 0) {
    return std::nullopt;
  }
  allowance.limits.back() = std::min(limit.rlim_max, kStackBytes);
  const int priority = sched_getscheduler(process) == SCHED_IDLE ? -20 : -std::max(niceness, 0);
  allowance.cores_and_priority = {CPU_COUNT(&cores), priority};
  return allowance;
}

bool Exceeds(const auto& ours, const auto& theirs) {
  return ours != theirs && std::ranges::equal(ours, theirs, std::greater_equal());
}

}  // namespace

void WidenAllowance() {
  rlimit limit{};
  for (const auto resource : kLimits) {
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = std::min(limit.rlim_max, kStackBytes);
  setrlimit(RLIMIT_STACK, &limit);

  TakeEveryCore();
  constexpr int kMemoryOfAnyNode = 0;
  syscall(SYS_set_mempolicy, kMemoryOfAnyNode, nullptr, 0);
  const sched_param ordinary{};
  sched_setscheduler(0, SCHED_OTHER, &ordinary);
  setpriority(PRIO_PROCESS, 0, 0);
}

bool CouldOutdo(pid_t process) {
  // Only by asking for every core does a thread learn which its cgroup has.
  cpu_set_t bound;
  if (sched_getaffinity(0, sizeof bound, &bound) < 0) return false;
  TakeEveryCore();
  const std::optional<Allowance> ours = AllowanceOf(0);
  sched_setaffinity(0, sizeof bound, &bound);
  const std::optional<Allowance> theirs = AllowanceOf(process);
  if (!ours || !theirs) return false;
  if (ours->limits != theirs->limits) return Exceeds(ours->limits, theirs->limits);
  return Exceeds(ours->cores_and_priority, theirs->cores_and_priority);
}

}  // namespace ptxd::client
