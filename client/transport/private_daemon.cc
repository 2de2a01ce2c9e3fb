#include "client/transport/private_daemon.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "client/common/allowance.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/common/spawn.h"
#include "client/common/text.h"
#include "client/transport/private_folder.h"
#include "client/transport/unix_socket.h"

namespace ptxd::client {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kIdleSeconds = 300;
// A call that is cut short is made again, to the next daemon.
constexpr int kDrainSeconds = 5;
// Covers the recovery of a large store.
constexpr std::chrono::seconds kStartLimit(60);
// For the daemon of another client to listen, or to end.
constexpr std::chrono::seconds kWaitLimit(20);
constexpr std::chrono::milliseconds kPollInterval(5);
// In which the client that has ended a daemon starts the next.
constexpr std::chrono::milliseconds kRightOfWay(100);
// The first may have lost its folder, or been replaced, before it was seen.
constexpr int kStarts = 2;
// The daemon knows its folder by this name. A socket's path holds only 107 bytes, and once the
// folder is removed, this leads nowhere and not to the next daemon's files.
constexpr std::string_view kOwnFolder = "/proc/self/cwd";

Error StartFailure(const std::string& folder, const std::string& what) {
  std::string last;
  std::ifstream log(folder + "/log");
  for (std::string line; std::getline(log, line);) {
    if (!line.empty()) last = ": " + absl::StrReplaceAll(line, {{kOwnFolder, folder}});
  }
  return {ErrorKind::kUnavailable,
          Printable("the private daemon " + what + last + " (see " + folder + "/log)")};
}

std::optional<Error> Start(const std::string& program, const std::string& folder, const Fd& lock) {
  const std::string own(kOwnFolder);
  // Not the client's, which may end with its job. LLVM takes a % in this path for a random digit.
  const std::string temporary = folder.find('%') == folder.npos ? folder + "/tmp" : "/tmp";
  return SpawnDetached(
      {.arguments = {program, "--listen", "unix:" + own + "/ptxd.sock", "--data-dir", own + "/data",
                     "--worker-nice", "0", "--idle-exit", std::to_string(kIdleSeconds),
                     "--drain-timeout", std::to_string(kDrainSeconds), "--log-level", "warning",
                     "--log-format", "text", "--allow-restore", "--no-environment"},
       .environment = {"TMPDIR=" + temporary},
       .inherits_environment = false,
       .makes_private_files = true,
       .directory = folder,
       .output = folder + "/log",
       .descriptor = lock.get()});
}

struct Outcome {
  Result<std::string> socket;
  // Whether the error is the folder's, so that another may do.
  bool folder_is_unfit = false;
};

Outcome ReachIn(const PrivateFolder& folder, const std::string& program) {
  const std::string path = folder.path() + "/ptxd.sock";
  const Clock::time_point begun = Clock::now();
  int starts = 0;
  pid_t replaced = 0;
  bool has_waited = false;
  for (; Clock::now() - begun < (starts > 0 ? kStartLimit : kWaitLimit);
       std::this_thread::sleep_for(kPollInterval)) {
    if (std::optional<Error> error = folder.Open()) return {*error, true};
    if (const UnixSocket socket(path); socket.error() == 0) {
      const pid_t daemon = socket.listener();
      if (replaced != 0 && daemon == replaced) continue;
      // Hard limits and niceness cannot be undone, so only a new daemon can be rid of them.
      if (starts > 0 || replaced != 0 || daemon == 0 || !CouldOutdo(daemon) ||
          !folder.IsLockedByThisMachine() || kill(daemon, SIGTERM) < 0) {
        return {path};
      }
      replaced = daemon;
      continue;
    }

    Result<Fd> lock = folder.TryLock();
    if (!lock.ok()) return {lock.error(), true};
    if (!*lock) {
      has_waited = true;
    } else if (std::exchange(has_waited, false) && starts == 0 && replaced == 0) {
      *lock = Fd();
      std::this_thread::sleep_for(kRightOfWay);
    } else if (starts++ == kStarts) {
      return {StartFailure(folder.path(), "exited as it started")};
    } else if (std::optional<Error> error = folder.Furnish()) {
      return {*error, true};
    } else if ((error = Start(program, folder.path(), *lock))) {
      return {*error};
    }
  }
  const std::chrono::seconds limit = starts > 0 ? kStartLimit : kWaitLimit;
  return {
      StartFailure(folder.path(), "did not listen within " + std::to_string(limit.count()) + " s"),
      starts == 0};
}

}  // namespace

Result<std::string> ReachPrivateDaemon(const std::string& program, const std::string& cache_dir) {
  std::vector<std::string> reasons;
  if (cache_dir.empty()) reasons.emplace_back("HOME is not set");
  for (const PrivateFolder& folder : PrivateFolder::Candidates(cache_dir)) {
    const Outcome outcome = ReachIn(folder, program);
    if (outcome.folder_is_unfit) {
      reasons.push_back(outcome.socket.error().message);
      continue;
    }
    if (folder.is_temporary()) {
      static Warning warning;
      warning.Print(Join(reasons, "; ") + ", so the private daemon uses " +
                    Printable(folder.path()));
    }
    return outcome.socket;
  }
  return Error{ErrorKind::kUnavailable,
               "no folder for the private daemon: " + Join(reasons, "; ") + ". Set PTXD_CACHE_DIR"};
}

}  // namespace ptxd::client
