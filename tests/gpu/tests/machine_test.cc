#include <gmock/gmock.h>

#include <atomic>
#include <cfenv>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "tests/gpu/tests/client.h"

namespace ptxd::test_gpu {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Words = std::vector<uint32_t>;

template <typename T = uint32_t, typename Function>
std::vector<T> Table(uint32_t size, Function function) {
  std::vector<T> table(size);
  for (uint32_t i = 0; i < size; ++i) table[i] = function(i);
  return table;
}

uint32_t Scrambled(uint32_t i) { return i * 0x9e3779b9; }

class Machine : public GpuTest {
 protected:
  Machine() : GpuTest("machine") {}

  template <typename... Arguments>
  void ExpectStop(Error error, const std::string& why, const std::string& kernel,
                  const Config& config, Arguments... arguments) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(Run(kernel, config, arguments...), error) << kernel;
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                ContainsRegex("kernel '" + kernel + "' on " + GetParam() + ": .*" + why +
                              ".*, at 0x[0-9a-f]+ '.*' in wave [0-9]+ of block"));
  }
};

TEST_P(Machine, NumbersThreadsInThreeDimensions) {
  const Buffer<uint32_t> out(14 * 15 * 6);
  EXPECT_OK(Run("ids", {{2, 3, 2}, {7, 5, 3}}, out.get(), uint8_t{3}));
  EXPECT_EQ(out.Read(), Table(14 * 15 * 6, [](uint32_t i) {
              return i % 14 + i / 14 % 15 * 100 + i / 210 * 10000 + 3;
            }));
}

TEST_P(Machine, SharesMemoryAcrossBarriers) {
  Words expected = Table(3 * 200, Scrambled);
  const Buffer<uint32_t> data(expected);
  EXPECT_OK(Run("prefix_sums", {{3, 1, 1}, {200, 1, 1}, 800}, data.get()));
  for (auto at = expected.begin(); at != expected.end(); at += 200)
    std::partial_sum(at, at + 200, at);
  EXPECT_EQ(data.Read(), expected);
}

TEST_P(Machine, MovesEveryWidthInEverySpace) {
  const Buffer<uint32_t> data(Table(70, Scrambled));
  const Buffer<uint64_t> spare(70);
  EXPECT_OK(Run("widths", Blocks(1, 70), data.get(), spare.get()));
  EXPECT_EQ(data.Read(), Table(70, [](uint32_t i) {
              const uint32_t x = Scrambled(i);
              const auto extended = [](int32_t value) { return value - (value < 0); };
              return 4 * (extended(static_cast<int8_t>(x)) + (x >> 16 & 255) +
                          extended(static_cast<int16_t>(x >> 16)) + (x & 65535) + 3 * x);
            }));
}

TEST_P(Machine, IndexesRegisters) {
  const Buffer<uint32_t> data(Table(16 * 40, Scrambled));
  EXPECT_OK(Run("indexed_registers", Blocks(1, 40), data.get(), 11, 3));
  EXPECT_EQ(data.Read(), Table(16 * 40, [](uint32_t i) {
              return i % 16 == 11 ? 2 * (Scrambled(i - 8) + 1) : Scrambled(i) + 1;
            }));
}

TEST_P(Machine, CallsThroughRelocatedPointersOnALimitedStack) {
  const Buffer<uint32_t> data(Words{10, 3, 7, 12, 1});
  EXPECT_OK(hipDeviceSetLimit(0, 64));
  ExpectStop(Error::kIllegalAddress, "bytes of scratch", "calls", Blocks(1, 5), data.get());
  EXPECT_OK(hipDeviceSetLimit(0, 1024));
  EXPECT_OK(Run("calls", Blocks(1, 5), data.get()));
  EXPECT_EQ(data.Read(), (Words{55, 9, 13, 144, 1}));
}

TEST_P(Machine, HasAtomicsAndVariables) {
  const Buffer<uint32_t> words(4);
  const Buffer<uint64_t> wide(1);
  const Buffer<float> real(1);
  EXPECT_OK(Run("atomics", Blocks(3, 71), words.get(), wide.get(), real.get()));
  uint32_t squares = 0;
  for (uint32_t i = 0; i < 213; ++i) squares ^= i * i;
  EXPECT_EQ(words.Read(), (Words{99, squares, 213 % 10, 3 * (70 * 71 / 2 + 2 * 71)}));
  EXPECT_EQ(wide.Read()[0], -(uint64_t{212 * 213 / 2} << 30));
  EXPECT_EQ(real.Read()[0], 106.5);
  void* address = nullptr;
  size_t size = 0;
  uint32_t counter = 0;
  EXPECT_OK(hipModuleGetGlobal(&address, &size, module_, "counter"));
  ASSERT_EQ(size, sizeof counter);
  EXPECT_OK(hipMemcpyAsync(&counter, address, size, 0, nullptr));
  EXPECT_EQ(counter, 40 + 213);
}

