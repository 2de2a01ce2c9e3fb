#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using ControlTest = ExecutionTest;
PTXD_IN_EVERY_WAVE_MODE(ControlTest);

constexpr unsigned kThreads = 80;

// The body turns %t, the thread's number, into %r. A thread that ends early leaves a zero.
std::string Kernel(const std::string& functions, const std::string& body) {
  return Header() + functions + R"(
.entry k(.param .u64 out) {
  .reg .b32 %t, %r, %x; .reg .b64 %out, %a, %b; .reg .pred %p;
  ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %out, %t, 4, %out;
)" + body +
         "\n  st.global.u32 [%out], %r;\n}";
}

void Expect(const std::string& functions, const std::string& body,
            const std::function<uint32_t(uint32_t)>& reference) {
  const Buffer out((std::vector<uint32_t>(kThreads)));
  ASSERT_TRUE(Module(Kernel(functions, body)).Launch("k", {.block = {kThreads}}, {out}));
  std::vector<uint32_t> expected;
  expected.reserve(kThreads);
  for (uint32_t t = 0; t < kThreads; ++t) expected.push_back(reference(t));
  EXPECT_EQ(out.Read(), expected);
}

TEST_P(ControlTest, IndexedBranchesDiverge) {
  Expect("", R"(
  rem.u32 %x, %t, 4; mov.u32 %r, 0;
  list: .branchtargets A, B, A, C;
  brx.idx %x, list;
A: add.u32 %r, %r, 1;
B: add.u32 %r, %r, 10; bra.uni D;
C: ret;
D:)",
         [](uint32_t t) { return t % 4 == 3   ? 0
                                 : t % 4 == 1 ? 10
                                              : 11; });
}

TEST_P(ControlTest, ALoopMayHaveTwoEntries) {
  Expect("", R"(
  mov.u32 %r, 0; and.b32 %x, %t, 1; setp.eq.u32 %p, %x, 1; @%p bra ODD;
EVEN: add.u32 %r, %r, 3;
ODD: add.u32 %r, %r, 4; setp.lt.u32 %p, %r, %t; @%p bra EVEN;)",
         [](uint32_t t) {
           uint32_t r = t % 2 == 1 ? 4 : 7;
           while (r < t) r += 7;
           return r;
         });
}

// Lanes leave the inner loop in different rounds, each with its own answer for the outer one.
TEST_P(ControlTest, AnInnerLoopMayDecideWhenTheOuterEnds) {
  for (const std::string inner_end :
       {"@%q bra INNER; st.volatile.global.u32 [%out], %r; @%p bra OUTER;",
        "@!%p bra END; @%q bra INNER; bra OUTER; END:"}) {
    const bool breaks = inner_end.ends_with("END:");
    Expect("",
           R"(
  .reg .pred %q; .reg .b32 %y; mov.u32 %r, 0;
OUTER: st.volatile.global.u32 [%out], %r; rem.u32 %x, %t, 5;
INNER: add.u32 %r, %r, 1; setp.lt.u32 %p, %r, %t; selp.u32 %y, 5, %x, %p;
  st.volatile.global.u32 [%out], %y; setp.ne.u32 %q, %x, 0; sub.u32 %x, %x, 1;)" +
               inner_end,
           [&](uint32_t t) {
             const uint32_t step = breaks ? 1 : t % 5 + 1;
             return t == 0 ? 1 : (t + step - 1) / step * step;
           });
  }
}

TEST_P(ControlTest, ExitInAFunctionEndsOnlyItsThread) {
  Expect(R"(
.func inner(.reg .b32 t) { .reg .pred p; .reg .b32 x; rem.u32 x, t, 3; setp.eq.u32 p, x, 0; @p exit; }
.func (.reg .b32 r) outer(.reg .b32 t) { call inner, (t); add.u32 r, t, 100; })",
         "call (%r), outer, (%t);", [](uint32_t t) { return t % 3 == 0 ? 0 : t + 100; });
}

TEST_P(ControlTest, RecursionKeepsEachFramesLocals) {
  Expect(R"(
.func (.param .b32 r) sum(.param .b32 n, .param .b64 parent) {
  .local .b32 mine; .reg .b32 %n, %r, %x; .reg .b64 %a; .reg .pred %p;
  ld.param.b32 %n, [n]; st.local.b32 [mine], %n; mov.u32 %r, 0;
  setp.eq.u32 %p, %n, 0; @%p bra DONE;
  { .param .b32 a; .param .b64 b; .param .b32 c;
    sub.u32 %n, %n, 1; cvta.local.u64 %a, mine;
    st.param::func.b32 [a], %n; st.param.b64 [b], %a;
    call (c), sum, (a, b); ld.param::func.b32 %r, [c]; }
DONE:
  ld.param.b64 %a, [parent]; ld.u32 %x, [%a]; add.u32 %r, %r, %x; st.param.b32 [r], %r;
})",
         R"({ .param .b32 a; .param .b64 b; .param .b32 c;
  rem.u32 %x, %t, 6; st.param.b32 [a], %x; st.param.b64 [b], %out;
  call (c), sum, (a, b); ld.param.b32 %r, [c]; })",
         [](uint32_t t) { return t % 6 * (t % 6 + 1) / 2; });
}

