#include "tests/execution/threads/steps.h"

#include <algorithm>
#include <format>

namespace ptxd::execution::threads {
namespace {

using Members = Model::Members;

// The instruction lacks its mask, and may read %p and write %x.
Step Collective(const std::string& kind, uint32_t size, const std::string& instruction,
                const std::function<uint32_t(const Thread&, const Members&)>& compute) {
  size = std::min(size, 32U);
  const std::string mask = size == 32 ? ""
                                      : std::format("and.b32 %m, %t, {}; shl.b32 %m, {}, %m; ",
                                                    32 - size, (1U << size) - 1);
  return {std::format("{}and.b32 %x, %value, 1; setp.ne.u32 %p, %x, 0; mov.u32 %x, 0; {} {}; "
                      "mad.lo.u32 %value, %value, 3, %x;",
                      mask, instruction, size == 32 ? "-1" : "%m"),
          [=](Model& model, Thread& thread) {
            const auto result = model.Meet(thread, kind, size, compute);
            if (result) thread.value = 3 * thread.value + *result;
            return result.has_value();
          }};
}

// Sets %a to the address of the buffer's word `first + index`.
std::string Address(uint32_t first, const std::string& index) {
  return std::format("mad.wide.u32 %a, {}, 4, %memory; add.u64 %a, %a, {}; ", index, 4 * first);
}

}  // namespace

std::string Condition::Ptx() const {
  return std::format(
      "div.u32 %x, %t, {}; add.u32 %x, %x, {}; mad.lo.u32 %x, %x, {}, {}; shr.u32 %x, %x, 20; "
      "rem.u32 %x, %x, {}; setp.eq.u32 %p, %x, 0; ",
      size, size == 1 ? "%value" : "%epoch", factor, factor, odds);
}

bool Condition::Holds(const Thread& thread) const {
  const uint32_t number = thread.t / size + (size == 1 ? thread.value : thread.epoch);
  return ((number + 1) * factor >> 20) % odds == 0;
}

Step Mix(uint32_t constant) {
  return {
      std::format(
          "mad.lo.u32 %value, %value, 5, {}; shr.u32 %x, %value, 7; xor.b32 %value, %value, %x;",
          constant),
      [=](Model&, Thread& thread) {
        thread.value = 5 * thread.value + constant;
        thread.value ^= thread.value >> 7;
        return true;
      }};
}

Step Shuffle(uint32_t size) {
  return Collective("shfl", size, "shfl.sync.bfly.b32 %x, %value, 1, 31,",
                    [](const Thread& me, const Members& members) {
                      return (*std::ranges::find(members, me.t ^ 1, &Thread::t))->value;
                    });
}

Step Ballot(uint32_t size) {
  return Collective("vote", size, "vote.sync.ballot.b32 %x, %p,",
                    [](const Thread&, const Members& members) {
                      uint32_t lanes = 0;
                      for (const Thread* member : members)
                        lanes |= member->value % 2 << member->t % 32;
                      return lanes;
                    });
}

Step Sum(uint32_t size) {
  return Collective("redux", size, "redux.sync.add.u32 %x, %value,",
                    [](const Thread&, const Members& members) {
                      uint32_t sum = 0;
                      for (const Thread* member : members) sum += member->value;
                      return sum;
                    });
}

Step SyncWarp(uint32_t size) {
  return Collective("sync", size, "bar.warp.sync", [](const Thread&, const Members&) { return 0; });
}

Step Barrier(bool is_aligned, const std::string& operands) {
  return {std::format("{}.sync {};", is_aligned ? "bar" : "barrier", operands),
          [](Model& model, Thread& thread) {
            return model
                .Meet(thread, "barrier", kMostThreads,
                      [](const Thread&, const Members&) { return 0; })
                .has_value();
          }};
}

Step CountOdd(bool is_aligned, const std::string& operands) {
  return {std::format("and.b32 %x, %value, 1; setp.ne.u32 %p, %x, 0; {}.red.popc.u32 %x, {}, %p; "
                      "add.u32 %value, %value, %x;",
                      is_aligned ? "bar" : "barrier", operands),
          [](Model& model, Thread& thread) {
            const auto count =
                model.Meet(thread, "popc", kMostThreads, [](const Thread&, const Members& members) {
                  return std::ranges::count_if(
                      members, [](const Thread* member) { return member->value % 2 == 1; });
                });
            thread.value += count.value_or(0);
            return count.has_value();
          }};
}

Step WriteSlot() {
  return {Address(kSlots, "%t") + "st.global.u32 [%a], %value;", [](Model& model, Thread& thread) {
            model.memory[kSlots + thread.t] = thread.value;
            return true;
          }};
}

Step ReadSlot(uint32_t distance, uint32_t threads) {
  return {std::format("add.u32 %x, %t, {}; rem.u32 %x, %x, {}; ", distance, threads) +
              Address(kSlots, "%x") + "ld.global.u32 %x, [%a]; add.u32 %value, %value, %x;",
          [=](Model& model, Thread& thread) {
            thread.value += model.memory[kSlots + (thread.t + distance) % threads];
            return true;
          }};
}

Step AddLocked(uint32_t sort) {
  const std::string take[] = {
      "TRY: atom.global.cas.b32 %x, [%a], 0, 1; setp.ne.u32 %p, %x, 0; @%p bra TRY;",
      "TRY: ld.volatile.global.u32 %x, [%a]; setp.ne.u32 %p, %x, 0; @%p bra TRY; "
      "atom.global.exch.b32 %x, [%a], 1; setp.ne.u32 %p, %x, 0; @%p bra TRY;",
      "atom.global.add.u32 %m, [%a], 1; TRY: ld.acquire.gpu.global.u32 %x, [%a+4]; "
      "setp.ne.u32 %p, %x, %m; @%p bra TRY;"};
  const std::string give[] = {"atom.global.exch.b32 %x, [%a], 0;", "st.global.u32 [%a], 0;",
                              "red.global.add.u32 [%a+4], 1;"};
  return {std::format("{{ {}{} membar.gl; ld.global.u32 %x, [%memory+{}]; add.u32 %x, %x, %value; "
                      "st.global.u32 [%memory+{}], %x; membar.gl; {} }}",
                      Address(kLocks + 2 * sort, "0"), take[sort], 4 * (kTotals + sort),
                      4 * (kTotals + sort), give[sort]),
          [=](Model& model, Thread& thread) {
            model.memory[kTotals + sort] += thread.value;
            return true;
          }};
}

Step HandOver(uint32_t size, bool downwards, uint32_t threads) {
  const int from = downwards ? 1 : -1;
  return {
      std::format("{{ mad.lo.u32 %x, %epoch, {}, %t; {}add.u32 %m, %t, {}; setp.ge.u32 %p, %m, {}; "
                  "@%p bra FIRST; "
                  "xor.b32 %m, %m, %t; setp.ge.u32 %p, %m, {}; @%p bra FIRST; "
                  "WAIT: ld.volatile.global.u32 %x, [%a+{}]; setp.eq.u32 %p, %x, 0; @%p bra WAIT; "
                  "add.u32 %value, %value, %x; FIRST: or.b32 %x, %value, 1; st.volatile.global.u32 "
                  "[%a], %x; "
                  "add.u32 %epoch, %epoch, 1; }}",
                  kMostThreads, Address(kMail, "%x"), from, threads, size, 4 * from),
      [=](Model& model, Thread& thread) {
        uint32_t* mail = &model.memory[kMail + kMostThreads * thread.epoch + thread.t];
        if (const uint32_t other = thread.t + from; other < threads && (other ^ thread.t) < size) {
          if (mail[from] == 0) return false;
          thread.value += mail[from];
        }
        *mail = thread.value | 1;
        ++thread.epoch;
        return true;
      }};
}

Step End() {
  return {Address(0, "%t") + "st.global.u32 [%a], %value; exit;", [](Model& model, Thread& thread) {
            model.memory[thread.t] = thread.value;
            thread.has_ended = true;
            return true;
          }};
}

}  // namespace ptxd::execution::threads
