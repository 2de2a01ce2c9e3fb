// For benchmarks of what one of our calls adds to the ROCm call behind it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <limits>

namespace ptxd::test {

inline void Check(int result) {
  if (result == 0) return;
  std::fprintf(stderr, "a call failed with %d\n", result);
  std::exit(1);
}

// The best of several rounds.
template <typename Call>
double Nanoseconds(Call call) {
  constexpr int kRounds = 15, kCalls = 50000;
  double best = std::numeric_limits<double>::max();
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) Check(call());
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::min(best, time.count() / kCalls);
  }
  return best;
}

}  // namespace ptxd::test
