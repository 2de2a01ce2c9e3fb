#include "client/transport/private_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "client/common/diagnostics.h"
#include "client/transport/machine.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMarker = "/ptxd-machines";
constexpr std::string_view kAnyMachine = "any";
// Less than this, and a store may not even open.
constexpr uint64_t kLeastFreeBytes = 1 << 20;
constexpr size_t kProbeBytes = 16 << 10;

Error Cannot(std::string_view action, const std::string& path, int number) {
  return SystemError(ErrorKind::kUnavailable, "cannot " + std::string(action), path, number);
}

Error Unfit(const std::string& path, const std::string& why) {
  return {ErrorKind::kUnavailable, Printable(path + " " + why)};
}

bool Exists(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

bool IsPrivateFile(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && status.st_mode == (S_IFREG | 0600);
}

// Earlier releases left no marker. Theirs has a store, unless the user has removed it.
bool IsEmptyOrUnmarked(const std::string& folder, std::error_code& error) {
  if (fs::is_empty(folder, error)) return true;
  std::error_code ignored;
  if (!IsPrivateFile(folder + "/lock") || fs::file_size(folder + "/lock", ignored) != 0) {
    return false;
  }
  return Exists(folder + "/data/ptxd-format") ||
         (!Exists(folder + "/data") && IsPrivateFile(folder + "/log"));
}

std::string OnlyThisMachine() { return "only " + HostName(); }

std::optional<Error> Mark(const std::string& folder) {
  const std::string marker = folder + kMarker;
  if (Exists(marker)) return std::nullopt;
  std::error_code error;
  if (!IsEmptyOrUnmarked(folder, error)) {
    // Another client may have been faster.
    if (Exists(marker)) return std::nullopt;
    if (error) return Cannot("read", folder, error.value());
    return Unfit(folder, "holds files that ptxd did not make");
  }
  const std::string who = LocksReachAllUsers(folder) ? std::string(kAnyMachine) : OnlyThisMachine();
  // Unlike a file, a link appears with its contents in one step, on any network file system.
  if (symlink(who.c_str(), marker.c_str()) == 0 || errno == EEXIST) return std::nullopt;
  return Cannot("write to", folder, errno);
}

// The lock's length tells which machine has it. Network file systems support these locks more
// widely than they do flock.
struct flock LockOfThisMachine() {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 + MachineNumber() % (1 << 30)};
}

// Nothing if nobody has it.
std::optional<bool> IsHolderThisMachine(const Fd& file) {
  const struct flock ours = LockOfThisMachine();
  struct flock held = ours;
  if (fcntl(file.get(), F_OFD_GETLK, &held) < 0 || held.l_type == F_UNLCK) return std::nullopt;
  return held.l_len == ours.l_len;
}

}  // namespace

std::vector<PrivateFolder> PrivateFolder::Candidates(const std::string& cache_dir) {
  std::vector<PrivateFolder> folders;
  if (!cache_dir.empty()) folders.push_back({cache_dir + "/daemon", false});
  std::vector<std::string> parents = {"/tmp"};
  const char* named = secure_getenv("TMPDIR");
  if (named != nullptr && named[0] == '/' && named != parents[0]) {
    parents.insert(parents.begin(), named);
  }
  for (const std::string& parent : parents) {
    const std::string path = parent + "/ptxd-" + std::to_string(geteuid());
    folders.push_back({path, true});
    // Machines may share a temporary folder too.
    folders.push_back({path + "-" + HostName(), true});
  }
  return folders;
}

// Whoever can write to the folder decides what code our GPU runs. In a parent that others share,
// that includes the owner of a link.
std::optional<Error> PrivateFolder::Open() const {
  std::error_code error;
  if (!is_temporary_) fs::create_directories(fs::path(path_).parent_path(), error);
  if (error) return Cannot("make", path_, error.value());
  if (mkdir(path_.c_str(), 0700) == 0) {
    // The umask may have taken the owner's rights.
    chmod(path_.c_str(), 0700);
  } else if (errno != EEXIST) {
    return Cannot("make", path_, errno);
  }
  struct stat status{};
  if ((is_temporary_ ? lstat : stat)(path_.c_str(), &status) < 0) {
    return Cannot("make", path_, errno);
  }
  if (status.st_uid != geteuid() || !S_ISDIR(status.st_mode)) {
    return Unfit(path_, "is not a folder of this user's");
  }
  if (std::optional<Error> unmarked = Mark(path_)) return unmarked;
  if ((status.st_mode & 077) != 0 && chmod(path_.c_str(), 0700) < 0) {
    return Cannot("keep other users out of", path_, errno);
  }
  return std::nullopt;
}

Result<Fd> PrivateFolder::TryLock() const {
  const std::string path = path_ + "/lock";
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) return Cannot("write to", path_, errno);
  fchmod(file.get(), 0600);
  const struct flock wanted = LockOfThisMachine();
  if (fcntl(file.get(), F_OFD_SETLK, &wanted) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) return Cannot("lock", path, errno);
  if (IsHolderThisMachine(file).value_or(true)) return Fd();
  return Unfit(path_, "is in use on another machine");
}

bool PrivateFolder::IsLockedByThisMachine() const {
  const Fd file(open((path_ + "/lock").c_str(), O_RDWR | O_CLOEXEC));
  return IsHolderThisMachine(file).value_or(false);
}

std::optional<Error> PrivateFolder::Furnish() const {
  std::error_code error;
  const std::string who = fs::read_symlink(path_ + kMarker, error);
  if (error) return Cannot("read", path_ + kMarker, error.value());
  if (who != OnlyThisMachine() && (who != kAnyMachine || !LocksReachAllUsers(path_))) {
    return Unfit(path_, "belongs to another machine, which a lock here may not keep out");
  }
  const fs::space_info space = fs::space(path_, error);
  if (space.capacity > 0 && space.available < kLeastFreeBytes) {
    return Cannot("write to", path_, ENOSPC);
  }
  // Only a write shows a quota. This process's limit on files need not be the daemon's.
  const std::string probe = path_ + "/" + std::string(kTemporaryPrefix) + "0";
  if (const int failure = ReplaceFile(probe, std::string(kProbeBytes, 'x'));
      failure != 0 && failure != EFBIG) {
    return Cannot("write to", path_, failure);
  }
  unlink(probe.c_str());
  const std::string temporary = path_ + "/tmp";
  if (mkdir(temporary.c_str(), 0700) < 0 && errno != EEXIST)
    return Cannot("make", temporary, errno);
  chmod(temporary.c_str(), 0700);
  return std::nullopt;
}

}  // namespace ptxd::client
