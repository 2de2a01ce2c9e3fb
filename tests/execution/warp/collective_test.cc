// Instructions that the lanes of a warp execute together.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <format>
#include <functional>
#include <string>
#include <vector>

#include "tests/execution/warp/kernel.h"

namespace ptxd::execution {
namespace {

constexpr std::array kModes = {"up", "down", "bfly", "idx"};

// The value that a shuffle reads, inverted if its source is out of range.
uint32_t Shuffled(const Thread& thread, const std::string& mode, uint32_t b, uint32_t c) {
  const int lane = static_cast<int>(thread.lane());
  const int offset = static_cast<int>(b % 32);
  const int segment = static_cast<int>(c / 256 % 32);
  const int limit = (lane & segment) | (static_cast<int>(c % 32) & ~segment);
  int source = (lane & segment) | (offset & ~segment);
  if (mode == "up") source = lane - offset;
  if (mode == "down") source = lane + offset;
  if (mode == "bfly") source = lane ^ offset;
  const bool in_range = mode == "up" ? source >= limit : source <= limit;
  return in_range ? Value(thread.At(source)) : ~Value(thread.t);
}

std::string Shuffle(const std::string& mode, const std::string& operands) {
  return std::format("shfl.sync.{}.b32 %r0|%p0, %v, {}, -1; @!%p0 not.b32 %r0, %r0; put %r0;\n",
                     mode, operands);
}

// Constant operands choose among DPP, permlane, readlane and ds_swizzle.
TEST_P(WarpTest, ShufflesByConstants) {
  struct Case {
    std::string mode;
    uint32_t b;
    uint32_t c;
  };
  std::vector<Case> cases;
  for (const std::string mode : kModes) {
    const uint32_t clamp = mode == "up" ? 0 : 31;
    for (const uint32_t b : {0, 1, 2, 3, 4, 7, 8, 13, 15, 16, 21, 31, 33}) {
      cases.push_back({mode, b, clamp});
    }
    for (const uint32_t width : {2, 4, 8, 16}) {
      for (const uint32_t b : {1U, width - 1, width})
        cases.push_back({mode, b, (32 - width) << 8 | clamp});
    }
    for (const uint32_t c : {0x000b, 0x1005, 0x151f, 0x1d1f, 0x1f00}) cases.push_back({mode, 6, c});
  }
  std::string body;
  for (const Case& c : cases) body += Shuffle(c.mode, std::format("{}, {}", c.b, c.c));
  Expect({body}, {Block(96)}, [&](const Thread& thread) {
    Words words;
    for (const Case& c : cases) words.emplace_back(Shuffled(thread, c.mode, c.b, c.c));
    return words;
  });
}

// LLVM would fold the shuffle into each of these, and some cannot take it.
TEST_P(WarpTest, AShuffleFeedsAnyInstruction) {
  struct Case {
    std::string text;
    uint32_t (*result)(uint32_t other, uint32_t own);
  };
  const Case cases[] = {
      {"add.u32 %r0, %r1, %v;", [](uint32_t x, uint32_t v) { return x + v; }},
      {"add.u32 %r0, %r1, 7;", [](uint32_t x, uint32_t) { return x + 7; }},
      {"sub.u32 %r0, %v, %r1;", [](uint32_t x, uint32_t v) { return v - x; }},
      {"sub.u32 %r0, %r1, %v;", [](uint32_t x, uint32_t v) { return x - v; }},
      {"shf.r.wrap.b32 %r0, %v, 0, %r1;", [](uint32_t x, uint32_t v) { return v >> x % 32; }},
      {"and.b32 %r1, %r1, 31; shl.b32 %r0, %v, %r1;",
       [](uint32_t x, uint32_t v) { return v << x % 32; }},
      {"mad.lo.u32 %r0, %r1, %v, %v;", [](uint32_t x, uint32_t v) { return x * v + v; }},
      {"mul.wide.u32 %d0, %r1, %v; mov.b64 {%r2, %r3}, %d0; xor.b32 %r0, %r2, %r3;",
       [](uint32_t x, uint32_t v) -> uint32_t { return x * v ^ uint64_t{x} * v >> 32; }},
      {"cvt.rn.f64.u32 %d0, %r1; mov.b64 {%r2, %r3}, %d0; xor.b32 %r0, %r2, %r3;",
       [](uint32_t x, uint32_t) -> uint32_t {
         const auto bits = std::bit_cast<uint64_t>(static_cast<double>(x));
         return bits ^ bits >> 32;
       }},
  };
  std::string body;
  for (size_t i = 0; i < std::size(cases); ++i) {
    body +=
        std::format("mul.lo.u32 %r1, %v, {}; shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1; {} put %r0;\n",
                    2 * i + 3, cases[i].text);
  }
  Expect({body}, {Block(96)}, [&](const Thread& thread) {
    Words words;
    for (uint32_t i = 0; i < std::size(cases); ++i)
      words.emplace_back(cases[i].result(Value(thread.t ^ 1) * (2 * i + 3), Value(thread.t)));
    return words;
  });
}

TEST_P(WarpTest, ShufflesByEachLanesOwnOperands) {
  constexpr uint32_t kRounds = 8;
  std::string body = "mov.u32 %r3, 0; NEXT: get %r1; get %r2;";
  for (const char* mode : kModes) body += Shuffle(mode, "%r1, %r2");
  body += std::format("add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, {}; @%p1 bra NEXT;", kRounds);
  const auto operand = [](const Thread& thread, uint32_t i) {
    return Value(thread.t * 99 + i) >> 9;
  };
  Expect(
      {.body = body, .has_rows = true}, {Block(96), Block(4, 6, 4)},
      [&](const Thread& thread) {
        Words words;
        for (uint32_t i = 0; i < 2 * kRounds; i += 2) {
          for (const char* mode : kModes) {
            words.emplace_back(Shuffled(thread, mode, operand(thread, i), operand(thread, i + 1)));
          }
        }
        return words;
      },
      [&](const Thread& thread) {
        Words words;
        for (uint32_t i = 0; i < 2 * kRounds; ++i) words.emplace_back(operand(thread, i));
        return words;
      });
}

uint32_t Fold(const Thread& thread, uint32_t members,
              const std::function<uint32_t(uint32_t, uint32_t)>& combine,
              const std::function<uint32_t(uint32_t)>& value = Value) {
  uint32_t total = value(thread.At(std::countr_zero(members)));
  while ((members &= members - 1) != 0) {
    total = combine(total, value(thread.At(std::countr_zero(members))));
  }
  return total;
}

// Of two bits, and in every third warp the same for all lanes.
uint32_t Key(uint32_t t) { return Value(t / 32 % 3 == 1 ? t / 32 : t) >> 30; }

// Each collective, with the member mask in %r1 and the key in %r2.
std::string EveryCollective() {
  std::string body = R"(
  setp.ge.u32 %p1, %r2, 2; mov.b64 %d0, {%warp, %r2};
  vote.sync.ballot.b32 %r0, %p1, %r1; put %r0;
  vote.sync.ballot.b32 %r0, !%p1, %r1; put %r0;
  elect.sync %r0|%p0, %r1; put %r0; selp.u32 %r0, 1, 0, %p0; put %r0;
  shfl.sync.idx.b32 %r0, %v, %r3, 31, %r1; put %r0;)";
  for (const char* mode : {"all", "any", "uni"}) {
    body +=
        std::format("vote.sync.{}.pred %p0, %p1, %r1; selp.u32 %r0, 1, 0, %p0; put %r0;\n", mode);
  }
  for (const char* operand : {"b32 %r0{}, %r2", "b64 %r0{}, %d0"}) {
    body +=
        "match.any.sync." + std::vformat(operand, std::make_format_args("")) + ", %r1; put %r0;";
    body += "match.all.sync." + std::vformat(operand, std::make_format_args("|%p0")) +
            ", %r1; put %r0; selp.u32 %r0, 1, 0, %p0; put %r0;\n";
  }
  for (const char* operation : {"add.u32", "add.s32", "min.u32", "max.u32", "min.s32", "max.s32",
                                "and.b32", "or.b32", "xor.b32"}) {
    body += std::format("redux.sync.{} %r0, %v, %r1; put %r0;\n", operation);
  }
  return body;
}

uint32_t HighestLane(uint32_t members) { return 31 - std::countl_zero(members); }

Words EveryResult(const Thread& thread, uint32_t members) {
  const uint32_t ayes = members & thread.Lanes([](uint32_t t) { return Key(t) >= 2; });
  const uint32_t peers =
      members & thread.Lanes([&](uint32_t t) { return Key(t) == Key(thread.t); });
  const uint32_t leader = std::countr_zero(members);
  Words words = {ayes,
                 members & ~ayes,
                 leader,
                 leader == thread.lane(),
                 Value(thread.At(HighestLane(members))),
                 ayes == members,
                 ayes != 0,
                 ayes == members || ayes == 0};
  for (int width = 0; width < 2; ++width) {
    words.insert(words.end(), {peers, peers == members ? members : 0, peers == members});
  }
  const std::vector<std::function<uint32_t(uint32_t, uint32_t)>> operations = {
      std::plus(),
      std::plus(),
      [](uint32_t a, uint32_t b) { return std::min(a, b); },
      [](uint32_t a, uint32_t b) { return std::max(a, b); },
      [](int32_t a, int32_t b) { return std::min(a, b); },
      [](int32_t a, int32_t b) { return std::max(a, b); },
      std::bit_and(),
      std::bit_or(),
      std::bit_xor()};
  for (const auto& operation : operations) words.emplace_back(Fold(thread, members, operation));
  return words;
}

// Warps divide into 1, 2, 3, 8 or 32 groups. A thread whose mask is empty ends at once.
TEST_P(WarpTest, CollectivesKeepToTheirMemberMasks) {
  const auto group = [](uint32_t t) {
    const std::array groups = {0U, t % 2, Value(t) / 99 % 3, t % 32 / 4, t % 32};
    return groups[t / 32 % 5];
  };
  const auto members = [&](const Thread& thread) {
    const bool ends = thread.warp() >= 5 && group(thread.t) == 1;
    return ends ? 0 : thread.Lanes([&](uint32_t t) { return group(t) == group(thread.t); });
  };
  Expect(
      {.body = "get %r1; get %r2; get %r3; setp.eq.u32 %p2, %r1, 0; @%p2 ret;" + EveryCollective(),
       .has_rows = true},
      {Block(1), Block(48), Block(5, 7, 3), Block(MostThreads())},
      [&](const Thread& thread) {
        return members(thread) == 0 ? Words{} : EveryResult(thread, members(thread));
      },
      [&](const Thread& thread) {
        return Words{members(thread), Key(thread.t), HighestLane(members(thread))};
      });
}

TEST_P(WarpTest, AFullMaskLeavesOutLanesThatEndedOrNeverWere) {
  const auto stays = [](uint32_t t) { return t % 5 != 0; };
  Expect(
      {"get %r2; get %r3; rem.u32 %r4, %t, 5; setp.eq.u32 %p2, %r4, 0; @%p2 exit; mov.u32 %r1, "
       "-1;" +
       EveryCollective()},
      {Block(77)},
      [&](const Thread& thread) {
        return stays(thread.t) ? EveryResult(thread, thread.Lanes(stays)) : Words{};
      },
      [&](const Thread& thread) { return Words{Key(thread.t), HighestLane(thread.Lanes(stays))}; });
}

TEST_P(WarpTest, FloatReductionsOrderZerosAndNans) {
  if (OnNvidia()) GTEST_SKIP() << "needs sm_100a";
  // Warps hold: numbers, zeros, a few NaNs, only NaNs, and numbers in part of the lanes.
  const auto value = [](uint32_t t) -> uint32_t {
    if (t / 32 == 1) return t % 2 << 31;
    const bool is_nan = t / 32 == 3 || (t / 32 == 2 && t % 7 == 0);
    return is_nan ? Value(t) | 0x7f800001 : Value(t) & ~0x40000000;
  };
  const auto real = [](uint32_t bits) { return std::bit_cast<float>(bits); };
  std::string body = "get %r1;";
  for (int i = 0; i < 8; ++i) {
    body += std::format("redux.sync.{}{}{}.f32 %r0, %r1, -1; put %r0;", i & 1 ? "max" : "min",
                        i & 2 ? ".abs" : "", i & 4 ? ".NaN" : "");
  }
  const auto expected = [&](const Thread& thread) {
    Words words;
    for (int i = 0; i < 8; ++i) {
      const auto choose = [&](uint32_t a, uint32_t b) {
        if (std::isnan(real(a)) || std::isnan(real(b)))
          return std::isnan(real(a)) == (i >= 4) ? a : b;
        const bool is_less = real(a) == real(b) ? std::signbit(real(a)) : real(a) < real(b);
        return is_less == ((i & 1) == 0) ? a : b;
      };
      const uint32_t result =
          Fold(thread, thread.Lanes([](uint32_t) { return true; }), choose,
               [&](uint32_t t) { return i & 2 ? value(t) & INT32_MAX : value(t); });
      words.emplace_back(std::isnan(real(result)) ? INT32_MAX : result);
    }
    return words;
  };
  Expect({.body = body, .header = ".version 8.8\n.target sm_100a\n.address_size 64\n"},
         {Block(140)}, expected, [&](const Thread& thread) { return Words{value(thread.t)}; });
}

TEST_P(WarpTest, FormsWithoutAMaskTakeTheActiveLanes) {
  Expect({.body = R"(
  shfl.down.b32 %r0, %v, 3, 31; put %r0;
  setp.lt.s32 %p1, %v, 0; setp.lt.u32 %p2, %lane, 5; @%p2 ret;
  vote.ballot.b32 %r0, %p1; put %r0;
  vote.all.pred %p0, !%p2; selp.u32 %r0, 1, 0, %p0; put %r0;
  vote.any.pred %p0, %p2; selp.u32 %r0, 1, 0, %p0; put %r0;
  vote.uni.pred %p0, %p1; selp.u32 %r0, 1, 0, %p0; put %r0;)",
          .header = ".version 6.0\n.target sm_60\n.address_size 64\n"},
         {Block(96)}, [](const Thread& thread) {
           const uint32_t moved = Value(thread.lane() < 29 ? thread.t + 3 : thread.t);
           if (thread.lane() < 5) return Words{moved};
           return Words{moved,
                        thread.Lanes([](uint32_t t) { return t % 32 >= 5 && Value(t) >> 31; }), 1,
                        0, 0};
         });
}

