// Random kernels with divergent branches, loops, calls, locks, waits, barriers and collectives.
//
// A plan lists where threads meet, in one order for all, so the kernel is valid and has one result.
// The code then makes threads follow the plan by different ways.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/execution/threads/model.h"

namespace ptxd::execution::threads {

struct Program {
  // Its kernel `k` takes the buffer.
  std::string ptx;
  std::vector<Step> steps;
  uint32_t threads = 0;
  uint32_t words = 0;
};

Program MakeProgram(uint64_t seed);

}  // namespace ptxd::execution::threads
