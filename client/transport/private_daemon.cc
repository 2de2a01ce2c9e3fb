#include "client/transport/private_daemon.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/common/spawn.h"
#include "client/transport/unix_socket.h"

namespace ptxd::client {
namespace {

constexpr int kIdleSeconds = 300;
// Covers an earlier daemon that is still draining, and the recovery of a large store.
constexpr std::chrono::seconds kStartLimit(60);
constexpr std::chrono::milliseconds kPollInterval(5);
// Less than this, and a store may not even open.
constexpr uint64_t kLeastFreeBytes = 1 << 20;

bool Listens(const std::string& folder) { return UnixSocket(folder + "/ptxd.sock").error() == 0; }

// Whoever can write to the folder decides what code our GPU runs. In a parent that others share,
// that includes the owner of a link.
std::optional<Error> MakePrivateFolder(const std::string& folder, bool parent_is_shared) {
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::path(folder).parent_path(), error);
  struct stat status{};
  if (error || (mkdir(folder.c_str(), 0700) < 0 && errno != EEXIST) ||
      (parent_is_shared ? lstat : stat)(folder.c_str(), &status) < 0) {
    return SystemError(ErrorKind::kUnavailable, "cannot make", folder,
                       error ? error.value() : errno);
  }
  if (status.st_uid != geteuid() || !S_ISDIR(status.st_mode)) {
    return Error{ErrorKind::kUnavailable, Printable(folder) + " is not a folder of this user's"};
  }
  if ((status.st_mode & 077) != 0 && chmod(folder.c_str(), 0700) < 0) {
    return SystemError(ErrorKind::kUnavailable, "cannot keep other users out of", folder, errno);
  }
  if (Listens(folder)) return std::nullopt;
  const bool full = std::filesystem::space(folder, error).available < kLeastFreeBytes;
  if (!full && faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) == 0) return std::nullopt;
  return SystemError(ErrorKind::kUnavailable, "cannot write to", folder, full ? ENOSPC : errno);
}

Result<std::string> ChooseFolder(const std::string& cache_dir) {
  std::optional<Error> reason = Error{ErrorKind::kUnavailable, "HOME is not set"};
  if (!cache_dir.empty()) reason = MakePrivateFolder(cache_dir + "/daemon", false);
  if (!reason) return cache_dir + "/daemon";
  const char* temp = secure_getenv("TMPDIR");
  const std::string spare = std::string(temp != nullptr && temp[0] == '/' ? temp : "/tmp") +
                            "/ptxd-" + std::to_string(geteuid());
  if (const std::optional<Error> error = MakePrivateFolder(spare, true)) {
    return Error{ErrorKind::kUnavailable, "no folder for the private daemon: " + reason->message +
                                              "; " + error->message + ". Set PTXD_CACHE_DIR"};
  }
  static Warning warning;
  warning.Print(reason->message + ", so the private daemon uses " + Printable(spare));
  return spare;
}

Error StartFailure(const std::string& folder, const std::string& what) {
  std::string last;
  std::ifstream log(folder + "/log");
  for (std::string line; std::getline(log, line);) {
    if (!line.empty()) last = line;
  }
  return {ErrorKind::kUnavailable,
          Printable("the private daemon " + what + (last.empty() ? "" : ": " + last) + " (see " +
                    folder + "/log)")};
}

}  // namespace

Result<std::string> ReachPrivateDaemon(const std::string& program, const std::string& cache_dir) {
  const Result<std::string> chosen = ChooseFolder(cache_dir);
  if (!chosen.ok()) return chosen.error();
  const std::string& folder = *chosen;
  const std::string lock_path = folder + "/lock";
  const auto deadline = std::chrono::steady_clock::now() + kStartLimit;
  bool started = false;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(kPollInterval)) {
    if (Listens(folder)) return folder + "/ptxd.sock";

    const Fd lock(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) < 0) {
      if (errno == EWOULDBLOCK) continue;
      return SystemError(ErrorKind::kUnavailable, "cannot lock", lock_path, errno);
    }
    if (started) return StartFailure(folder, "exited as it started");
    // A socket's path holds 107 bytes, and the folder's may be longer.
    const Command command{
        .arguments = {program, "--listen", "unix:/proc/self/cwd/ptxd.sock", "--data-dir",
                      folder + "/data", "--worker-nice", "0", "--idle-exit",
                      std::to_string(kIdleSeconds), "--log-level", "warning", "--log-format",
                      "text", "--allow-restore", "--no-environment"},
        .directory = folder,
        .output = folder + "/log",
        .descriptor = lock.get()};
    if (std::optional<Error> error = SpawnDetached(command)) return *error;
    started = true;
  }
  return StartFailure(folder,
                      "did not listen within " + std::to_string(kStartLimit.count()) + " s");
}

}  // namespace ptxd::client
