#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tests/execution/random/statements.h"

namespace ptxd::execution::random {
namespace {

// Writes `value(thread)` to a register of each active thread, all at once.
Statement Collective(std::string text, unsigned result,
                     const std::function<uint64_t(const Block&, const Active&, unsigned)>& value) {
  const auto run = [=](Block& block, Active& active) {
    std::vector<uint64_t> values;
    values.reserve(active.size());
    for (const unsigned t : active) values.push_back(value(block, active, t));
    for (size_t i = 0; i < active.size(); ++i)
      block.threads[active[i]].registers[result] = values[i];
  };
  return Hashed({std::move(text), run}, result);
}

}  // namespace

// What comes from a lane that takes no part is undefined, so the thread's own value replaces it.
Statement Generator::Shuffle(Place place) {
  constexpr std::array kModes = {"up", "down", "bfly", "idx"};
  constexpr std::array kSourceLanes = {"sub.u32 %t0, %lane, %t0", "add.u32 %t0, %lane, %t0",
                                       "xor.b32 %t0, %lane, %t0", "mov.b32 %t0, %t0"};
  const unsigned mode = Below(4);
  const unsigned data = Register(32);
  const unsigned varying = Register(32);
  const unsigned result = Register(32);
  const bool is_constant = Below(3) != 0;
  const unsigned constant = Below(2) == 0 ? 1U << Below(5) : Below(32);
  const std::string text = std::format(
      "and.b32 %t0, {0}, 31;\nshfl.sync.{1}.b32 %t1, %v{2}, %t0, {3}, %members{4};\n{5};\n"
      "shr.b32 %t0, %members{4}, %t0;\nand.b32 %t0, %t0, 1;\nsetp.ne.b32 %q, %t0, 0;\n"
      "selp.b32 %v{6}, %t1, %v{2}, %q;\n",
      is_constant ? std::to_string(constant) : std::format("%v{}", varying), kModes[mode], data,
      mode == 0 ? 0 : 31, place.depth, kSourceLanes[mode], result);
  return Collective(text, result, [=](const Block& block, const Active& active, unsigned t) {
    const unsigned lane = t % 32;
    const unsigned by = is_constant ? constant : block.threads[t].registers[varying] % 32;
    const unsigned from = std::array{lane - by, lane + by, lane ^ by, by}[mode];
    const bool is_there = from < 32 && std::ranges::binary_search(active, t - lane + from);
    return block.threads[is_there ? t - lane + from : t].registers[data];
  });
}

Statement Generator::Poll(Place place) {
  enum Kind { kAll, kAny, kBallot, kAdd, kMax, kMatch, kKinds };
  constexpr std::array kSpellings = {"vote.sync.all.pred",   "vote.sync.any.pred",
                                     "vote.sync.ballot.b32", "redux.sync.add.u32",
                                     "redux.sync.max.u32",   "match.any.sync.b32"};
  const auto kind = static_cast<Kind>(Below(kKinds));
  const unsigned data = Register(kind <= kBallot ? 1 : 32);
  const unsigned result = Register(kind < kBallot ? 1 : 32);
  const std::string text =
      std::format("{} %v{}, %v{}, %members{};\n", kSpellings[kind], result, data, place.depth);
  return Collective(text, result, [=](const Block& block, const Active& active, unsigned t) {
    uint32_t answer = kind == kAll;
    for (const unsigned peer : active) {
      if (peer / 32 != t / 32) continue;
      const uint32_t value = block.threads[peer].registers[data];
      const uint32_t matches = value == block.threads[t].registers[data];
      answer =
          std::array{answer & value, answer | value,          answer | value << peer % 32,
                     answer + value, std::max(answer, value), answer | matches << peer % 32}[kind];
    }
    return answer;
  });
}

// Each thread posts a word and, between two barriers, reads another's.
Statement Generator::Exchange() {
  const unsigned board = Below(2);
  const unsigned data = Register(32);
  const unsigned index = Register(32);
  const unsigned result = Register(32);
  const std::string text = std::format(
      "mad.wide.u32 %address, %thread, 4, %board{0};\nst.{1}.b32 [%address], %v{2};\nbar.sync 0;\n"
      "rem.u32 %t0, %v{3}, {4};\nmad.wide.u32 %address, %t0, 4, %board{0};\n"
      "ld.{1}.b32 %v{5}, [%address];\nbar.sync 0;\n",
      board, board == 0 ? "global" : "shared", data, index, threads_, result);
  const auto run = [=](Block& block, Active& active) {
    std::vector<Thread>& threads = block.threads;
    for (const unsigned t : active) threads[t].posted[board] = threads[t].registers[data];
    for (const unsigned t : active) {
      const Thread& other = threads[threads[t].registers[index] % threads.size()];
      threads[t].registers[result] = other.posted[board];
    }
  };
  return Hashed({text, run}, result);
}

Statement Generator::CountAtBarrier() {
  const unsigned data = Register(1);
  const unsigned result = Register(32);
  return Collective(std::format("bar.red.popc.u32 %v{}, 0, %v{};\n", result, data), result,
                    [=](const Block& block, const Active& active, unsigned) {
                      return std::ranges::count_if(active, [&](unsigned t) {
                        return block.threads[t].registers[data] != 0;
                      });
                    });
}

}  // namespace ptxd::execution::random
