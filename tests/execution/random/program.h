// A seeded random kernel, with its input and the output that the model of machine.h gives.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/execution/harness.h"

namespace ptxd::execution::random {

// The kernel is `random(.u64 state, .u64 scratch)`.
struct Program {
  std::string ptx;
  Shape shape;
  // `state`: for each block, each thread's registers and hash, and then the block's tally.
  std::vector<uint64_t> before;
  std::vector<uint64_t> after;
  // `scratch` must be this many bytes of zeros.
  size_t scratch_bytes = 0;

  // Says what a word of `state` is.
  std::string Describe(size_t word) const;
};

Program MakeProgram(uint64_t seed);

}  // namespace ptxd::execution::random
