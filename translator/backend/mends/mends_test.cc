// The mends for faults that depend on timing, which the test GPU cannot show. The others are in
// tests/execution/warp/mends_test.cc.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <regex>
#include <string>

#include "translator/backend/backend.h"
#include "translator/ptx/parse.h"

namespace ptxd::backend {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// The body finds %r0 to %r7 loaded, and they are stored after it.
std::string Assembly(const std::string& body, const char* target, int threads = 64) {
  const auto module = ptx::Parse(R"(.version 8.0
.target sm_80
.address_size 64
.entry k(.param .u64 p) .reqntid )" +
                                 std::to_string(threads) + R"( {
  .reg .b32 %r<16>; .reg .b64 %a, %d<2>; .reg .pred %p;
  ld.param.u64 %a, [p]; mov.u32 %r0, %tid.x; mad.wide.u32 %a, %r0, 64, %a;
  ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%a]; ld.global.v4.b32 {%r4, %r5, %r6, %r7}, [%a+16];
)" + body + R"(
  st.global.v4.b32 [%a], {%r0, %r1, %r2, %r3}; st.global.v4.b32 [%a+16], {%r4, %r5, %r6, %r7};
})");
  const ptx::Unit* const units[] = {&module->units.at(0)};
  return std::get<std::string>(DumpAssembly(units, {*FindTarget(target)}));
}

TEST(MendsTest, AReleaseWaitsForItsWriteBack) {
  const std::string code = Assembly(R"(bar.sync 0; setp.ne.u32 %p, %r1, 0; @%p bra SKIP;
    st.release.sys.global.u32 [%a+32], %r1; SKIP:)",
                                    "gfx942");
  EXPECT_THAT(code, ContainsRegex("buffer_wbl2[^\n]*\n\ts_waitcnt vmcnt\\(0\\)"));
}

TEST(MendsTest, ABarrierAtTheHeadOfALoopWaitsForTheStoresOfTheLastRound) {
  const std::string body = R"(.shared .align 4 .b8 tile[1024]; mov.u32 %r8, tile;
    mov.u32 %r9, %tid.x; mad.lo.u32 %r9, %r9, 4, %r8; xor.b32 %r10, %r9, 128;
    mov.u32 %r11, %nctaid.x; setp.eq.u32 %p, %r11, 1; @%p bra END;
    ROUND: bar.sync 0; ld.shared.u32 %r12, [%r10]; add.u32 %r12, %r12, 1;
    bar.sync 0; st.shared.u32 [%r9], %r12;
    sub.u32 %r11, %r11, 1; setp.ne.u32 %p, %r11, 0; @%p bra ROUND; END:)";
  for (const char* target : {"gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"}) {
    const std::string code = Assembly(body, target, 256);
    const size_t head = code.find("Loop Header");
    EXPECT_THAT(code.substr(head, code.find("s_barrier", head) - head),
                ContainsRegex("lgkmcnt\\(0\\)|dscnt 0x0"))
        << target;
  }
}

TEST(MendsTest, TheHalvesOfAPairReadRegistersOfBothParities) {
  std::string body;
  for (int i = 0; i < 64; ++i) {
    body += std::format("{}.rn.f32 %r{}, %r{}, %r{};", i % 3 == 0 ? "mul" : "add", i % 8,
                        (i + 1 + i / 8) % 8, (3 * i + 2) % 8);
  }
  const std::string code = Assembly(body, "gfx1100");
  const std::regex pair(R"(v_dual_\w+ v\d+, v(\d+), v(\d+) :: \w+ v\d+, v(\d+), v(\d+))");
  int pairs = 0;
  for (std::sregex_iterator it(code.begin(), code.end(), pair), end; it != end; ++it, ++pairs) {
    for (const int source : {1, 2})
      EXPECT_NE(std::stoi((*it)[source]) % 2, std::stoi((*it)[source + 2]) % 2) << it->str();
  }
  EXPECT_GT(pairs, 0);
}