TEST_P(Machine, MovesBetweenLanes) {
  const uint32_t size = WaveSize();
  const Buffer<uint32_t> out(10 * size);
  EXPECT_OK(Run("lanes", Blocks(1, size), out.get()));
  const Words got = out.Read();
  for (uint32_t lane = 0; lane < size; ++lane) {
    const uint32_t row = lane & ~15, column = lane & 15;
    const uint32_t shifted_left = column < 14 ? 102 + lane : 0;
    const uint32_t broadcast = row & 16 ? 99 + row : 7;
    const Words expected = {100 + lane * 5 % size,
                            100 + (lane - 3) % size,
                            100 + (lane ^ 9),
                            100 + (lane ^ 3),
                            column >= 3 ? 97 + lane : 7,
                            row == 0 && (lane & 4) ? shifted_left : 7,
                            200 + row + (column - 5) % 16 + lane,
                            117,
                            IsCdna() ? broadcast : 100 + (lane ^ 31),
                            lane % 3 == 2 ? 102U + 0b100100100 : 0};
    EXPECT_EQ(Words(&got[10 * lane], &got[10 * lane] + 10), expected) << "lane " << lane;
  }
}

TEST_P(Machine, FollowsTheFloatMode) {
  const std::vector<double> in = {0.1, 0.3, -0.1, 0.7, 1, 0x1p-80, 0x1p-100, 0x1p-40, 0x1p-1060, 0};
  const Buffer<double> inputs(in), outputs(in.size());
  constexpr int kHostModes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  for (uint32_t mode = 0; mode < 16; ++mode) {
    std::vector<double> expected;
    for (size_t i = 0; i < in.size(); i += 2) {
      const volatile double a = in[i], b = in[i + 1];
      const volatile float narrow_a = a, narrow_b = b;
      std::fesetround(kHostModes[mode % 4]);
      const volatile float product = narrow_a * narrow_b;
      std::fesetround(kHostModes[mode / 4]);
      const volatile double sum = a + b;
      std::fesetround(FE_TONEAREST);
      expected.insert(expected.end(), {product, sum});
    }
    EXPECT_OK(Run("float_mode", Blocks(1, 5), inputs.get(), outputs.get(), 0xf0 | mode));
    EXPECT_EQ(outputs.Read(), expected) << "mode " << mode;
  }
  EXPECT_OK(Run("float_mode", Blocks(1, 5), inputs.get(), outputs.get(), 0xc0));
  EXPECT_EQ(outputs.Read()[6], 0);
  EXPECT_EQ(outputs.Read()[9], 0x1p-1060);
  EXPECT_OK(Run("float_mode", Blocks(1, 5), inputs.get(), outputs.get(), 0x30));
  EXPECT_EQ(outputs.Read()[6], 0x1p-140);
  EXPECT_EQ(outputs.Read()[9], 0);
}

TEST_P(Machine, MultipliesMatrices) {
  if (GetParam() == "gfx1030") GTEST_SKIP() << "it has no matrix instructions";
  const auto a = Table<_Float16>(256, [](uint32_t i) { return Scrambled(i) % 19 - 9.0F; });
  const auto b = Table<_Float16>(256, [](uint32_t i) { return Scrambled(i + 7) % 23 / 4.0F; });
  const Buffer<_Float16> left(a), right(b);
  const Buffer<float> sums(Table<float>(256, std::identity()));
  EXPECT_OK(Run("multiply", Blocks(1, WaveSize()), left.get(), right.get(), sums.get()));
  EXPECT_EQ(sums.Read(), Table<float>(256, [&](uint32_t i) {
              float sum = i;
              for (int k = 0; k < 16; ++k)
                sum += float{a[i / 16 * 16 + k]} * float{b[k * 16 + i % 16]};
              return -sum;
            }));

  const Buffer<_Float16> denormals(std::vector<_Float16>(256, 0x1p-20)),
      ones(std::vector<_Float16>(256, 1));
  const Buffer<float> tiny(256);
  EXPECT_OK(Run("multiply", Blocks(1, WaveSize()), denormals.get(), ones.get(), tiny.get()));
  EXPECT_EQ(tiny.Read()[0], GetParam() == "gfx90a" ? 0 : -0x1p-16);
}

