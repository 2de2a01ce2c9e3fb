// The daemon that all of one user's clients share when no server is named.
//
// It lives in CACHE_DIR/daemon/, or in $TMPDIR/ptxd-UID/ if that cannot be written. Only its owner
// can enter the folder: `ptxd.sock`, its `data`, its `log`, and `lock`, which it holds from before
// it starts until it has exited.
#pragma once

#include <string>

#include "client/common/result.h"

namespace ptxd::client {

// Starts `program` unless the daemon runs already, waits until it listens, and gives the socket's
// path. Any number of processes may call this at once.
Result<std::string> ReachPrivateDaemon(const std::string& program, const std::string& cache_dir);

}  // namespace ptxd::client
