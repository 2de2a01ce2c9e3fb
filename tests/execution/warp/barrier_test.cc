// Barriers and loops that wait. Each kernel also states the wave mode that `auto` must give it.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <functional>
#include <string>

#include "tests/execution/warp/kernel.h"

namespace ptxd::execution {
namespace {

uint32_t Count(uint32_t first, uint32_t end, const std::function<bool(uint32_t)>& test) {
  uint32_t count = 0;
  for (uint32_t t = first; t < end; ++t) count += test(t) ? 1 : 0;
  return count;
}

bool IsNegative(uint32_t t) { return Value(t) >> 31 != 0; }

// Reads the slot of the thread with the same lane in the other warp of the pair.
const std::string kPutPartners =
    "xor.b32 %r9, %t, 32; mov.u32 %r10, slots; mad.lo.u32 %r9, %r9, 4, %r10; ld.shared.u32 %r9, "
    "[%r9]; put %r9;\n";

Words Partners(const Thread& thread) { return {Value(thread.t ^ 32)}; }

TEST_P(WarpTest, BarriersOfTheWholeBlock) {
  // Each round moves every value on by 37 threads.
  std::string body = R"(
  add.u32 %r1, %t, 37; rem.u32 %r1, %r1, %n; mov.u32 %r2, slots; mad.lo.u32 %r1, %r1, 4, %r2;
  and.b32 %r3, %n, 15; mov.u32 %r0, %v;)";
  for (const char* barrier : {"bar.sync 0;", "bar.cta.sync 15;", "barrier.sync %r3;",
                              "barrier.cta.sync.aligned 1;", "call wait;"}) {
    body += std::format("st.shared.u32 [%slot], %r0; {0} ld.shared.u32 %r0, [%r1]; {0}\n", barrier);
  }
  body += R"(put %r0;
  setp.lt.s32 %p1, %v, 0; setp.ne.u32 %p2, %t, 70;
  bar.red.popc.u32 %r0, 0, %p1; put %r0;
  barrier.cta.red.popc.u32 %r0, 1, !%p1; put %r0;
  bar.red.and.pred %p0, 0, %p2; selp.u32 %r0, 1, 0, %p0; put %r0;
  barrier.red.or.aligned.pred %p0, 0, !%p2; selp.u32 %r0, 1, 0, %p0; put %r0;)";
  Expect({.body = body, .has_rows = true, .declarations = ".func wait() { bar.sync 2; ret; }"},
         {Block(1),
          Block(33),
          Block(9, 11),
          Block(3, 5, 11),
          Block(32, MostThreads() / 32),
          {.grid = {3}, .block = {70}}},
         [](const Thread& thread) {
           const uint32_t negative = Count(0, thread.count, IsNegative);
           return Words{Value((thread.t + 5 * 37) % thread.count), negative,
                        thread.count - negative, thread.count <= 70, thread.count > 70};
         });
}

TEST_P(WarpTest, BarriersDoNotWaitForThreadsThatEnded) {
  const auto stays = [](uint32_t t) { return t % 4 != 0 && t / 32 != 1 && t < 140; };
  Expect(
      {R"(
  get %r1; setp.eq.u32 %p1, %r1, 0; @%p1 ret;
  st.shared.u32 [%slot], %v; bar.sync 0; ld.shared.u32 %r0, [slots+4*139]; put %r0;
  bar.red.popc.u32 %r0, 0, !%p1; put %r0;
  bar.red.and.pred %p0, 0, !%p1; selp.u32 %r0, 1, 0, %p0; put %r0;)"},
      {Block(256)},
      [&](const Thread& thread) {
        return stays(thread.t) ? Words{Value(139), Count(0, 256, stays), 1} : Words{};
      },
      [&](const Thread& thread) { return Words{stays(thread.t)}; });
}

