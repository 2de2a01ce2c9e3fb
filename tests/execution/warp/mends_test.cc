// Code that LLVM 22 gets wrong without translator/backend/mends.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <format>
#include <random>
#include <string>
#include <vector>

#include "tests/execution/warp/kernel.h"

namespace ptxd::execution {
namespace {

using Inputs = std::array<uint32_t, 4>;

Inputs Scrambled(uint32_t t) { return {Value(t), Value(t + 100), Value(t + 200), Value(t + 300)}; }

class MendsTest : public WarpTest {
 protected:
  // The text makes %r0 of %r1 to %r4.
  static void Check(const std::string& text, uint32_t (*result)(Inputs),
                    Inputs (*inputs)(uint32_t t) = Scrambled) {
    Expect(
        {"get %r1; get %r2; get %r3; get %r4;" + text + "put %r0;"}, {Block(96)},
        [&](const Thread& thread) { return Words{result(inputs(thread.t))}; },
        [&](const Thread& thread) {
          const Inputs words = inputs(thread.t);
          return Words(words.begin(), words.end());
        });
  }
};
PTXD_IN_EVERY_WAVE_MODE(MendsTest);

constexpr char kShiftedProducts[] = R"(
  and.b32 %r5, %r1, 255; and.b32 %r6, %r2, 255; and.b32 %r7, %r3, 255; and.b32 %r8, %r4, 255;
  mul.lo.u32 %r7, %r7, %r8; shr.u32 %r7, %r7, 8; mad.lo.u32 %r0, %r5, %r6, %r7;)";

uint32_t ShiftedProducts(Inputs r) {
  return r[0] % 256 * (r[1] % 256) + r[2] % 256 * (r[3] % 256) / 256;
}

TEST_P(MendsTest, AShiftedProductOfBytesIsNoDotProduct) {
  Check(kShiftedProducts, ShiftedProducts);
}

TEST_P(MendsTest, NorIsItBesideADotProduct) {
  Check(std::string(kShiftedProducts) +
            "dp4a.u32.u32 %r0, %r1, 1, %r0; dp4a.s32.s32 %r0, %r2, 1, %r0;",
        [](Inputs r) { return ShiftedProducts(r) + r[0] % 256 + static_cast<int8_t>(r[1]); });
}

TEST_P(MendsTest, AWideProductKeepsTheMasksOfItsFactors) {
  Check(R"(and.b32 %r1, %r1, 0xffffff; and.b32 %r2, %r2, 0xffffff; mov.b64 %d0, {%r3, %r4};
           mad.wide.u32 %d0, %r1, %r2, %d0; mov.b64 {%r5, %r6}, %d0; xor.b32 %r0, %r5, %r6;)",
        [](Inputs r) -> uint32_t {
          const uint64_t sum =
              uint64_t{r[0] & 0xffffff} * (r[1] & 0xffffff) + (uint64_t{r[3]} << 32 | r[2]);
          return sum ^ sum >> 32;
        });
}

TEST_P(MendsTest, AShiftOf16BitsFillsOnlyThose) {
  Check(R"({ .reg .b16 h; cvt.u16.u32 h, %r1; shr.s16 h, h, 8; cvt.u32.u16 %r0, h; }
           xor.b32 %r0, %r0, %r2;)",
        [](Inputs r) { return static_cast<uint16_t>(static_cast<int16_t>(r[0]) >> 8) ^ r[1]; });
}

TEST_P(MendsTest, ARemainderOf24BitsIsExact) {
  Check(
      "and.b32 %r1, %r1, 0xffffff; and.b32 %r2, %r2, 0xffffff; rem.u32 %r0, %r1, %r2;",
      [](Inputs r) { return r[0] % r[1]; },
      [](uint32_t t) { return Inputs{0xffffff / (t + 2) * (t + 2) - 1, t + 2}; });
}

TEST_P(MendsTest, TablesOfBitsShareAnOperand) {
  Check(R"(lop3.b32 %r5, %r3, %r4, %r4, 7; or.b32 %r6, %r5, %r3;
           lop3.b32 %r6, %r6, %r2, %r1, 176; lop3.b32 %r0, %r6, %r4, %r5, 122;)",
        [](Inputs r) {
          const auto look_up = [](uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
            uint32_t word = 0;
            for (int i = 0; i < 32; ++i)
              word |= (table >> (4 * (a >> i & 1) + 2 * (b >> i & 1) + (c >> i & 1)) & 1) << i;
            return word;
          };
          const uint32_t shared = look_up(r[2], r[3], r[3], 7);
          return look_up(look_up(shared | r[2], r[1], r[0], 176), r[3], shared, 122);
        });
}

