// The daemon's life: it puts the parts together, serves, and drains.
#pragma once

#include <absl/status/status.h>

#include "server/options.h"

namespace ptxd::server {

// Before any thread starts.
void BlockStopSignals();

// An error says why it could not start.
absl::Status RunDaemon(Options options);

}  // namespace ptxd::server
