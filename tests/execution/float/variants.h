// Cases that give LLVM something to fold or to fuse.
#pragma once

#include <vector>

#include "tests/execution/scalar.h"

namespace ptxd::execution {

// The spellings with seeded constants for one source or for all, and the basic operations with
// every constant that makes one an identity.
std::vector<ScalarCase> CasesWithConstants(unsigned seed);

// Pairs of instructions, of which the second reads the first's result.
std::vector<ScalarCase> CasesInSequence();

}  // namespace ptxd::execution
