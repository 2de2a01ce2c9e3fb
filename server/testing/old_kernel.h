// Stands in for a kernel that lacks some system calls.
#pragma once

#include <seccomp.h>
#include <sys/prctl.h>

#include <cerrno>
#include <functional>
#include <future>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace ptxd::test {

// Runs `start` on a thread where `calls` fail with ENOSYS, as they do in the processes it starts.
inline void WithoutSystemCalls(const std::vector<const char*>& calls,
                               const std::function<void()>& start) {
  std::async(std::launch::async, [&] {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int result = 0;
    for (const char* call : calls) {
      result |=
          seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), seccomp_syscall_resolve_name(call), 0);
      if (call != std::string_view("seccomp")) continue;
      // Its older form.
      const scmp_arg_cmp option{0, SCMP_CMP_EQ, PR_SET_SECCOMP};
      result |= seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1, &option);
    }
    result |= seccomp_load(filter);
    seccomp_release(filter);
    if (result != 0) throw std::runtime_error("cannot install a seccomp filter");
    start();
  }).get();
}

}  // namespace ptxd::test
