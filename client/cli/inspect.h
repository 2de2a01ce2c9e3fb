// Whether a program can run on the shims, judged from its files without running it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ptxd::client {

struct Inspection {
  // Why it will fail, and why part of it may. Each says what to do.
  std::vector<std::string> problems;
  std::vector<std::string> warnings;
  // The shims that it needs and whose place its DT_RPATH gives to another library.
  std::vector<std::string> outranked;
};

// Covers the program and the libraries that the loader would give it in this environment, and not
// those that it opens later. A script, or a file that cannot be read, has no problems.
Inspection Inspect(const std::string& program, const std::string& shim_folder, uint32_t capability);

}  // namespace ptxd::client