TEST_P(Machine, LetsWavesAndBlocksWaitForLaterOnes) {
  const Buffer<uint32_t> turn(1), order(15);
  EXPECT_OK(Run("take_turns", Blocks(5, 192), turn.get(), order.get()));
  EXPECT_EQ(order.Read(), Table(15, [](uint32_t i) { return 14 - i; }));
}

TEST_P(Machine, SynchronizesACooperativeGrid) {
  const Buffer<uint32_t> data(Table(7 * 80, Scrambled));
  EXPECT_OK(Run("rotate_grid", {{7, 1, 1}, {80, 1, 1}, 0, true}, data.get()));
  EXPECT_EQ(data.Read(), Table(560, [](uint32_t i) { return Scrambled((i + 240) % 560); }));
  EXPECT_EQ(Run("rotate_grid", {{17, 1, 1}, {1024, 1, 1}, 0, true}, data.get()),
            Error::kCooperativeLaunchTooLarge);
}

TEST_P(Machine, Prints) {
  testing::internal::CaptureStdout();
  EXPECT_OK(Run("print", Blocks(1, 2)));
  const std::string rest = "% of a format that is longer than one packet can hold:   2.5 end\n";
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "-1" + rest + "0" + rest);
}

TEST_P(Machine, AllocatesOnTheDevice) {
  for (const uint32_t words : {2, 100, 5000}) {
    const Buffer<uint32_t> out(2 * 70);
    EXPECT_OK(Run("allocate", Blocks(2, 70), out.get(), words));
    EXPECT_EQ(out.Read(), Table(140, [](uint32_t i) { return i + 5; }));
  }
}

TEST_P(Machine, CountsInstructionsForEachWave) {
  const uint64_t before = ptxd_test_gpu_instructions();
  EXPECT_OK(Run("three_instructions", Blocks(5, 128)));
  EXPECT_EQ(ptxd_test_gpu_instructions() - before, 3 * 5 * 128 / WaveSize());
}

TEST_P(Machine, StartsWithGarbage) {
  const Buffer<uint32_t> out(3);
  EXPECT_OK(Run("garbage", {}, out.get()));
  EXPECT_THAT(out.Read(), testing::Each(testing::Gt(1U << 24)));
}

TEST_P(Machine, ALoadArrivesOnlyAtItsWait) {
  const Buffer<uint32_t> out(1);
  ExpectStop(Error::kIllegalInstruction, "wait", "early_read", {}, out.get());
}

TEST_P(Machine, TheScalarCacheSeesNoStore) {
  const Buffer<uint32_t> words(Words{5, 0});
  EXPECT_OK(Run("stale_read", {}, words.get()));
  EXPECT_EQ(words.Read(), (Words{6, 5}));
}

TEST_P(Machine, ASeedChoosesTheOrderOfWaves) {
  const auto order = [&](const char* seed) {
    setenv("PTXD_TEST_GPU_SEED", seed, 1);
    const Buffer<uint32_t> tickets(17);
    EXPECT_OK(Run("take_tickets", Blocks(1, 1024), tickets.get()));
    unsetenv("PTXD_TEST_GPU_SEED");
    return tickets.Read();
  };
  EXPECT_EQ(order("1"), order("1"));
  EXPECT_NE(order("1"), order("2"));
}

TEST_P(Machine, PcieDropsMostAtomics) {
  uint32_t on_host = 0;
  EXPECT_OK(hipHostRegister(&on_host, sizeof on_host, 0));
  EXPECT_OK(Run("set_bit", {}, &on_host));
  EXPECT_EQ(on_host, GetParam() == "gfx942" || GetParam() == "gfx950" || GetParam() == "gfx1201");
  EXPECT_OK(hipHostUnregister(&on_host));
}

TEST_P(Machine, ACallToTheHostNeedsPcieAtomics) {
  setenv("PTXD_TEST_GPU_NO_PCIE_ATOMICS", "1", 1);
  EXPECT_EQ(Run("print", {}), Error::kIllegalState);
  unsetenv("PTXD_TEST_GPU_NO_PCIE_ATOMICS");
}

