#pragma once

#include "tests/execution/float/instruction.h"
#include "tests/execution/scalar.h"

namespace ptxd::execution {

// A .approx or .full instruction, less its text. It tolerates results within the ISA's error
// bounds, but none other than the ISA's for a source that is zero, infinite or a NaN.
ScalarCase ApproximateCase(const FloatInstruction& in);

}  // namespace ptxd::execution
