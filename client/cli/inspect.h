// Whether a program can run on the shims, judged from its files without running it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ptxd::client {

// Why none of the program's own kernels can run, and what to do. Its libraries do not count, since
// it may never call them. A script, or a file that cannot be read, has no obstacle.
std::optional<std::string> FindObstacle(const std::string& program, uint32_t capability);

}  // namespace ptxd::client