TEST_P(Machine, StopsAtBadAccesses) {
  const Buffer<uint32_t> out(4);
  constexpr Error kError = Error::kIllegalAddress;
  EXPECT_OK(Run("poke", {}, out.get(), 3));
  ExpectStop(kError, "write of 4 bytes at 0x.* outside every allocation", "poke", {}, out.get(), 4);
  ExpectStop(kError, "outside every allocation", "poke", {}, out.get(), -1);
  ExpectStop(kError, "runs past", "poke", {}, reinterpret_cast<char*>(out.get()) + 1, 3);
  EXPECT_OK(Run("poke_shared", {}, 255));
  ExpectStop(kError, "1024 bytes of LDS", "poke_shared", {}, 256);
  ExpectStop(kError, "bytes of scratch", "poke_private", {}, 100);
  ExpectStop(kError, "there is no code", "jump", {}, out.get());

  const int peer = (ordinal_ + 1) % kTargetNames.size();
  EXPECT_OK(hipSetDevice(peer));
  const Buffer<uint32_t> foreign(1);
  EXPECT_OK(hipSetDevice(ordinal_));
  ExpectStop(kError, "memory of device", "poke", {}, foreign.get(), 0);
  EXPECT_OK(hipDeviceEnablePeerAccess(peer, 0));
  EXPECT_OK(Run("poke", {}, foreign.get(), 0));
  EXPECT_OK(hipDeviceDisablePeerAccess(peer));
  EXPECT_EQ(foreign.Read(), Words{1});
}

TEST_P(Machine, StopsAtBadInstructions) {
  ExpectStop(Error::kIllegalInstruction, "unknown instruction", "unknown", {});
  ExpectStop(Error::kIllegalInstruction, "unknown instruction", "undecodable", {});
  ExpectStop(Error::kIllegalInstruction, "beyond the kernel's allocation", "foreign_register", {});
  ExpectStop(Error::kLaunchFailure, "trapped", "trap", {});
}

TEST_P(Machine, StopsAtADeadlock) {
  const Buffer<uint32_t> flag(2);
  ExpectStop(Error::kLaunchTimeOut, "deadlock", "wait_for", Blocks(2, 128), flag.get());
}

TEST_P(Machine, RunsBesideTheHostAndOtherStreams) {
  Config waiting = Blocks(1, 128), writing;
  EXPECT_OK(hipStreamCreateWithPriority(&waiting.stream, 1, 0));
  EXPECT_OK(hipStreamCreateWithPriority(&writing.stream, 1, 0));
  const Buffer<uint32_t> flag(2);
  EXPECT_OK(Start("wait_for", waiting, flag.get()));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(hipStreamQuery(waiting.stream), Error::kNotReady);
  EXPECT_OK(Run("poke", writing, flag.get(), 0));
  EXPECT_EQ(flag.Read(), (Words{1, 2}));

  uint32_t on_host[2] = {};
  EXPECT_OK(hipHostRegister(on_host, sizeof on_host, 0));
  EXPECT_OK(Start("wait_for", waiting, &on_host[0]));
  std::atomic_ref<uint32_t>{on_host[0]}.store(1);
  EXPECT_OK(hipStreamSynchronize(waiting.stream));
  EXPECT_EQ(on_host[1], 2);
  EXPECT_OK(hipHostUnregister(on_host));
  EXPECT_OK(hipStreamDestroy(waiting.stream));
  EXPECT_OK(hipStreamDestroy(writing.stream));
}

TEST_P(Machine, RefusesWhatHipRefuses) {
  Properties properties;
  EXPECT_OK(hipGetDevicePropertiesR0600(&properties, ordinal_));
  EXPECT_EQ(properties.architecture, GetParam() + (IsCdna() ? ":sramecc+:xnack-" : ""));
  EXPECT_EQ(Run("trap", Blocks(1, 1025)), Error::kInvalidValue);
  EXPECT_EQ(Run("trap", Blocks(1U << 31, 2)), Error::kInvalidConfiguration);
  const uint32_t lds_size = (GetParam() == "gfx950" ? 160 : 64) << 10;
  EXPECT_EQ(Run("poke_shared", {.lds_size = lds_size - 1020}, 0), Error::kInvalidValue);
  EXPECT_EQ(Run("poke_shared", {}), Error::kInvalidValue);

  Module* module = nullptr;
  const std::string other = ReadCodeObject("machine", IsCdna() ? "gfx1100" : "gfx942");
  testing::internal::CaptureStderr();
  EXPECT_EQ(hipModuleLoadData(&module, other.data()), Error::kNoBinaryForGpu);
  EXPECT_EQ(hipModuleLoadData(&module, "text"), Error::kInvalidImage);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("not for " + GetParam()));
}

PTXD_ON_EVERY_TARGET(Machine);

}  // namespace
}  // namespace ptxd::test_gpu
