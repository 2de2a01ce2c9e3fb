// Kernels in which each thread reads and writes a list of words of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/execution/harness.h"

namespace ptxd::execution {

// An empty word matches any value.
using Words = std::vector<std::optional<uint32_t>>;

// A scrambled number.
constexpr uint32_t Value(uint32_t thread) { return (thread + 1) * 0x9e3779b1; }

struct Thread {
  uint32_t block;
  // Within the block, which has `count` threads.
  uint32_t t;
  uint32_t count;

  uint32_t lane() const { return t % 32; }
  uint32_t warp() const { return t / 32; }
  // The number of a lane of the same warp.
  uint32_t At(uint32_t other_lane) const { return t - lane() + other_lane; }
  // The lanes of the warp that hold a thread whose number passes the test.
  uint32_t Lanes(const std::function<bool(uint32_t)>& test) const;
};

using PerThread = std::function<Words(const Thread&)>;

struct Source {
  // It finds %t, %n (the count), %lane, %warp and %v = Value(%t) set, and may use %r<32>, %d<8> and
  // %p<16>. %slot is the address of word %t in the shared array `slots`. `get R;` reads the
  // thread's next input, and `put X;` writes its next result.
  std::string body;
  bool has_rows = false;
  std::string declarations = {};
  std::string directives = {};
  std::string header = Header();
};

std::string Text(const Source& source);

class WarpTest : public ExecutionTest {
 protected:
  // Launches the kernel in each shape, and compares the results of every thread.
  static void Expect(const Source& source, const std::vector<Shape>& shapes,
                     const PerThread& expected, const PerThread& input = nullptr);

  static bool HasWavesOf64();
  static bool IsForced(const std::string& mode) { return GetParam().wave_mode == mode; }
  // The largest block of a kernel with no bounds.
  static unsigned MostThreads() { return IsForced("sparse") ? 512 : 1024; }
};

inline Shape Block(unsigned x, unsigned y = 1, unsigned z = 1) { return {.block = {x, y, z}}; }

}  // namespace ptxd::execution