TEST(MendsTest, NoLowProductTakesAHighHalfOnGfx950) {
  const std::string body = R"(fma.rn.f32 %r0, %r2, %r4, %r0; fma.rn.f32 %r1, %r3, %r4, %r1;
    fma.rn.f32 %r0, %r6, %r5, %r0; fma.rn.f32 %r1, %r7, %r5, %r1;)";
  const auto takes_high = ContainsRegex("v_pk_fma_f32[^\n]*op_sel:");
  EXPECT_THAT(Assembly(body, "gfx942"), takes_high);
  EXPECT_THAT(Assembly(body, "gfx950"), AllOf(HasSubstr("v_pk_fma_f32"), Not(takes_high)));
}

TEST(MendsTest, TheAmountOfAWideShiftIsInTheLowerHalfOfAPair) {
  const std::string code = Assembly(R"(mov.b64 %d0, {%r0, %r1}; shf.l.wrap.b32 %r2, %r2, %r3, %r4;
    and.b32 %r7, %r7, 63; shl.b64 %d0, %d0, %r7; mov.b64 {%r0, %r1}, %d0;)",
                                    "gfx942");
  EXPECT_THAT(code, ContainsRegex("v_lshlrev_b64 v[^,]*, v[0-9]*[02468], v"));
}

TEST(MendsTest, AnMfmaWaitsForTheSumsOfAnotherKind) {
  const std::string sums = "{%r0, %r1, %r2, %r3}";
  std::string body;
  for (const char* types : {"m16n8k8.row.col.f32.f16.f16.f32", "m16n8k4.row.col.f32.tf32.tf32.f32"})
    body += std::format("mma.sync.aligned.{0} {1}, {{%r4, %r5}}, {{%r6}}, {1};", types, sums);
  const std::string code = Assembly(body, "gfx942");
  const size_t first = code.rfind("v_mfma_f32_16x16x16_f16");
  const std::string between = code.substr(first, code.find("v_mfma_f32_16x16x4", first) - first);
  int waits = 0;
  const std::regex instruction(R"(\n\t(s_nop (\d+)|[a-z]))");
  for (std::sregex_iterator it(between.begin(), between.end(), instruction), end; it != end; ++it)
    waits += 1 + ((*it)[2].matched ? std::stoi((*it)[2]) : 0);
  EXPECT_GE(waits, 16) << between;
}

// v_dot2_f32_f16 flushes denormals.
TEST(MendsTest, TwoProductsOfHalvesAreNoDotProduct) {
  const std::string body = R"(.reg .b16 %h<4>; mov.b32 {%h0, %h1}, %r1; mov.b32 {%h2, %h3}, %r2;
    cvt.f32.f16 %r8, %h0; cvt.f32.f16 %r9, %h1; cvt.f32.f16 %r10, %h2; cvt.f32.f16 %r11, %h3;
    mul.f32 %r8, %r8, %r10; add.f32 %r0, %r8, %r0; mul.f32 %r9, %r9, %r11; add.f32 %r0, %r9, %r0;)";
  for (const char* target : {"gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"})
    EXPECT_THAT(Assembly(body, target), Not(HasSubstr("_dot2"))) << target;
}

TEST(MendsTest, NoAccessHasToReachFarIntoAFrame) {
  const std::string code = Assembly(R"(.local .align 4 .b8 first[16384], second[16384];
    mov.u64 %d0, first; mad.wide.u32 %d1, %r1, 4, %d0; st.local.u32 [%d1], %r2;
    ld.local.u32 %r0, [%d0+24];
    mov.u64 %d0, second; mad.wide.u32 %d1, %r3, 4, %d0; st.local.u32 [%d1], %r4;
    ld.local.u32 %r1, [%d0+24];)",
                                    "gfx942");
  const std::regex load(R"(scratch_load_dword v\d+, off, s\d+ offset:24\b)");
  EXPECT_EQ(std::distance(std::sregex_iterator(code.begin(), code.end(), load), {}), 2) << code;
}

// A feature that is taken away takes those that imply it along.
TEST(MendsTest, Gfx950KeepsItsOwnInstructions) {
  EXPECT_THAT(Assembly("cvt.rn.f16x2.f32 %r0, %r1, %r2;", "gfx950"), HasSubstr("v_cvt_pk_f16_f32"));
}

}  // namespace
}  // namespace ptxd::backend
