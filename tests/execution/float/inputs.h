#pragma once

#include <cstdint>
#include <vector>

#include "tests/execution/scalar.h"

namespace ptxd::execution {

// Zeros, denormals, the neighbours of one, the largest numbers, infinities and NaNs, of both signs.
// Of one lane of a type whose lanes have 16 bits or more.
std::vector<uint64_t> FloatEdges(ptx::Type type);

// Edge values in all pairs, then seeded random ones that favour ties, cancellation, and results
// near the limits of every format. An InputMaker.
std::vector<Tuple> FloatInputs(const std::vector<ptx::Type>& sources);
// Fewer, for instructions that do not round.
std::vector<Tuple> ComparisonInputs(const std::vector<ptx::Type>& sources);

}  // namespace ptxd::execution