TEST_P(MendsTest, BytesAreGatheredFromASign) {
  Check(R"(shr.s32 %r5, %r1, 8; bfe.u32 %r6, %r5, 16, 8; and.b32 %r7, %r1, 0xff000000;
           shr.u32 %r8, %r1, 8; and.b32 %r8, %r8, 0xff00; shr.u32 %r9, %r5, 8;
           and.b32 %r9, %r9, 0xff0000; or.b32 %r0, %r7, %r8; or.b32 %r0, %r0, %r6;
           or.b32 %r0, %r0, %r9;)",
        [](Inputs r) {
          return (r[0] & 0xff000000) | (r[0] >> 31) * 0xff0000 | (r[0] >> 8 & 0xff00) | r[0] >> 24;
        });
}

TEST_P(MendsTest, TwoClampedBytesLeaveTheRestZero) {
  Check(R"(shr.s32 %r1, %r1, 22; max.s32 %r1, %r1, 0; min.s32 %r1, %r1, 255;
           shr.s32 %r2, %r2, 22; max.s32 %r2, %r2, 0; min.s32 %r2, %r2, 255;
           { .reg .b16 x, y; cvt.u16.u32 x, %r1; cvt.u16.u32 y, %r2; shl.b16 y, y, 8;
             or.b16 x, x, y; cvt.u32.u16 %r0, x; })",
        [](Inputs r) -> uint32_t {
          const auto byte = [](int32_t word) { return std::clamp(word >> 22, 0, 255); };
          return byte(r[0]) | byte(r[1]) << 8;
        });
}

TEST_P(MendsTest, ZeroLessZeroIsPositive) {
  Check(
      "sub.rn.f32 %r1, 0f00000000, %r1; mul.rn.f32 %r0, %r1, %r2;",
      [](Inputs r) { return r[0] == 0 ? 0 : std::bit_cast<uint32_t>(-2.F); },
      [](uint32_t t) {
        return Inputs{t % 2 * std::bit_cast<uint32_t>(1.F), std::bit_cast<uint32_t>(2.F)};
      });
}

TEST_P(MendsTest, SoItIsInScalarRegisters) {
  Expect({R"(mov.u32 %r1, %ctaid.x; cvt.rn.f32.u32 %r1, %r1; sub.rn.f32 %r1, 0f00000000, %r1;
             put %r1; mul.rn.f32 %r1, %r1, 0f40000000; put %r1;)"},
         {{.grid = {2}, .block = {32}}}, [](const Thread& thread) {
           const float less = 0.F - static_cast<float>(thread.block);
           return Words{std::bit_cast<uint32_t>(less), std::bit_cast<uint32_t>(2 * less)};
         });
}

TEST_P(MendsTest, PackedProductsTakeEitherHalf) {
  Check(R"(cvt.rn.f32.u8 %r1, %r1; cvt.rn.f32.u8 %r2, %r2; cvt.rn.f32.u8 %r3, %r3;
           cvt.rn.f32.u8 %r4, %r4; st.shared.b32 [%slot], %r3; st.shared.b32 [%slot+512], %r4;
           bar.sync 0; ld.shared.b32 %r7, [%slot]; ld.shared.b32 %r8, [%slot+512];
           fma.rn.f32 %r5, %r1, %r7, %r1; fma.rn.f32 %r6, %r2, %r7, %r2;
           fma.rn.f32 %r5, %r1, %r8, %r5; fma.rn.f32 %r6, %r2, %r8, %r6;
           st.global.v2.b32 [%in], {%r5, %r6}; ld.volatile.global.v2.b32 {%r5, %r6}, [%in];
           cvt.rzi.u32.f32 %r5, %r5; cvt.rzi.u32.f32 %r6, %r6; mad.lo.u32 %r0, %r5, 1000, %r6;)",
        [](Inputs r) { return (r[0] % 256 * 1000 + r[1] % 256) * (1 + r[2] % 256 + r[3] % 256); });
}

TEST_P(MendsTest, OnesStayOnesInAWideOr) {
  Check(R"(cvt.u64.u32 %d0, %r1; or.b64 %d0, %d0, 0xffffffff00000000; mov.b64 %d1, {%r2, %r3};
           st.volatile.global.u64 [%in], %d0; or.b64 %d1, %d0, %d1;
           st.volatile.global.u64 [%in], %d1; ld.volatile.global.u32 %r0, [%in+4];)",
        [](Inputs) { return ~0U; });
}

TEST_P(MendsTest, ANanDoesNotStandInForWhatItIsComparedWith) {
  constexpr uint32_t kHundred = std::bit_cast<uint32_t>(100.F);
  Check(
      R"({ .reg .f32 x, y; mov.b32 x, %r1; mov.b32 y, %r2; setp.ne.f32 %p0, x, 100.0;
           selp.f32 x, y, 100.0, %p0; add.rn.f32 %r0, x, y; })",
      [](Inputs r) { return std::bit_cast<uint32_t>(r[0] == 0 ? 2.F : 101.F); },
      [](uint32_t t) {
        return Inputs{std::array{0U, kHundred, 0x7fc00000U}[t % 3], std::bit_cast<uint32_t>(1.F)};
      });
}

