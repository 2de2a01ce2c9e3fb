// Blocks with more shared memory than LDS holds.
#include <gmock/gmock.h>

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using OverflowTest = ExecutionTest;
PTXD_IN_EVERY_WAVE_MODE(OverflowTest);
using Words = std::vector<uint32_t>;

constexpr unsigned kLdsBytes = 64 << 10;
constexpr unsigned kMostBytes = 99 << 10;
constexpr unsigned kThreads = 64;
constexpr unsigned kRegionBytes = 32 * kThreads;

// Each thread copies 32 bytes of `in` to a region at `offset` in dynamic shared memory, runs the
// body, and writes those bytes and its %r0 to %r3 to `out`. %s and %g are the shared and generic
// addresses of the bytes of the thread opposite, and %region is that of the region.
std::string Kernel(const std::string& declarations, const std::string& body) {
  return Header() + ".extern .shared .align 16 .b8 pool[];\n" + declarations + R"(
.visible .entry k(.param .u64 in, .param .u64 out, .param .u32 offset) {
  .reg .b32 %t, %own, %s, %region, %r<8>, %w<4>;
  .reg .b64 %in, %out, %g, %d<4>;
  .reg .pred %p;
  mov.u32 %t, %tid.x;
  ld.param.u64 %in, [in]; mad.wide.u32 %in, %t, 32, %in;
  ld.param.u64 %out, [out]; mad.wide.u32 %out, %t, 48, %out;
  mov.u32 %region, pool; ld.param.u32 %s, [offset]; add.u32 %region, %region, %s;
  mad.lo.u32 %own, %t, 32, %region;
  sub.u32 %r0, 63, %t; mad.lo.u32 %s, %r0, 32, %s;
  cvta.shared.u64 %g, pool; cvt.u64.u32 %d0, %s; add.u64 %g, %g, %d0;
  mad.lo.u32 %s, %r0, 32, %region;
  ld.v4.u32 {%w0, %w1, %w2, %w3}, [%in]; st.shared.v4.u32 [%own], {%w0, %w1, %w2, %w3};
  ld.v4.u32 {%w0, %w1, %w2, %w3}, [%in+16]; st.shared.v4.u32 [%own+16], {%w0, %w1, %w2, %w3};
  mov.u32 %r0, 0; mov.u32 %r1, 0; mov.u32 %r2, 0; mov.u32 %r3, 0;
  bar.sync 0;
)" + body +
         R"(
  bar.sync 0;
  ld.shared.v4.u32 {%w0, %w1, %w2, %w3}, [%own]; st.v4.u32 [%out], {%w0, %w1, %w2, %w3};
  ld.shared.v4.u32 {%w0, %w1, %w2, %w3}, [%own+16]; st.v4.u32 [%out+16], {%w0, %w1, %w2, %w3};
  st.v4.u32 [%out+32], {%r0, %r1, %r2, %r3};
  ret;
})";
}

// Other tests say what each instruction gives in LDS. It must give the same across the end of LDS,
// and past it.
void ExpectTheSameEverywhere(const std::string& body, const std::string& declarations = "") {
  const Module module(Kernel(declarations, body));
  Words data(kRegionBytes / 4), untouched;
  std::iota(data.begin(), data.end(), 0x3c003c00);
  for (auto own = data.begin(); own != data.end(); own += 8) {
    untouched.insert(untouched.end(), own, own + 8);
    untouched.resize(untouched.size() + 4);
  }
  const Buffer in(data);
  const auto run = [&](uint32_t offset) {
    const Buffer out{Words(untouched.size())};
    module.Launch("k", {.block = {kThreads}, .dynamic_shared = offset + kRegionBytes},
                  {in, out, offset});
    return out.Read();
  };
  const Words in_lds = run(0);
  EXPECT_NE(in_lds, untouched);
  EXPECT_EQ(run(kLdsBytes - kRegionBytes / 2 - 128), in_lds);
  EXPECT_EQ(run(kMostBytes - kRegionBytes), in_lds);
}

TEST_P(OverflowTest, LoadsStoresAndAtomics) {
  ExpectTheSameEverywhere(R"(
  ld.shared.u8 %r0, [%s+1]; ld.volatile.u16 %r1, [%g+2];
  st.u8 [%g+4], %t; st.relaxed.cta.shared.u32 [%s+8], %r1;
  atom.shared.add.f32 %r2, [%s+12], 0f3F800000; atom.cas.b32 %r3, [%g+16], 0x3c003c0c, %t;
  red.shared.max.u64 [%s+24], 0x3c003d0000000000; red.add.noftz.f16x2 [%g+20], %r2;
  red.add.f32 [%g], 0f40000000; red.shared.inc.u32 [%s+4], 0xffffffff;)");
}