// The bound is a multiple of the step, so all threads go round equally often.
TEST_P(WarpTest, BarriersInALoopFromTheThreadsNumber) {
  Expect(
      {R"(
  get %r1; mov.u32 %r2, %t; mov.u32 %r3, 0; setp.ge.u32 %p1, %r2, %r1; @%p1 bra DONE;
NEXT:
  st.shared.u32 [%slot], %r2; bar.sync 0; ld.shared.u32 %r4, [slots+4*100]; bar.sync 0;
  add.u32 %r3, %r3, %r4; add.u32 %r2, %r2, %n; setp.lt.u32 %p2, %r2, %r1; @%p2 bra NEXT;
DONE:
  bar.sync 0; put %r3;)"},
      {Block(MostThreads())}, [](const Thread& thread) { return Words{300 + 3 * thread.count}; },
      [](const Thread& thread) { return Words{3 * thread.count}; });
}

TEST_P(WarpTest, WarpsReachABarrierByDifferentInstructions) {
  const std::string exchange = "st.shared.u32 [%slot], %v; bar.sync 0;" + kPutPartners;
  const std::string odd = "and.b32 %r1, %t, 32; setp.ne.u32 %p1, %r1, 0;";
  const std::array bodies = {
      "get %r1; setp.ne.u32 %p1, %r1, 0; @%p1 bra ODD;" + exchange + "ret; ODD:" + exchange,
      odd + "@%p1 bra LATER;" + exchange + "LATER: @!%p1 ret;" + exchange,
      odd + "st.shared.u32 [%slot], %v; @%p1 bar.sync 0; @!%p1 call wait;" + kPutPartners};
  for (const std::string& body : bodies) {
    SCOPED_TRACE(body);
    Expect({.body = body, .declarations = ".func wait() { bar.sync 0; ret; }"}, {Block(128)},
           Partners, [](const Thread& thread) { return Words{thread.warp() % 2}; });
  }
}

TEST_P(WarpTest, ABarrierWaitsForTheLastWritesOfAWarp) {
  Expect({.body = R"(
  and.b32 %r1, %t, 32; setp.eq.u32 %p1, %r1, 0; @%p1 bra STAY;
  st.shared.u32 [%slot], %v; ret;
STAY: bar.sync 0;)" +
                  kPutPartners},
         {Block(128)},
         [](const Thread& thread) { return thread.warp() % 2 == 0 ? Partners(thread) : Words{}; });
}

TEST_P(WarpTest, LanesReachAnUnalignedBarrierByDifferentInstructions) {
  const auto arm = [](const std::string& vote) {
    return "st.shared.u32 [%slot], %v; barrier.sync 0;" + kPutPartners +
           "barrier.red.popc.u32 %r0, 1, " + vote + "; put %r0; ret;";
  };
  Expect({.body = "setp.lt.s32 %p1, %v, 0; setp.lt.u32 %p2, %t, 50; @%p1 bra OTHER;" + arm("%p2") +
                  "OTHER:" + arm("%p1")},
         {Block(128)}, [](const Thread& thread) {
           return Words{Value(thread.t ^ 32),
                        Count(0, 128, [](uint32_t t) { return t < 50 || IsNegative(t); })};
         });
}

// Warps 2n+1 and 2n+2 share barrier n+1, and go round n+1 times. The last warp is partly filled.
TEST_P(WarpTest, CountedBarriersHoldOnlyTheirWarps) {
  Expect({.body = R"(
  setp.eq.u32 %p1, %warp, 0; @%p1 bra ALL;
  add.u32 %r1, %warp, 1; shr.u32 %r1, %r1, 1; mov.u32 %r2, 0; mov.u32 %r3, 0;
  setp.lt.s32 %p2, %v, 0;
AGAIN:
  bar.red.popc.u32 %r0, %r1, 64, %p2; add.u32 %r3, %r3, %r0; bar.sync %r1, 64;
  add.u32 %r2, %r2, 1; setp.lt.u32 %p3, %r2, %r1; @%p3 bra AGAIN;
  put %r3;
  setp.ne.u32 %p4, %t, 100;
  barrier.red.and.pred %p0, %r1, 64, %p4; selp.u32 %r0, 1, 0, %p0; put %r0;
  bar.red.or.pred %p0, %r1, 64, !%p4; selp.u32 %r0, 1, 0, %p0; put %r0;
ALL:
  st.shared.u32 [%slot], %v; barrier.sync 0; ld.shared.u32 %r0, [slots+4*200]; put %r0;)"},
         {Block(210), {.grid = {2}, .block = {480}}}, [](const Thread& thread) {
           const uint32_t id = (thread.warp() + 1) / 2;
           if (id == 0) return Words{Value(200)};
           const uint32_t end = std::min(64 * id + 32, thread.count);
           return Words{id * Count(64 * id - 32, end, IsNegative), id != 2, id == 2, Value(200)};
         });
}

