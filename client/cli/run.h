// ptxctl run: starts a program on the shims.
#pragma once

#include <string>
#include <vector>

#include "client/common/settings.h"

namespace ptxd::client {

struct RunOptions {
  // The program and its arguments.
  std::vector<std::string> command;
  // Start it even if it is expected to fail.
  bool force = false;
};

// Replaces this process. Returns an exit status only if it does not start the program.
int RunProgram(const std::string& root, const Settings& settings, const RunOptions& options);

}  // namespace ptxd::client
