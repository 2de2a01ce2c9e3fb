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

namespace ptxd::client {
namespace {

constexpr int kIdleSeconds = 300;
// Covers an earlier daemon that is still draining, and the recovery of a large store.
constexpr std::chrono::seconds kStartLimit(60);
constexpr std::chrono::milliseconds kPollInterval(5);

std::string Folder(const std::string& cache_dir) { return cache_dir + "/daemon"; }

// Whoever can write to the folder decides what code our GPU runs.
std::optional<Error> MakePrivateFolder(const std::string& cache_dir) {
  const std::string folder = Folder(cache_dir);
  std::error_code error;
  std::filesystem::create_directories(cache_dir, error);
  struct stat status{};
  if (error || (mkdir(folder.c_str(), 0700) < 0 && errno != EEXIST) ||
      stat(folder.c_str(), &status) < 0) {
    return SystemError(ErrorKind::kUnavailable, "cannot make the private daemon's folder", folder,
                       error ? error.value() : errno);
  }
  if (status.st_uid != geteuid()) {
    return Error{ErrorKind::kUnavailable,
                 Printable(folder) + " belongs to another user: set PTXD_CACHE_DIR to your own"};
  }
  if ((status.st_mode & 077) != 0 && chmod(folder.c_str(), 0700) < 0) {
    return SystemError(ErrorKind::kUnavailable, "cannot keep other users out of", folder, errno);
  }
  return std::nullopt;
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

std::string PrivateSocketPath(const std::string& cache_dir) {
  return Folder(cache_dir) + "/ptxd.sock";
}

Result<UnixSocket> ReachPrivateDaemon(const std::string& program, const std::string& cache_dir) {
  if (std::optional<Error> error = MakePrivateFolder(cache_dir)) return *error;
  const std::string folder = Folder(cache_dir);
  const std::string lock_path = folder + "/lock";
  const auto deadline = std::chrono::steady_clock::now() + kStartLimit;
  bool started = false;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(kPollInterval)) {
    if (UnixSocket socket(PrivateSocketPath(cache_dir)); socket.error() == 0) return socket;

    const Fd lock(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) < 0) {
      if (errno == EWOULDBLOCK) continue;
      return SystemError(ErrorKind::kUnavailable, "cannot lock", lock_path, errno);
    }
    if (started) return StartFailure(folder, "exited as it started");
    // A socket's path holds 107 bytes, and the folder's may be longer.
    const Command command{
        .arguments = {program, "--listen", "unix:/proc/self/cwd/ptxd.sock", "--data-dir",
                      folder + "/data", "--idle-exit", std::to_string(kIdleSeconds)},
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