TEST_P(ControlTest, ThreadsCallDifferentFunctionsThroughATable) {
  Expect(R"(
.shared .u32 bias;
.func (.param .b32 r) twice(.param .b32 x) {
  .reg .b32 %x; ld.param.b32 %x, [x]; shl.b32 %x, %x, 1; st.param.b32 [r], %x;
}
.func (.param .b32 r) biased(.param .b32 x) {
  .reg .b32 %x, %b; ld.param.b32 %x, [x]; ld.shared.u32 %b, [bias]; add.u32 %x, %x, %b;
  st.param.b32 [r], %x;
}
.global .u64 table[2] = {twice, biased};)",
         R"(
  st.shared.u32 [bias], 1000; bar.sync 0;
  and.b32 %x, %t, 1; mov.u64 %a, table; mad.wide.u32 %a, %x, 8, %a; ld.global.u64 %a, [%a];
  { .param .b32 a; .param .b32 c; st.param.b32 [a], %t;
    shape: .callprototype (.param .b32 _) _ (.param .b32 _);
    call (c), %a, (a), shape; ld.param.b32 %r, [c]; }
  mov.u64 %b, twice; setp.eq.u64 %p, %a, %b; @%p add.u32 %r, %r, 1;)",
         [](uint32_t t) { return t % 2 == 0 ? 2 * t + 1 : t + 1000; });
}

// The carry of the first sum is no part of the second's.
TEST_P(ControlTest, ACarryComesOnlyFromItsOwnSum) {
  Expect("", R"(
  sub.u32 %x, 0, %t; add.u32 %r, %x, 40; add.cc.u32 %x, %x, %x; addc.cc.u32 %r, %r, 0; addc.u32 %r, %r, %r;)",
         [](uint32_t t) { return 2 * (40 - t + (t != 0)) + (t == 41); });
}

TEST_P(ControlTest, StructsOfOddSizePassByValue) {
  Expect(R"(
.func (.param .align 1 .b8 r[3]) pick(.param .align 2 .b8 s[6], .param .b32 i) {
  .reg .b64 %a; .reg .b32 %i, %x;
  ld.param.b32 %i, [i]; mov.u64 %a, s; mad.wide.u32 %a, %i, 2, %a; ld.local.u16 %x, [%a];
  st.param.b8 [r], %i; st.param.b8 [r+1], 0; st.param.b8 [r+2], %x;
})",
         R"({ .param .align 2 .b8 s[6]; .param .b32 i; .param .align 1 .b8 r[3];
  st.param.b16 [s], 5; st.param.b16 [s+2], %t; st.param.b16 [s+4], 9;
  rem.u32 %x, %t, 3; st.param.b32 [i], %x;
  call (r), pick, (s, i); ld.param.u8 %r, [r+2]; ld.param.u8 %x, [r]; mad.lo.u32 %r, %x, 256, %r; })",
         [](uint32_t t) { return t % 3 == 0   ? 5
                                 : t % 3 == 1 ? 256 + t
                                              : 512 + 9; });
}

TEST_P(ControlTest, AllocaGivesEachThreadItsOwnSize) {
  Expect("", R"(
  .reg .b64 %saved, %size, %c; .reg .b32 %i;
  mov.u32 %r, 0; mov.u32 %i, 0; mul.wide.u32 %size, %t, 4; add.u64 %size, %size, 4;
AGAIN:
  stacksave.u64 %saved;
  alloca.u64 %a, %size; alloca.u64 %b, 8, 64;
  mad.wide.u32 %c, %t, 4, %a; st.local.u32 [%c], %t; st.local.u32 [%b], 1;
  ld.volatile.local.u32 %x, [%c]; add.u32 %r, %r, %x;
  ld.volatile.local.u32 %x, [%b]; add.u32 %r, %r, %x;
  cvt.u32.u64 %x, %b; and.b32 %x, %x, 63; add.u32 %r, %r, %x;
  stackrestore.u64 %saved;
  add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 30; @%p bra AGAIN;)",
         [](uint32_t t) { return 30 * (t + 1); });
}

TEST_P(ControlTest, ATrapThatIsNotReachedDoesNothing) {
  Expect("", "setp.gt.u32 %p, %t, 500; @%p trap; @%p brkpt; mov.u32 %r, 1;",
         [](uint32_t) { return 1; });
}

void ExpectTrap(const std::string& body) {
  ExpectFault(
      [&] {
        const Buffer out((std::vector<uint32_t>(kThreads)));
        return Module(Kernel("", body)).TryLaunch("k", {.block = {kThreads}}, {out});
      },
      testing::HasSubstr("LAUNCH_FAILED"));
}

TEST_P(ControlTest, ATrapInOneThreadFailsTheLaunch) {
  ExpectTrap("setp.eq.u32 %p, %t, 70; @%p trap;");
}

TEST_P(ControlTest, AnAllocaPastTheLimitFailsTheLaunch) {
  if (OnNvidia()) GTEST_SKIP() << "the limit is ptxd's";
  ExpectTrap("mul.wide.u32 %a, %t, 1000; alloca.u64 %a, %a; cvt.u32.u64 %r, %a;");
}

TEST_P(ControlTest, CodeAfterATrapThatIsNotTakenRuns) {
  const Module module(Header() + R"(
    .entry k(.param .u64 io, .param .u64 n) {
      .reg .b64 p, n1, sum; .reg .pred q;
      ld.param.u64 p, [io]; ld.param.u64 n1, [n];
      setp.eq.u64 q, n1, 7; @q trap;
      ld.global.u64 sum, [p]; add.u64 sum, sum, n1; st.global.u64 [p], sum;
    })");
  const Buffer data(std::vector<uint64_t>{0xffffffff});
  module.Launch("k", {}, {data, uint64_t{2}});
  EXPECT_EQ(data.Read()[0], 0x100000001);
}

}  // namespace
}  // namespace ptxd::execution
