// The folder of a private daemon, which only its owner can enter.
//
// It holds `ptxd.sock`, the daemon's `data`, `log` and `tmp`, and `lock`, which the daemon holds
// from before it starts until it has exited. The link `ptxd-machines` marks the folder as ours, and
// says who may start a daemon in it: any machine whose locks reach the others, or one by name.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/common/posix.h"
#include "client/common/result.h"

namespace ptxd::client {

// An error means that another folder must do.
class PrivateFolder {
 public:
  // The best first: CACHE_DIR/daemon, then ptxd-UID and ptxd-UID-HOST in $TMPDIR and in /tmp.
  static std::vector<PrivateFolder> Candidates(const std::string& cache_dir);

  const std::string& path() const { return path_; }
  bool is_temporary() const { return is_temporary_; }

  // Comes first. Makes the folder if need be, and changes nothing in one that is not ours.
  std::optional<Error> Open() const;
  // Empty if a process of this machine has the lock. It lasts while a copy of the Fd does.
  Result<Fd> TryLock() const;
  bool IsLockedByThisMachine() const;
  // Readies it for a daemon. The caller has the lock.
  std::optional<Error> Furnish() const;

 private:
  PrivateFolder(std::string path, bool is_temporary)
      : path_(std::move(path)), is_temporary_(is_temporary) {}

  std::string path_;
  bool is_temporary_;
};

}  // namespace ptxd::client
