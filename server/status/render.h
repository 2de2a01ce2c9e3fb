// The two ways of showing the daemon's state.
#pragma once

#include <string>

#include "server/engine/snapshot.h"

namespace ptxd::server {

// In Prometheus's text format.
std::string RenderMetrics(const Snapshot& snapshot);
// HTML with no script. The failures name clients and their kernels.
std::string RenderStatusPage(const Snapshot& snapshot, bool shows_failures);

}  // namespace ptxd::server