TEST_P(WarpTest, AProducerArrivesAndGoesOn) {
  Expect({.body = R"(
  mov.u32 %r1, 0; setp.ge.u32 %p1, %warp, 2; @%p1 ret;
  setp.eq.u32 %p2, %warp, 0; @%p2 bra CONSUME;
PRODUCE:
  add.u32 %r0, %v, %r1; st.shared.u32 [%slot], %r0; bar.arrive 1, 64; bar.sync 2, 64;
  add.u32 %r1, %r1, 1; setp.lt.u32 %p3, %r1, 3; @%p3 bra PRODUCE;
  ret;
CONSUME:
  barrier.sync 1, 64;)" +
                  kPutPartners + R"( barrier.cta.arrive 2, 64;
  add.u32 %r1, %r1, 1; setp.lt.u32 %p3, %r1, 3; @%p3 bra CONSUME;)"},
         {Block(64), Block(160)}, [](const Thread& thread) {
           const uint32_t first = Value(thread.t + 32);
           return thread.warp() == 0 ? Words{first, first + 1, first + 2} : Words{};
         });
}

// Barrier 1 has a count once, so it is kept in LDS, where it must learn of the warp that ends.
TEST_P(WarpTest, ABarrierInSoftwareDoesNotWaitForWarpsThatEnded) {
  Expect({.body = R"(
  bar.sync 1, 160; setp.lt.u32 %p1, %warp, 4; @%p1 bra STAY;
  nanosleep.u32 3000; ret;
STAY:
  st.shared.u32 [%slot], %v; bar.red.popc.u32 %r0, 1, %p1; put %r0;)" +
                  kPutPartners},
         {Block(160)}, [](const Thread& thread) {
           return thread.warp() < 4 ? Words{128, Value(thread.t ^ 32)} : Words{};
         });
}

const std::string kClearSlots =
    "st.shared.u32 [%slot], 0; st.shared.u32 [%slot+16], 0; bar.sync 0;\n";

// Warps take turns from the last to the first. Each way of waiting leaves the turn in %r2.
TEST_P(WarpTest, WarpsWaitForEachOtherInLoops) {
  for (const std::string poll : {
           "ld.volatile.shared.u32 %r2, [slots];",
           "atom.shared.add.u32 %r2, [slots], 0;",
           "membar.cta; ld.shared.u32 %r2, [slots];",
           "call (%r2), peek;",
           R"(ld.relaxed.cta.shared.u32 %r3, [slots]; st.shared.u32 [%slot+2048], %r3;
              ld.shared.u32 %r2, [%slot+2048];)",
           "atom.shared.cas.b32 %r2, [slots], %r2, %r2;",
       }) {
    SCOPED_TRACE(poll);
    Expect({.body = kClearSlots + std::format(R"(
  setp.ne.u32 %p0, %lane, 0; @%p0 ret;
  sub.u32 %r1, 3, %warp; mov.u32 %r2, 0;
WAIT: {}
  setp.lt.u32 %p1, %r2, %r1; @%p1 bra WAIT;
  fence.acq_rel.cta; ld.volatile.shared.u32 %r0, [slots+4]; put %r0;
  st.volatile.shared.u32 [slots+4], %v; add.u32 %r4, %r1, 1; st.release.cta.shared.u32 [slots], %r4;)",
                                              poll),
            .declarations =
                ".func (.reg .b32 r) peek() { ld.acquire.cta.shared.u32 r, [slots]; ret; }"},
           {Block(128)}, [](const Thread& thread) {
             return thread.lane() != 0 ? Words{} : Words{thread.t == 96 ? 0 : Value(thread.t + 32)};
           });
  }
}