TEST_P(WarpTest, WarpsOfOneWaveTakeDifferentPaths) {
  Expect({.body = R"(
  activemask.b32 %r0; put %r0;
  and.b32 %r1, %warp, 1; setp.eq.u32 %p1, %r1, 1; @%p1 bra.uni ODD;
  shfl.sync.idx.b32 %r0, %v, 3, 31, -1; put %r0; bra.uni LOOP;
ODD:
  call (%r0), neighbour, (%v); put %r0;
LOOP:
  mov.u32 %r2, 0; mov.u32 %r3, %v;
AGAIN:
  shfl.sync.bfly.b32 %r3, %r3, 4, 31, -1; add.u32 %r2, %r2, 1;
  setp.le.u32 %p2, %r2, %warp; @%p2 bra.uni AGAIN;
  put %r3;
  setp.lt.s32 %p3, %v, 0; @%p3 ret;
  activemask.b32 %r0; put %r0;)",
          .declarations = R"(
.func (.reg .b32 r) neighbour(.reg .b32 v) { shfl.sync.bfly.b32 r, v, 1, 31, -1; ret; })"},
         {Block(168)}, [](const Thread& thread) {
           const bool is_odd = thread.warp() % 2 == 1;
           Words words = {thread.Lanes([](uint32_t) { return true; }),
                          Value(is_odd ? thread.t ^ 1 : thread.At(3)),
                          Value(is_odd ? thread.t : thread.t ^ 4)};
           const auto stays = [](uint32_t t) { return Value(t) >> 31 == 0; };
           if (stays(thread.t)) words.emplace_back(thread.Lanes(stays));
           return words;
         });
}

