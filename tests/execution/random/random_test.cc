// Random kernels must give what the model gives, on every target and in every wave mode.
// PTXD_TEST_SEEDS sets how many there are, and PTXD_TEST_FIRST_SEED where they start.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <format>
#include <string>
#include <vector>

#include "tests/execution/harness.h"
#include "tests/execution/random/program.h"

namespace ptxd::execution::random {
namespace {

constexpr int kMaxThreadsPerBlock = 0;

using RandomTest = ExecutionTest;
PTXD_IN_EVERY_WAVE_MODE(RandomTest);

TEST_P(RandomTest, AgreesWithTheModel) {
  const uint64_t first = std::stoull(Setting("PTXD_TEST_FIRST_SEED", "0"));
  const uint64_t count = std::stoull(Setting("PTXD_TEST_SEEDS", "24"));
  for (uint64_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(std::format("seed {}", seed));
    const Program program = MakeProgram(seed);
    const Buffer state(program.before);
    const Buffer scratch(std::vector<uint8_t>(program.scratch_bytes));
    const Module module(program.ptx);
    ASSERT_TRUE(module.Launch("random", program.shape, {state, scratch}));
    if (GetParam().wave_mode != "auto") {
      EXPECT_EQ(module.Attribute("random", kMaxThreadsPerBlock),
                GetParam().wave_mode == "sparse" ? 512 : 1024);
    }
    const std::vector<uint64_t> actual = state.Read();
    const auto [got, expected] = std::ranges::mismatch(actual, program.after);
    if (got != actual.end()) {
      ADD_FAILURE() << std::format("{} is {:#x}, not {:#x}", program.Describe(got - actual.begin()),
                                   *got, *expected);
    }
  }
}

}  // namespace
}  // namespace ptxd::execution::random
