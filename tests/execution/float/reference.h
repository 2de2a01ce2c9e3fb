// What the PTX ISA says of each float instruction, in plain C++.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "tests/execution/scalar.h"

namespace ptxd::execution {

inline constexpr std::array<std::string_view, 4> kFloatSections = {
    "Floating-point arithmetic", "Approximate functions", "Floating-point comparison",
    "Floating-point conversion"};

// Every spelling in those sections of the table.
std::vector<std::string> FloatSpellings();

// One instruction with such a spelling, as "fma.rz.ftz.f32". Its `reference` maps the bits of the
// sources to those of the results. It gives the canonical NaN for every NaN and, for an approximate
// instruction, the nearest result. Its `tolerates` accepts what else the ISA allows.
// `third_source` asks for the three-input form of min or max.
ScalarCase FloatCase(const std::string& spelling, bool third_source = false);

// The cases of all FloatSpellings(): set and setp, which are most of them, and the rest.
std::vector<ScalarCase> ComparisonCases();
std::vector<ScalarCase> ComputationCases();

}  // namespace ptxd::execution