TEST_P(OverflowTest, GenericAddressesStayShared) {
  ExpectTheSameEverywhere(R"(
  isspacep.shared %p, %g; selp.u32 %r0, 7, 9, %p;
  isspacep.global %p, %g; selp.u32 %r1, 7, 9, %p;
  cvta.to.shared.u64 %d0, %g; ld.shared.u32 %r2, [%d0+4];
  cvt.u32.u64 %r3, %d0; sub.u32 %r3, %r3, %region;)");
}

TEST_P(OverflowTest, CopiesAndMatrices) {
  ExpectTheSameEverywhere(R"(
  cp.async.cg.shared.global [%s+16], [%in], 16; cp.async.wait_all; bar.sync 0;
  ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r0, %r1}, [%s+16];
  ldmatrix.sync.aligned.m8n8.x2.b16 {%r2, %r3}, [%g]; bar.sync 0;
  stmatrix.sync.aligned.m8n8.x4.shared.b16 [%s], {%r3, %r2, %r1, %r0}; bar.sync 0;
  wmma.load.c.sync.aligned.row.m16n16k16.shared.f16 {%r4, %r5, %r6, %r7}, [%region+768], 32;
  xor.b32 %r0, %r0, %r4; xor.b32 %r1, %r1, %r5; xor.b32 %r2, %r2, %r6; xor.b32 %r3, %r3, %r7;)");
}

TEST_P(OverflowTest, MemoryBarriers) {
  ExpectTheSameEverywhere(R"(
  mbarrier.init.shared.b64 [%s], 3; mbarrier.arrive.noComplete.shared.b64 %d0, [%s], 1;
  mbarrier.pending_count.b64 %r0, %d0; mbarrier.arrive.b64 %d0, [%g], 2;
  mbarrier.test_wait.shared.b64 %p, [%s], %d0; selp.u32 %r1, 7, 9, %p;
  mbarrier.inval.shared.b64 [%s]; st.shared.u64 [%s], 0;)");
}

TEST_P(OverflowTest, CallsThroughPointers) {
  ExpectTheSameEverywhere(R"(
  and.b32 %r0, %t, 1; mov.u64 %d0, table; mad.wide.u32 %d0, %r0, 8, %d0; ld.global.u64 %d0, [%d0];
  mov.u64 %d1, mark; setp.eq.u64 %p, %d0, %d1; selp.u32 %r1, 7, 9, %p;
  shape: .callprototype _ (.reg .b64 _);
  call %d0, (%g), shape;)",
                          R"(
.func mark(.reg .b64 %at) { st.u32 [%at], 77; ret; }
.func bump(.reg .b64 %at) { red.add.u32 [%at+4], 5; ret; }
.global .u64 table[2] = {mark, bump};)");
}

// There are more blocks than slots, and half of each block ends early.
TEST_P(OverflowTest, EachBlockHasItsOwn) {
  const Module module(Header() + R"(
.extern .shared .align 4 .b8 pool[];
.visible .entry k(.param .u8 unused, .param .u64 out, .param .u32 bytes) {
  .shared .align 4 .b8 fixed[1000];
  .reg .b32 %t, %b, %a, %r<3>;
  .reg .b64 %out;
  .reg .pred %p;
  mov.u32 %t, %tid.x; setp.ge.u32 %p, %t, 40; @%p ret;
  mov.u32 %b, %ctaid.x; st.shared.u32 [fixed+996], %b;
  ld.param.u32 %r0, [bytes]; mov.u32 %a, pool; add.u32 %a, %a, %r0;
  mad.lo.u32 %r0, %t, -4, %a; mad.lo.u32 %r1, %b, 100, %t; st.shared.u32 [%r0+-4], %r1;
  setp.lt.u32 %p, %t, 7; bar.red.popc.u32 %r2, 0, %p;
  setp.ne.u32 %p, %t, 0; @%p ret;
  ld.shared.u32 %r0, [%a+-160]; ld.shared.u32 %r1, [fixed+996]; mov.u32 %a, %dynamic_smem_size;
  ld.param.u64 %out, [out]; mad.wide.u32 %out, %b, 16, %out;
  st.v4.u32 [%out], {%r0, %r1, %r2, %a};
  ret;
})");
  constexpr int kStaticSharedBytes = 1;
  EXPECT_EQ(module.Attribute("k", kStaticSharedBytes), 1000);
  constexpr unsigned kBlocks = 50;
  // The first fits, but for the counter that bar.red needs.
  for (const uint32_t bytes : {kLdsBytes - 1000, kMostBytes - 1000}) {
    const Buffer out(Words(4 * kBlocks));
    module.Launch("k", {.grid = {kBlocks}, .block = {80}, .dynamic_shared = bytes},
                  {uint8_t{0}, out, bytes});
    Words expected;
    for (uint32_t block = 0; block < kBlocks; ++block) {
      expected.insert(expected.end(), {100 * block + 39, block, 7, bytes});
    }
    EXPECT_EQ(out.Read(), expected);
  }
}

}  // namespace
}  // namespace ptxd::execution
