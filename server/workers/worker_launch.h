// Starts a worker's program with nothing of the daemon's but two descriptors.
#pragma once

#include <sys/types.h>

#include <string>

#include "server/workers/worker_process.h"

namespace ptxd::server {

// `folder` becomes its TMPDIR, `socket` its descriptor 3, and `output` its 1 and 2. It leads a
// process group, and dies with the calling thread. Gives its id, or -1 and errno.
pid_t LaunchWorker(const WorkerOptions& options, const std::string& folder, int socket, int output);

}  // namespace ptxd::server