// All threads that are left take the first exit together, and each takes the second by itself.
TEST_P(MendsTest, AValueTellsByWhichExitALoopWasLeft) {
  Expect({R"(mov.u32 %r0, slots; st.shared.u32 [%slot], 0; bar.sync 0; mov.u32 %r1, 0;
  shr.u32 %r3, %n, 2;
ROUND: mov.u32 %r2, 10; setp.eq.u32 %p0, %r1, %r3; @%p0 bra LEFT;
  st.volatile.global.u32 [%in], %r1; add.u32 %r1, %r1, 1; mov.u32 %r2, 200;
  setp.le.u32 %p1, %r1, %t; @%p1 bra ROUND;
LEFT: red.shared.add.u32 [%r0], %r2; bar.sync 0; ld.shared.u32 %r4, [%r0]; put %r4;)"},
         {Block(32)}, [](const Thread&) { return Words{8 * 200 + 24 * 10}; });
}

// Blocks jump to each other at random, which gives cycles with several entries.
TEST_P(MendsTest, ValuesSurviveAnyJumps) {
  constexpr uint32_t kBlocks = 6;
  constexpr uint32_t kGraphs = 40;
  std::mt19937 random(1);
  // By graph and block, its two successors. The block past the last is the end.
  std::vector<std::array<std::array<uint32_t, 2>, kBlocks>> graphs(kGraphs);
  std::string body;
  for (uint32_t g = 0; g < kGraphs; ++g) {
    body += "mov.u32 %r0, %v;";
    for (uint32_t b = 0; b < kBlocks; ++b) {
      auto& [taken, onward] = graphs[g][b];
      taken = 1 + random() % (kBlocks - 1);
      onward = std::min<uint32_t>(b + 1 + random() % 2, kBlocks);
      body += std::format(
          "G{0}_{1}: mad.lo.u32 %r0, %r0, {2}, 12345; xor.b32 %r0, %r0, %v;"
          "setp.lt.s32 %p0, %r0, 0; @%p0 bra G{0}_{3}; bra G{0}_{4};",
          g, b, Value(2 * b), taken, onward);
    }
    body += std::format("G{}_{}: put %r0;", g, kBlocks);
  }
  Expect({body}, {Block(64)}, [&](const Thread& thread) {
    Words results;
    for (const auto& graph : graphs) {
      uint32_t value = Value(thread.t);
      for (uint32_t b = 0; b < kBlocks; b = graph[b][value >> 31 == 0 ? 1 : 0])
        value = (value * Value(2 * b) + 12345) ^ Value(thread.t);
      results.emplace_back(value);
    }
    return results;
  });
}

// All threads agree on the comparison, which both selects a bound and skips the inner loop.
TEST_P(MendsTest, ABranchAndASelectionShareAComparison) {
  Expect({R"(cvt.u64.u32 %d0, %n; mov.b64 %d1, 1; mov.u32 %r0, 0;
OUTER: setp.gt.s64 %p0, %d1, %d0; selp.b64 %d2, 0, %d0, %p0; @%p0 bra NEXT;
  mov.b64 %d3, %d1;
INNER: st.volatile.global.u64 [%in], %d3; add.u32 %r0, %r0, 1; setp.ne.s64 %p1, %d3, %d2;
  add.s64 %d3, %d3, 1; @%p1 bra INNER;
NEXT: add.s64 %d1, %d1, 1; setp.ne.s64 %p2, %d1, 100; @%p2 bra OUTER;
  put %r0;)"},
         {Block(8)}, [](const Thread&) { return Words{8 * 9 / 2}; });
}

TEST_P(MendsTest, AFunctionSelectsAmongItsLocals) {
  const Source source = {.body = "call (%r0), depth, (2); put %r0;", .declarations = R"(
.func (.reg .b32 %sum) depth(.reg .b32 %left) {
  .local .align 4 .b8 first[256], second[256];
  .reg .b32 %r; .reg .b64 %a, %b, %c; .reg .pred %p;
  mov.u64 %a, first; mov.u64 %b, second; mad.wide.u32 %c, %left, 4, %a; st.local.u32 [%c], 0;
  st.local.u32 [%a], 0;
  mov.u32 %r, %ctaid.x; setp.eq.u32 %p, %r, 0; selp.b64 %b, %a, %b, %p; st.local.u32 [%b], 1;
  ld.local.u32 %sum, [%c]; setp.eq.u32 %p, %left, 0; @%p ret;
  sub.u32 %r, %left, 1; call (%r), depth, (%r); mad.lo.u32 %r, %r, %r, %r; xor.b32 %sum, %sum, %r;
})"};
  Expect(source, {{.grid = {2}, .block = {32}}},
         [](const Thread& thread) { return Words{thread.block == 0 ? 6 : 0}; });
}

}  // namespace
}  // namespace ptxd::execution
