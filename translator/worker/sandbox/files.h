// The part of the sandbox that hides files.
#pragma once

#include <absl/status/status.h>

namespace ptxd::sandbox {

// Below 1 if the kernel has no Landlock, or has it turned off.
int LandlockVersion();

// Also closes the way into other processes through /proc. Needs no_new_privs.
absl::Status HideFilesOutside(const char* folder);

// The same for a kernel without Landlock. It holds once the seccomp filter denies another chroot.
// False if this user may neither chroot nor make a user namespace.
bool ChangeRootToWorkingFolder();

}  // namespace ptxd::sandbox
