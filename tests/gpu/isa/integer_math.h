// What scalar and vector integer instructions share.
#pragma once

#include <bit>
#include <type_traits>

#include "tests/gpu/machine/bits.h"

namespace ptxd::test_gpu {

// Searches give -1 when they find nothing.
template <typename T>
i32 LeadingZeros(T x) {
  return x == 0 ? -1 : std::countl_zero(x);
}

template <typename T>
i32 TrailingZeros(T x) {
  return x == 0 ? -1 : std::countr_zero(x);
}

template <typename T>
i32 LeadingSignBits(T x) {
  return LeadingZeros<std::make_unsigned_t<T>>(x < 0 ? ~x : x);
}

// A signed field that runs off the top is filled with the sign of `x`.
template <typename T>
T ExtractField(T x, u32 offset, u32 width) {
  const T shifted = x >> offset % (8 * sizeof(T));
  if (width >= 8 * sizeof(T)) return shifted;
  return std::is_signed_v<T> ? SignExtend(shifted, width) : Field(shifted, 0, width);
}

}  // namespace ptxd::test_gpu
