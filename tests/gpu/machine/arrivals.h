// A load's result arrives only when the wave waits for it.
#pragma once

#include <array>

#include "tests/gpu/machine/bits.h"

namespace ptxd::test_gpu {

// Vector memory and LDS each answer in order. Scalar memory does not.
enum Counter { kVectorCounter, kLdsCounter, kScalarCounter, kCounters };

struct Arrivals {
  // Vector and accumulation registers, and then the scalar ones.
  static constexpr int kFirstScalar = 512;

  // Of the operations that a counter has counted.
  std::array<u32, kCounters> issued = {};
  std::array<u32, kCounters> completed = {};
  // Which of those writes each register.
  std::array<std::array<u32, kFirstScalar + 160>, kCounters> writers = {};
};

}  // namespace ptxd::test_gpu
