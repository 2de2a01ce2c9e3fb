#include "translator/worker/sandbox/sandbox.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "translator/worker/sandbox/files.h"
#include "translator/worker/sandbox/system_calls.h"

namespace ptxd::sandbox {
namespace {

// Root keeps one, as its TMPDIR may lie in another user's folder.
absl::Status DropCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return absl::ErrnoToStatus(errno, "capget");
  if (sets[0].permitted == 0 && sets[1].permitted == 0) return absl::OkStatus();
  const uint32_t kept = sets[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
  sets = {{{.effective = kept, .permitted = kept}}};
  if (syscall(SYS_capset, &header, sets.data()) != 0) return absl::ErrnoToStatus(errno, "capset");
  return absl::OkStatus();
}

}  // namespace

absl::Status EnterFolder() {
  const char* folder = std::getenv("TMPDIR");
  if (folder == nullptr) return absl::FailedPreconditionError("TMPDIR is not set");
  if (chdir(folder) != 0) return absl::ErrnoToStatus(errno, folder);
  // LLVM takes each % in the path of a temporary file for a place to fill in.
  setenv("TMPDIR", ".", 1);
  return absl::OkStatus();
}

absl::StatusOr<bool> Confine() {
  if (absl::Status status = EnterFolder(); !status.ok()) return status;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return absl::ErrnoToStatus(errno, "prctl");
  const bool has_landlock = HasLandlock();
  const bool hides_files = has_landlock || ChangeRootToWorkingFolder();
  absl::Status status = DropCapabilities();
  if (status.ok() && has_landlock) status = HideFilesOutside(".");
  if (status.ok()) status = FilterSystemCalls();
  if (!status.ok()) return status;
  return hides_files;
}

bool HasLandlock() { return LandlockVersion() > 0; }

void ExitOutOfMemory() { _exit(kOutOfMemoryStatus); }

}  // namespace ptxd::sandbox
