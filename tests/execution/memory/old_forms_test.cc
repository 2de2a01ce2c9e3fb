// What ptxas takes from old compilers, and from Clang with short pointers.
#include <gmock/gmock.h>

#include <cstdint>
#include <format>
#include <string>
#include <vector>

#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using Words = std::vector<uint32_t>;

using OldFormsTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(OldFormsTest);

TEST_P(OldFormsTest, OnlySm1xFlushesDenormals) {
  const auto run = [](const std::string& header) {
    const Module module(header + R"(
      .entry k(.param .u64 io) {
        .reg .u64 p; .reg .f32 a, b; .reg .f64 d; .reg .b32 r, high; .reg .pred q;
        ld.param.u64 p, [io]; ld.global.f32 a, [p];
        add.f32 b, a, a; st.global.f32 [p], b;
        mad.f32 b, a, 0f4B000000, 0f00000000; st.global.f32 [p+4], b;
        neg.f32 b, a; st.global.f32 [p+8], b;
        setp.gt.f32 q, a, 0f00000000; selp.b32 r, 1, 0, q; st.global.b32 [p+12], r;
        cvt.rpi.s32.f32 r, a; st.global.b32 [p+16], r;
        cvt.f64.f32 d, a; mov.b64 {r, high}, d; st.global.b32 [p+20], high;
        mov.f32 b, a; st.global.f32 [p+24], b;
      })");
    const Buffer data(Words(7, 0x100));
    module.Launch("k", {}, {data});
    return data.Read();
  };
  EXPECT_EQ(run(".version 1.4 .target sm_13"), (Words{0, 0, 0x80000000, 0, 0, 0x37200000, 0x100}));
  EXPECT_EQ(run(".version 2.3 .target sm_13"), (Words{0, 0, 0x80000000, 0, 0, 0, 0x100}));
  EXPECT_EQ(run(".version 2.3 .target sm_20"),
            (Words{0x200, 0x04800000, 0x80000100, 1, 1, 0x37200000, 0x100}));
}

TEST_P(OldFormsTest, Isa13HasDefaultsAndParametersInTheBody) {
  std::string body;
  int offset = 0;
  for (const char* line :
       {"div.f32 b, a, 8.0;", "rcp.f32 b, a;", "sqrt.f32 b, a;", "rsqrt.f32 b, a;", "lg2.f32 b, a;",
        "ex2.f32 b, a;", "sin.f32 b, a;", "cos.f32 b, a;",
        "cvt.f64.f32 d, a; mad.f64 d, d, d, 9.0; sqrt.f64 d, d; div.f64 d, d, 2.0; "
        "rsqrt.f64 d, d; cvt.rn.f32.f64 b, d;"}) {
    body += std::format("{} st.global.f32 [p+{}], b;\n", line, 4 * offset++);
  }
  const Module module(R"(.version 1.3 .target sm_13
    .entry k {
      .reg .u64 p; .reg .f32 a, b; .reg .f64 d;
      .param .f32 x; .param .u64 out;
      ld.param.u64 p, [out]; ld.param.f32 a, [x];)" +
                      body + "}");
  const Buffer data{std::vector<float>(9)};
  module.Launch("k", {}, {4.0F, data});
  const std::vector<float> expected = {0.5, 0.25, 2, 0.5, 2, 16, -0.7568025, -0.6536436, 0.6324555};
  EXPECT_THAT(data.Read(), testing::Pointwise(FloatNear(1e-5), expected));
}

TEST_P(OldFormsTest, FunctionsShareWhatIsDeclaredOutsideThem) {
  const Module module(R"(.version 2.0 .target sm_20
    .reg .u32 r<2>; .reg .pred odd; .reg .v2 .u64 pair; .local .u32 spill[2];
    .func (.reg .u32 result) inner { add.u32 result, r0, r1; mov.u64 pair.y, 1000; not.pred odd, odd; }
    .func outer { ld.local.u32 r1, [spill+4]; call (r0), inner; }
    .entry k(.param .u64 out) {
      .reg .u64 p; .reg .u32 t, v;
      mov.u32 t, %tid.x; st.local.u32 [spill+4], t;
      mov.u32 r0, 10; mov.u64 pair.y, 0; and.b32 v, t, 1; setp.ne.u32 odd, v, 0;
      @odd call outer;
      @odd mov.u32 r0, 0;
      cvt.u32.u64 v, pair.y; add.u32 v, v, r0;
      ld.param.u64 pair.x, [out]; mad.wide.u32 pair.x, t, 4, pair.x; mov.u64 p, pair.x;
      st.global.u32 [p], v;
    })");
  const Buffer data(Words(4));
  module.Launch("k", {.block = {4}}, {data});
  EXPECT_THAT(data.Read(), ElementsAre(10, 1011, 10, 1013));
}

TEST_P(OldFormsTest, ConstantsAndParametersHaveShortAddresses) {
  const Module module(Header() + R"(
    .const .u32 first[2] = {1, 2};
    .global .b8 between[100000];
    .const .u32 second[2] = {3, 4};
    .func (.reg .u32 v) read(.reg .u32 at) { ld.const.u32 v, [at+4]; }
    .entry k(.param .u64 out, .param .align 4 .b8 s[8]) {
      .reg .u64 p, q; .reg .u32 a, v<4>;
      ld.param.u64 p, [out];
      mov.u32 a, second; call (v0), read, (a);
      cvt.u64.u32 q, a; cvta.const.u64 q, q; ld.u32 v1, [q];
      mov.u32 a, s; ld.param.u32 v2, [a+4];
      cvt.u64.u32 q, a; cvta.param.u64 q, q; ld.u32 v3, [q];
      st.global.v4.u32 [p], {v0, v1, v2, v3};
    }
    .entry give(.param .u64 out) {
      .reg .u64 p; .reg .u32 a;
      ld.param.u64 p, [out]; mov.u32 a, first; st.global.u32 [p], a;
    }
    .entry take(.param .u64 io) {
      .reg .u64 p; .reg .u32 a;
      ld.param.u64 p, [io]; ld.global.u32 a, [p]; call (a), read, (a); st.global.u32 [p], a;
    })");
  const Buffer data(Words(4));
  module.Launch("k", {}, {data, uint64_t{6} << 32 | 5});
  EXPECT_THAT(data.Read(), ElementsAre(4, 3, 6, 5));
  module.Launch("give", {}, {data});
  module.Launch("take", {}, {data});
  EXPECT_EQ(data.Read()[0], 2);
}

TEST_P(OldFormsTest, ConstantBanksAreOne) {
  const Module module(R"(.version 2.1 .target sm_20
    .const[0] .u32 table[2] = {7, 8};
    .entry k(.param .u64 out) {
      .reg .u64 p; .reg .u32 v;
      ld.param.u64 p, [out]; ld.const[0].u32 v, [table+4]; st.global.u32 [p], v;
    })");
  const Buffer data(Words(1));
  module.Launch("k", {}, {data});
  EXPECT_THAT(data.Read(), ElementsAre(8));
}

}  // namespace
}  // namespace ptxd::execution
