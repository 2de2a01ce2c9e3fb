// The two ways of showing the daemon's state.
#pragma once

#include <string>

#include "server/engine/snapshot.h"

namespace ptxd::server {

// In Prometheus's text format.
std::string RenderMetrics(const Snapshot& snapshot);
// HTML with no script.
std::string RenderStatusPage(const Snapshot& snapshot);

}  // namespace ptxd::server
