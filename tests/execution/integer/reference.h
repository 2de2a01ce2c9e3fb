// Integer and video instructions as scalar cases, with their meaning in plain C++.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include "tests/execution/integer/spelling.h"
#include "tests/execution/scalar.h"

namespace ptxd::execution::integer {

inline constexpr std::array<std::string_view, 6> kIntegerSections = {
    "Integer arithmetic", "Extended-precision arithmetic",    "Bits and bit fields",
    "Logic and shifts",   "Integer comparison and selection", "Integer conversion"};
inline constexpr std::array<std::string_view, 2> kVideoSections = {"Scalar video instructions",
                                                                   "SIMD video instructions"};

// Each case has a result for all inputs. `random` draws what the spelling leaves open: truth
// tables, selectors and signs. A case with a carry flag sets it from its last source, and gives it
// as its last result.
ScalarCase IntegerCase(const Row& row, std::mt19937_64& random);
ScalarCase VideoCase(const Row& row, std::mt19937_64& random);

uint64_t Lop3(uint64_t a, uint64_t b, uint64_t c, uint8_t table);

// An edge value, a small number, a word of edge bytes, or any bits.
uint64_t DrawValue(ptx::Type type, std::mt19937_64& random);
// An InputMaker: all pairs of edge values in the first two sources, then seeded draws.
std::vector<Tuple> Inputs(const std::vector<ptx::Type>& sources);

// The case with a drawn constant in place of a source.
ScalarCase WithDrawnImmediate(const ScalarCase& scalar, size_t source, std::mt19937_64& random);

}  // namespace ptxd::execution::integer
