// The faster forms of a kernel give the same results.
#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <numeric>
#include <string>
#include <vector>

#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using FormsTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(FormsTest);

TEST_P(FormsTest, AKernelThatSpillsIsRightInSmallAndLargeBlocks) {
  constexpr uint32_t kWords = 200;
  std::string body;
  for (uint32_t i = 0; i < kWords; ++i)
    body += std::format("ld.volatile.global.u32 %r{}, [%a+{}];\n", i, 4 * i);
  for (uint32_t i = 0; i < kWords; ++i)
    body += std::format("st.volatile.global.u32 [%a+{}], %r{};\n", 4 * i, kWords - 1 - i);
  const Module module(Header() + std::format(R"(.entry k(.param .u64 a) {{
  .reg .b32 %r<{}>, %t; .reg .b64 %a;
  ld.param.u64 %a, [a]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, {}, %a; {} }})",
                                             kWords, 4 * kWords, body));
  for (const unsigned threads : {256U, 257U}) {
    std::vector<uint32_t> words(size_t{threads} * kWords);
    std::iota(words.begin(), words.end(), 0);
    const Buffer buffer(words);
    ASSERT_TRUE(module.Launch("k", {.block = {threads}}, {buffer}));
    for (auto row = words.begin(); row != words.end(); row += kWords)
      std::reverse(row, row + kWords);
    EXPECT_EQ(buffer.Read(), words) << threads;
  }
}

// The odd threads leave the allocation that the parameter points to.
TEST_P(FormsTest, AtomicsThatStrayFromDeviceMemoryStillWork) {
  const Module module(Header() + R"(.entry k(.param .u32 mask, .param .u64 a, .param .u64 stride) {
  .reg .b32 %t, %m; .reg .b64 %a, %w, %s;
  ld.param.u64 %a, [a]; ld.param.u64 %s, [stride]; ld.param.u32 %m, [mask];
  mov.u32 %t, %tid.x; and.b32 %m, %m, %t; cvt.u64.u32 %w, %m; mad.lo.u64 %a, %w, %s, %a;
  red.global.add.f32 [%a], 1.0; red.max.u32 [%a+4], %t;
})");
  uint64_t address = 0;
  ASSERT_EQ(Cuda().MemAllocManaged(&address, 8, 1), 0);
  auto* host = reinterpret_cast<uint32_t*>(address);
  host[0] = host[1] = 0;
  const Buffer device(std::vector<uint32_t>(2));
  for (const uint32_t mask : {0U, 1U}) {
    ASSERT_TRUE(module.Launch("k", {.block = {64}}, {mask, device, address - device.address()}));
  }
  EXPECT_EQ(device.Read(), (std::vector<uint32_t>{0x42c00000, 63}));
  EXPECT_EQ(std::vector(host, host + 2), (std::vector<uint32_t>{0x42000000, 63}));
  EXPECT_EQ(Cuda().MemFree(address), 0);
}

}  // namespace
}  // namespace ptxd::execution
