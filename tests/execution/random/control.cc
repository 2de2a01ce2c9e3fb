#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tests/execution/random/statements.h"

namespace ptxd::execution::random {
namespace {

template <typename Predicate>
Active Where(Active active, Predicate holds) {
  std::erase_if(active, std::not_fn(holds));
  return active;
}

}  // namespace

unsigned Generator::Register(unsigned bits) {
  const auto first = std::ranges::find(kRegisterBits, bits) - kRegisterBits.begin();
  return first + Below(std::ranges::count(kRegisterBits, bits));
}

Statement Generator::Sequence(Place place, unsigned length) {
  std::vector<Statement> parts;
  std::string text;
  for (unsigned i = 0; i < length; ++i) text += parts.emplace_back(Any(place)).text;
  return {text, [parts = std::move(parts)](Block& block, Active& active) {
            for (const Statement& part : parts) part.run(block, active);
          }};
}

Statement Generator::Any(Place place) {
  const unsigned kind = Below(40);
  if (kind < 4 && place.depth < kMaxDepth) return Branch(place);
  if (kind < 6 && place.depth < kMaxDepth) return Loop(place);
  if (kind == 6 && place.depth == 0) return Leave();
  if (kind == 7 && place.is_uniform) return CountAtBarrier();
  if (kind < 10 && place.is_uniform) return Exchange();
  if (kind < 13) return Shuffle(place);
  if (kind < 16) return Poll(place);
  if (kind < 21) return Access();
  if (kind < 22) return Guarded(Tally());
  if (kind < 25) return Scramble();
  return Compute();
}

// Puts a guard on the last instruction, which must be all that has an effect.
Statement Generator::Guarded(Statement inner) {
  const unsigned guard = Register(1);
  const bool negated = Below(2) == 0;
  const size_t last_line = inner.text.rfind('\n', inner.text.size() - 2) + 1;
  inner.text.insert(last_line, std::format("@{}%v{} ", negated ? "!" : "", guard));
  return {inner.text, [=](Block& block, Active& active) {
            Active chosen = Where(active, [&](unsigned t) {
              return (block.threads[t].registers[guard] != 0) != negated;
            });
            inner.run(block, chosen);
          }};
}

// The condition is a bit of the block's word, of the thread's number or of its hash, or a
// predicate.
Statement Generator::Branch(Place place) {
  const unsigned kind = Below(4);
  const unsigned bit = 1U << Below(7);
  const unsigned predicate = Register(1);
  const Place inside = {place.depth + 1, place.is_uniform && kind == 0};
  const Statement yes = Sequence(inside, 1 + Below(5));
  const Statement no = Sequence(inside, Below(4));
  constexpr std::array kWords = {"%uniform", "%thread", "%sum"};
  const std::string condition =
      kind == 3 ? std::format("mov.pred %q, %v{};\n", predicate)
                : std::format("and.b32 %t0, {}, {};\nsetp.ne.b32 %q, %t0, 0;\n", kWords[kind], bit);
  return {std::format("{0}vote.sync.ballot.b32 %members{1}, %q, %members{2};\n@!%q bra ELSE{3};\n"
                      "{4}bra JOIN{3};\nELSE{3}:\nxor.b32 %members{1}, %members{1}, %members{2};\n"
                      "{5}JOIN{3}:\n",
                      condition, inside.depth, place.depth, labels_++, yes.text, no.text),
          [=](Block& block, Active& active) {
            const auto holds = [&](unsigned t) {
              const Thread& thread = block.threads[t];
              if (kind == 3) return thread.registers[predicate] != 0;
              return (std::array{block.uniform, t, thread.sum}[kind] & bit) != 0;
            };
            Active taken = Where(active, holds);
            Active others = Where(active, std::not_fn(holds));
            yes.run(block, taken);
            no.run(block, others);
          }};
}

// Its exit is in the middle, and each block, warp or thread has its own number of trips.
Statement Generator::Loop(Place place) {
  const unsigned kind = Below(3);
  const Place inside = {place.depth + 1, place.is_uniform && kind == 0};
  const Statement head = Sequence(inside, Below(3));
  const Statement tail = Sequence(inside, 1 + Below(4));
  constexpr std::array kWords = {"%uniform", "%thread", "%sum"};
  return {std::format("bfe.u32 %trips{1}, {0}, 5, 2;\nmov.b32 %members{1}, %members{2};\nLOOP{3}:\n"
                      "{4}setp.ne.b32 %q, %trips{1}, 0;\n"
                      "vote.sync.ballot.b32 %members{1}, %q, %members{1};\n@!%q bra END{3};\n"
                      "{5}sub.u32 %trips{1}, %trips{1}, 1;\nbra LOOP{3};\nEND{3}:\n",
                      kWords[kind], inside.depth, place.depth, labels_++, head.text, tail.text),
          [=](Block& block, Active& active) {
            std::vector<unsigned> trips(block.threads.size());
            for (const unsigned t : active) {
              trips[t] = std::array{block.uniform, t, block.threads[t].sum}[kind] / 32 % 4;
            }
            Active looping = active;
            for (unsigned trip = 0; !looping.empty(); ++trip) {
              head.run(block, looping);
              looping = Where(looping, [&](unsigned t) { return trip < trips[t]; });
              tail.run(block, looping);
            }
          }};
}

// Ends some scattered threads, or a whole warp.
Statement Generator::Leave() {
  const bool by_warp = Below(2) == 0;
  const unsigned value = Below(4);
  return {std::format("bfe.u32 %t0, {}, 5, 2;\nsetp.ne.b32 %q, %t0, {};\n"
                      "vote.sync.ballot.b32 %members0, %q, %members0;\n@!%q bra DONE;\n",
                      by_warp ? "%thread" : "%sum", value),
          [=](Block& block, Active& active) {
            std::erase_if(active, [&](unsigned t) {
              return (by_warp ? t : block.threads[t].sum) / 32 % 4 == value;
            });
          }};
}

}  // namespace ptxd::execution::random
