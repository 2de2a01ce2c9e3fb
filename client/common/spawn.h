// Starts programs without the calling process noticing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/common/result.h"

namespace ptxd::client {

inline constexpr int kPassedDescriptor = 3;

struct Command {
  // The first is the program's absolute path.
  std::vector<std::string> arguments;
  // NAME=VALUE, in place of the caller's.
  std::vector<std::string> environment;
  // If false, it has only those.
  bool inherits_environment = true;
  // In place of the caller's umask.
  bool makes_private_files = false;
  std::string directory = "/";
  // Replaced by the program's standard output and error.
  std::string output = "/dev/null";
  // Becomes its kPassedDescriptor.
  int descriptor = -1;
};

// The program is not the caller's child: no SIGCHLD comes, `wait` never sees it, and nothing has to
// reap it. It has a session of its own, default signal handling, none of the caller's descriptors,
// and none of the variables that steer the dynamic loader. It is rid of the caller's affinity,
// priority and soft limits as far as the kernel allows. No memory is copied, and no fork handler
// runs.
std::optional<Error> SpawnDetached(const Command& command);

}  // namespace ptxd::client