// nvcc makes such code by itself, when it moves a test of the lane out of a loop.
TEST_P(WarpTest, LanesMeetAtCollectivesInDifferentArms) {
  const auto arm = [](const std::string& mask, int added) {
    return std::format(R"(
  add.u32 %r4, %v, {1}; mov.u32 %r5, 0;
LOOP{1}:
  shfl.sync.bfly.b32 %r6, %r4, 1, 31, {0}; mad.lo.u32 %r4, %r4, 3, %r6;
  add.u32 %r5, %r5, 1; setp.lt.u32 %p2, %r5, %r7; @%p2 bra LOOP{1};
  put %r4;
  st.shared.u32 [%slot], %r4; bar.warp.sync {0};
  xor.b32 %r6, %slot, 4; ld.shared.u32 %r6, [%r6]; put %r6;
  setp.lt.s32 %p3, %v, 0; vote.sync.ballot.b32 %r6, %p3, {0}; put %r6;
  redux.sync.add.u32 %r6, %v, {0}; put %r6; ret;)",
                       mask, added);
  };
  struct Case {
    std::string mask;
    std::function<uint32_t(const Thread&)> members;
  };
  const std::vector<Case> cases = {
      {"-1", [](const Thread&) { return ~0U; }},
      {"0xff0", [](const Thread& thread) { return thread.lane() - 4 < 8 ? 0xff0 : 0; }},
      {"%r1", [](const Thread& thread) { return 0xffU << (thread.lane() & 24); }}};
  for (const Case& c : cases) {
    SCOPED_TRACE(c.mask);
    const auto expected = [&](const Thread& thread) {
      const uint32_t members = c.members(thread);
      if (members == 0) return Words{};
      uint32_t own = Value(thread.t) + 1 + thread.t % 2;
      uint32_t other = Value(thread.t ^ 1) + 2 - thread.t % 2;
      for (uint32_t round = 0; round < thread.warp() + 2; ++round) {
        const uint32_t before = own;
        own = 3 * own + other;
        other = 3 * other + before;
      }
      return Words{own, other, members & thread.Lanes([](uint32_t t) { return Value(t) >> 31; }),
                   Fold(thread, members, std::plus())};
    };
    Expect({R"(
  get %r1; setp.eq.u32 %p0, %r1, 0; @%p0 ret;
  add.u32 %r7, %warp, 2; and.b32 %r2, %t, 1; setp.eq.u32 %p1, %r2, 1; @%p1 bra ODD;)" +
            arm(c.mask, 1) + "\nODD:" + arm(c.mask, 2)},
           {Block(96)}, expected, [&](const Thread& thread) { return Words{c.members(thread)}; });
  }
}

}  // namespace
}  // namespace ptxd::execution
