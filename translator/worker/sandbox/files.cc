#include "translator/worker/sandbox/files.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace ptxd::sandbox {
namespace {

// Landlock came with Linux 5.13, which is later than the sysroot's headers.
constexpr long kCreateRuleset = 444;
constexpr long kAddRule = 445;
constexpr long kRestrictSelf = 446;
constexpr int kAskForVersion = 1;
constexpr int kPathBeneath = 1;

struct [[gnu::packed]] PathBeneath {
  uint64_t rights;
  int32_t folder;
};

// The rights of version 1. Those added since govern calls that the seccomp filter denies, or that
// need a file to be open for writing.
constexpr uint64_t kAllRights = (1 << 13) - 1;
constexpr uint64_t kWriteFile = 1 << 1;
constexpr uint64_t kReadFile = 1 << 2;
constexpr uint64_t kReadFolder = 1 << 3;
constexpr uint64_t kRemoveFolder = 1 << 4;
constexpr uint64_t kRemoveFile = 1 << 5;
constexpr uint64_t kMakeFolder = 1 << 7;
constexpr uint64_t kMakeFile = 1 << 8;

}  // namespace

int LandlockVersion() { return syscall(kCreateRuleset, nullptr, 0, kAskForVersion); }

absl::Status HideFilesOutside(const char* folder) {
  const int ruleset = syscall(kCreateRuleset, &kAllRights, sizeof kAllRights, 0);
  if (ruleset < 0) return absl::ErrnoToStatus(errno, "Landlock");
  const PathBeneath rule{.rights = kWriteFile | kReadFile | kReadFolder | kRemoveFolder |
                                   kRemoveFile | kMakeFolder | kMakeFile,
                         .folder = open(folder, O_PATH)};
  const absl::Cleanup close_both = [&] {
    close(rule.folder);
    close(ruleset);
  };
  if (rule.folder < 0 || syscall(kAddRule, ruleset, kPathBeneath, &rule, 0) != 0 ||
      syscall(kRestrictSelf, ruleset, 0) != 0) {
    return absl::ErrnoToStatus(errno, "Landlock");
  }
  return absl::OkStatus();
}

bool ChangeRootToWorkingFolder() {
  return chroot(".") == 0 || (unshare(CLONE_NEWUSER) == 0 && chroot(".") == 0);
}

}  // namespace ptxd::sandbox
