// PTXD_TEST_SEEDS sets how many kernels there are, and PTXD_TEST_FIRST_SEED where they start.
#include <gtest/gtest.h>

#include <format>
#include <string>
#include <vector>

#include "tests/execution/harness.h"
#include "tests/execution/threads/program.h"

namespace ptxd::execution::threads {
namespace {

// The seeds are dealt out to the targets and wave modes in turn.
void Check(uint64_t seed) {
  const std::vector<Configuration> configurations = EveryWaveMode();
  const Configuration& configuration = configurations[seed % configurations.size()];
  SCOPED_TRACE(testing::Message() << "seed " << seed << " on " << configuration);
  Select(configuration);
  setenv("PTXD_TEST_GPU_SEED", std::to_string(seed).c_str(), 1);
  const Program program = MakeProgram(seed);
  Model model{.memory = std::vector<uint32_t>(program.words)};
  for (uint32_t t = 0; t < program.threads; ++t) model.threads.push_back({.t = t, .value = t});
  const Buffer memory(model.memory);
  ASSERT_TRUE(model.Run(program.steps));
  ASSERT_TRUE(Module(program.ptx).Launch("k", {.block = {program.threads}}, {memory}));
  model.memory.resize(kLocks);
  EXPECT_EQ(ReadMemory<uint32_t>(memory.address(), kLocks), model.memory);
}

TEST(RandomThreadsTest, AgreeWithThreadsThatRunByThemselves) {
  const uint64_t first = std::stoull(Setting("PTXD_TEST_FIRST_SEED", "0"));
  const uint64_t count = std::stoull(Setting("PTXD_TEST_SEEDS", "240"));
  for (uint64_t seed = first; seed < first + count && !HasFatalFailure(); ++seed) Check(seed);
}

// In these LLVM sinks a shuffle past a wait, or would hoist a cast out of an `else`.
TEST(RandomThreadsTest, SurviveWhatLlvmMoves) {
  for (const uint64_t seed : {2501, 3637, 4486}) Check(seed);
}

}  // namespace
}  // namespace ptxd::execution::threads
