// The daemon that all of one user's clients share when no server is named.
//
// It lives in the first fit folder of those that private_folder.h lists, and takes nothing from the
// client that starts it but the limits that cannot be raised.
#pragma once

#include <string>

#include "client/common/result.h"

namespace ptxd::client {

// Starts `program` unless the daemon runs already, waits until it listens, and gives the socket's
// path. Replaces a daemon that is more limited than a new one would be. Any number of processes may
// call this at once.
Result<std::string> ReachPrivateDaemon(const std::string& program, const std::string& cache_dir);

}  // namespace ptxd::client
