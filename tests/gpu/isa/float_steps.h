// Steps from which compilers build division and trigonometric range reduction.
#pragma once

#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {

// Scales `value`, which is one of the other two, to keep Newton's iteration clear of overflow and
// denormals. The carry says that the quotient was scaled too. T is float or double.
template <typename T>
WithCarry<T> DivideScale(T value, T denominator, T numerator);

// a * b + c, with the quotient's scaling undone before it is rounded.
template <typename T>
T DivideFma(T a, T b, T c, bool scaled);

// Puts in the sign and the special cases. T may also be Half.
template <typename T>
T DivideFixup(T quotient, T denominator, T numerator);

// 53 bits of 2/pi, from where they matter for `x`.
double TwoOverPiSegment(double x, u32 segment);

}  // namespace ptxd::test_gpu