TEST_P(WarpTest, AWaitMayShareItsHeaderWithTheLoopAroundIt) {
  Expect({.body = kClearSlots + R"(
  setp.ne.u32 %p0, %lane, 0; @%p0 ret;
  mov.u32 %r1, %warp;
WAIT:
  ld.acquire.cta.shared.u32 %r2, [slots]; setp.ne.u32 %p1, %r2, %r1; @%p1 bra WAIT;
  put %r2; red.release.cta.shared.add.u32 [slots], 1;
  add.u32 %r1, %r1, 2; setp.lt.u32 %p2, %r1, 6; @%p2 bra WAIT;)"},
         {Block(64)}, [](const Thread& thread) {
           const uint32_t warp = thread.warp();
           return thread.lane() == 0 ? Words{warp, warp + 2, warp + 4} : Words{};
         });
}

TEST_P(WarpTest, AWriteBeforeAWaitComesFirst) {
  for (const std::string writer : {"0", "63"}) {
    Expect({.body = kClearSlots + std::format(R"(
  setp.eq.u32 %p1, %t, {}; @!%p1 bra WRITTEN;
  st.volatile.shared.u32 [slots], 7;
WRITTEN:
  @%p1 bra END;
WAIT:
  ld.volatile.shared.u32 %r2, [slots]; setp.eq.u32 %p2, %r2, 0; @%p2 bra WAIT;
END:
  bar.sync 0; ld.shared.u32 %r0, [slots]; put %r0;)",
                                              writer)},
           {Block(96)}, [](const Thread&) { return Words{7}; });
  }
}

TEST_P(WarpTest, EveryThreadGetsALock) {
  const std::string add =
      "ld.volatile.shared.u32 %r2, [slots+4]; add.u32 %r2, %r2, %t; st.volatile.shared.u32 "
      "[slots+4], %r2;";
  for (const std::string& lock :
       {"TRY: atom.acquire.cta.shared.cas.b32 %r1, [slots], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 "
        "bra TRY;" +
            add + "st.release.cta.shared.u32 [slots], 0;",
        "TRY: atom.shared.exch.b32 %r1, [slots], 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra BUSY; "
        "membar.cta;" +
            add + "membar.cta; atom.shared.exch.b32 %r3, [slots], 0; BUSY: @%p1 bra TRY;"}) {
    SCOPED_TRACE(lock);
    Expect({.body = kClearSlots + lock + "bar.sync 0; ld.shared.u32 %r0, [slots+4]; put %r0;"},
           {Block(80)}, [](const Thread&) { return Words{80 * 79 / 2}; });
  }
}

TEST_P(WarpTest, LoopsThatGetOnByThemselves) {
  Expect({kClearSlots + R"(
  ld.shared.u32 %r1, [slots];
RETRY:
  mov.u32 %r2, %r1; add.u32 %r3, %r2, %t; atom.shared.cas.b32 %r1, [slots], %r2, %r3;
  setp.ne.u32 %p1, %r1, %r2; @%p1 bra RETRY;
TICKET:
  atom.shared.add.u32 %r4, [slots+4], 1; setp.ge.u32 %p2, %r4, 200; @%p2 bra TAKEN;
  red.shared.add.u32 [slots+8], %r4; bra TICKET;
TAKEN:
  mov.u32 %r5, slots;
PROBE:
  add.u32 %r5, %r5, 4; atom.shared.cas.b32 %r6, [%r5+12], 0, 1; setp.ne.u32 %p3, %r6, 0; @%p3 bra PROBE;
  bar.sync 0;
  ld.shared.u32 %r0, [slots]; put %r0; ld.shared.u32 %r0, [slots+8]; put %r0;
  ld.shared.u32 %r0, [%slot+16]; put %r0;)"},
         {Block(70)}, [](const Thread&) { return Words{70 * 69 / 2, 200 * 199 / 2, 1}; });
}

}  // namespace
}  // namespace ptxd::execution
