// The seccomp part of the sandbox.
#pragma once

#include <absl/status/status.h>

namespace ptxd::sandbox {

// From now on, a system call that a compiler has no use for fails with ENOSYS.
absl::Status FilterSystemCalls();

}  // namespace ptxd::sandbox
