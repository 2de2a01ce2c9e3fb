// The Landlock part of the sandbox.
#pragma once

#include <absl/status/status.h>

namespace ptxd::sandbox {

// Below 1 if the kernel has no Landlock, or has it turned off.
int LandlockVersion();

// Also closes the way into other processes through /proc. Needs no_new_privs.
absl::Status HideFilesOutside(const char* folder);

}  // namespace ptxd::sandbox
