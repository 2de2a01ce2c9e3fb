// The daemon that all of one user's clients share when no server is named.
//
// It lives in CACHE_DIR/daemon/, which only its owner can enter: `ptxd.sock`, its `data`, its
// `log`, and `lock`, which it holds from before it starts until it has exited.
#pragma once

#include <string>

#include "client/common/result.h"
#include "client/transport/unix_socket.h"

namespace ptxd::client {

std::string PrivateSocketPath(const std::string& cache_dir);

// Starts `program` unless the daemon runs already, and waits until it listens. Any number of
// processes may call this at once.
Result<UnixSocket> ReachPrivateDaemon(const std::string& program, const std::string& cache_dir);

}  // namespace ptxd::client
