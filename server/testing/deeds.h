// What the fake worker can attempt, to show the sandbox from the inside.
#pragma once

#include <string>

namespace ptxd::test {

// Gives "done", what the deed found, or the text of its errno. `on` is a path, a loopback port, a
// process id or an amount, as the deed needs.
std::string Try(const std::string& deed, const std::string& on);

}  // namespace ptxd::test
