// Rules of AMD's hardware that ordinary code would break.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <string>
#include <vector>

#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using HardwareTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(HardwareTest);

TEST_P(HardwareTest, EveryAtomicWorksOnHostMemory) {
  const std::vector<std::pair<std::string, uint32_t>> operations = {
      {"add.u32 %r, [%a], 3", 100 + 3 * 70},
      {"max.s32 %r, [%a], %u", 169},
      {"min.u32 %r, [%a], %t", 0},
      {"or.b32 %r, [%a], %t", 127},
      {"and.b32 %r, [%a], 6", 4},
      {"xor.b32 %r, [%a], %t", 101},
      {"inc.u32 %r, [%a], 119", 50},
      {"dec.u32 %r, [%a], 200", 30},
      {"exch.b32 %r, [%a], 9", 9},
      {"max.u64 %w, [%a], 500", 500},
      {"add.f32 %r, [%a], 1.0", 0x428c0000}};
  uint64_t address = 0;
  ASSERT_EQ(Cuda().MemAllocManaged(&address, 8 * operations.size(), 1), 0);
  auto* words = reinterpret_cast<uint64_t*>(address);
  for (const char* scope : {"cta", "gpu", "sys.global"}) {
    std::string body;
    for (const auto& [text, result] : operations)
      body += std::format("atom.{}.{}; add.u64 %a, %a, 8;\n", scope, text);
    std::fill_n(words, operations.size(), 100);
    ASSERT_TRUE(Module(Header() + R"(.entry k(.param .u64 a) {
  .reg .b32 %r, %t, %u; .reg .b64 %a, %w;
  ld.param.u64 %a, [a]; mov.u32 %t, %tid.x; add.u32 %u, %t, 100;)" +
                       body + "}")
                    .Launch("k", {.block = {70}}, {address}));
    for (size_t i = 0; i < operations.size(); ++i) {
      EXPECT_EQ(words[i], operations[i].second) << scope << " " << operations[i].first;
    }
  }
  EXPECT_EQ(Cuda().MemFree(address), 0);
}

// The reader has seen the line before it is written. Each way of waiting leaves no store of its own
// before the last load.
TEST_P(HardwareTest, ALoadAfterAnAcquireSeesWhatWasReleased) {
  for (const std::string wait :
       {"W: ld.volatile.shared.u32 %f, [flag]; setp.eq.u32 %p, %f, 0; @%p bra W; membar.gl;",
        "W: atom.acquire.cta.shared.add.u32 %f, [flag], 0; setp.eq.u32 %p, %f, 0; @%p bra W;",
        "bar.sync 0;"}) {
    const Module module(Header() + R"(.entry k(.param .u64 a) {
  .shared .u32 flag; .reg .b32 %f, %t, %x, %y; .reg .b64 %a; .reg .pred %p;
  ld.param.u64 %a, [a]; mov.u32 %t, %tid.x; ld.global.u32 %x, [%a]; st.shared.u32 [flag], %x; bar.sync 0;
  setp.lt.u32 %p, %t, 64; @%p bra READ;
  st.global.u32 [%a+4], 7; membar.gl; st.volatile.shared.u32 [flag], 1; ret;
READ:)" + wait + "ld.global.u32 %y, [%a+4]; st.global.u32 [%a+8], %y; }");
    const Buffer words(std::vector<uint32_t>(3));
    ASSERT_TRUE(module.Launch("k", {.block = {128}}, {words}));
    EXPECT_EQ(words.Read()[2], 7) << wait;
  }
}

TEST_P(HardwareTest, AStackThatDoesNotFitTraps) {
  if (OnNvidia()) GTEST_SKIP() << "it gives another error";
  const std::string text = Header() + R"(
.func (.reg .b32 %sum) down(.reg .b32 %n) {
  .local .u32 frame[16]; .reg .b32 %m; .reg .pred %p;
  mov.u32 %sum, 0; setp.eq.u32 %p, %n, 0; @%p ret;
  st.volatile.local.u32 [frame], %n; sub.u32 %m, %n, 1; call (%sum), down, (%m);
  ld.volatile.local.u32 %m, [frame]; add.u32 %sum, %sum, %m;
}
.entry k(.param .u64 out, .param .u32 depth) {
  .reg .b32 %n; .reg .b64 %a;
  ld.param.u32 %n, [depth]; call (%n), down, (%n); ld.param.u64 %a, [out]; st.global.u32 [%a], %n;
})";
  const Buffer out(std::vector<uint32_t>(1));
  const Module module(text);
  ASSERT_TRUE(module.Launch("k", {.block = {40}}, {out, 10U}));
  EXPECT_EQ(out.Read()[0], 55);
  ExpectFault([&] { return module.TryLaunch("k", {.block = {40}}, {out, 100000U}); },
              testing::HasSubstr("trapped"));
}

TEST_P(HardwareTest, AFrameThatCannotFitIsRefused) {
  const Outcome outcome = Module(Header() + R"(.entry k(.param .u32 i) {
  .local .u32 frame[130000]; .reg .b32 %i; .reg .b64 %a;
  ld.param.u32 %i, [i]; mov.u64 %a, frame; mad.wide.u32 %a, %i, 4, %a; st.volatile.local.u32 [%a], %i;
})")
                              .TryLaunch("k", {}, {129999U});
  if (!OnNvidia())
    EXPECT_THAT(outcome.message, testing::AnyOf(testing::HasSubstr("local memory"),
                                                testing::HasSubstr("OUT_OF_RESOURCES")));
}

TEST_P(HardwareTest, AnAssertionNeedsNoPcieAtomics) {
  const Module module(Header() + R"(
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.entry k(.param .u32 fails) {
  .reg .b32 %f; .reg .pred %p; ld.param.u32 %f, [fails]; setp.eq.u32 %p, %f, 0; @%p ret;
  call __assertfail, (0, 0, 12, 0, 1);
})");
  setenv("PTXD_TEST_GPU_NO_PCIE_ATOMICS", "1", 1);
  EXPECT_TRUE(module.Launch("k", {}, {0U}));
  ExpectFault([&] { return module.TryLaunch("k", {.block = {100}}, {1U}); },
              testing::HasSubstr("CUDA_ERROR_ASSERT"));
  unsetenv("PTXD_TEST_GPU_NO_PCIE_ATOMICS");
}

TEST_P(HardwareTest, NorDoesACallThroughAPointer) {
  const Module module(Header() + R"(
.func (.reg .b32 r) twice(.reg .b32 x) { add.u32 r, x, x; }
.func (.reg .b32 r) square(.reg .b32 x) { mul.lo.u32 r, x, x; }
.global .u64 table[2] = {twice, square};
.entry k(.param .u64 out) {
  .reg .b32 %t, %r; .reg .b64 %a, %f;
  mov.u32 %t, %tid.x; mov.u64 %a, table; mad.wide.u32 %a, %t, 8, %a; ld.global.u64 %f, [%a];
  shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);
  call (%r), %f, (5), shape;
  ld.param.u64 %a, [out]; mad.wide.u32 %a, %t, 4, %a; st.u32 [%a], %r;
})");
  const Buffer out(std::vector<uint32_t>(2));
  setenv("PTXD_TEST_GPU_NO_PCIE_ATOMICS", "1", 1);
  EXPECT_TRUE(module.Launch("k", {.block = {2}}, {out}));
  unsetenv("PTXD_TEST_GPU_NO_PCIE_ATOMICS");
  EXPECT_THAT(out.Read(), testing::ElementsAre(10, 25));
}

}  // namespace
}  // namespace ptxd::execution
