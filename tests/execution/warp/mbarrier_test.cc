// mbarrier objects, and the bulk copies that signal them. To try spellings, each thread runs one.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <format>
#include <string>
#include <vector>

#include "tests/execution/memory/spellings.h"
#include "tests/execution/warp/kernel.h"

namespace ptxd::execution {
namespace {

// The thread's own object is at %r8, or in generic addressing at %d1.
const std::string kOwnObject = R"(
  .shared .align 8 .b64 objects[256];
  mov.u32 %r8, objects; mad.lo.u32 %r8, %t, 8, %r8; cvt.u64.u32 %d1, %r8; cvta.shared.u64 %d1, %d1;
)";

std::string Object(const Access& access) { return access.space.empty() ? "[%d1]" : "[%r8]"; }

std::string InThread(size_t t, const std::string& code) {
  return std::format("setp.ne.u32 %p9, %t, {0}; @%p9 bra SKIP{0};\n  {1}\nSKIP{0}:\n", t, code);
}

// An object that expects 5 arrivals and 64 bytes gets one operation. Then the bytes that should be
// left complete, and the thread counts the arrivals that end this phase and the next.
TEST_P(WarpTest, EveryMbarrierUpdate) {
  struct Effect {
    uint32_t arrivals = 0;
    uint32_t drops = 0;
    uint32_t bytes = 64;
    Words results;
  };
  std::vector<Effect> effects;
  std::string body =
      kOwnObject + "mbarrier.init.shared.b64 [%r8], 5; mbarrier.expect_tx.shared.b64 [%r8], 64;\n";
  for (const Access& access :
       CoveringSpellings({"MbarrierInit", "MbarrierInval", "MbarrierTransaction", "MbarrierArrive",
                          "MbarrierArriveAfterCopies"})) {
    Effect effect;
    std::string code = access.text + " " + Object(access);
    if (access.Has("init")) {
      code = std::format(
          "mbarrier.inval.shared.b64 [%r8]; {}, 4; mbarrier.expect_tx.shared.b64 [%r8], 64;", code);
      effect = {.arrivals = 1, .drops = 1};
    } else if (access.Has("inval")) {
      code += "; mbarrier.init.shared.b64 [%r8], 5; mbarrier.expect_tx.shared.b64 [%r8], 64;";
    } else if (access.Has("async")) {
      code += "; cp.async.wait_all; nanosleep.u32 2000;";
      effect.arrivals = access.Has("noinc") ? 1 : 0;
    } else if (!access.Has("arrive") && !access.Has("arrive_drop")) {
      code += ", 16;";
      effect.bytes = access.Has("expect_tx") ? 80 : 48;
    } else {
      const bool is_counted =
          access.Has("noComplete") || (!access.Has("expect_tx") && effects.size() % 2 == 0);
      code = std::format("{} {}, {}{};", access.text, access.Has("shared::cluster") ? "_" : "%d2",
                         Object(access),
                         is_counted                ? ", 2"
                         : access.Has("expect_tx") ? ", 32"
                                                   : "");
      effect.arrivals = is_counted ? 2 : 1;
      effect.drops = access.Has("arrive_drop") ? effect.arrivals : 0;
      effect.bytes = access.Has("expect_tx") ? 96 : 64;
      if (access.Has("noComplete")) {
        code += "mbarrier.pending_count.b64 %r0, %d2; put %r0;";
        effect.results = {5};
      }
    }
    body += InThread(effects.size(), code);
    effects.push_back(effect);
  }
  body += R"(
  get %r1; mbarrier.complete_tx.shared.b64 [%r8], %r1; mov.u32 %r2, 0;
PHASE:
  mov.u32 %r3, 0;
ARRIVE:
  mbarrier.arrive.shared.b64 _, [%r8]; add.u32 %r3, %r3, 1;
  mbarrier.test_wait.parity.shared.b64 %p1, [%r8], %r2;
  setp.lt.and.u32 %p2, %r3, 9, !%p1; @%p2 bra ARRIVE;
  put %r3; add.u32 %r2, %r2, 1; setp.lt.u32 %p3, %r2, 2; @%p3 bra PHASE;)";
  Expect(
      {.body = body}, {Block(effects.size())},
      [&](const Thread& thread) {
        const Effect& effect = effects[thread.t];
        Words words = effect.results;
        words.insert(words.end(), {5 - effect.arrivals, 5 - effect.drops});
        return words;
      },
      [&](const Thread& thread) { return Words{effects[thread.t].bytes}; });
}

// Phase 0 is complete, with its state in %d2. Phase 1, with %d3, has its arrivals but lacks bytes.
TEST_P(WarpTest, EveryMbarrierTest) {
  std::string body = kOwnObject + R"(
  mbarrier.init.shared.b64 [%r8], 1; mbarrier.arrive.shared.b64 %d2, [%r8];
  mbarrier.test_wait.shared.b64 %p0, [%r8], %d2; selp.u32 %r0, 1, 0, %p0; put %r0;
  mbarrier.arrive.expect_tx.shared.b64 %d3, [%r8], 1048575;)";
  const std::vector<Access> tests = CoveringSpellings({"MbarrierTest"});
  for (size_t i = 0; i < tests.size(); ++i) {
    const Access& test = tests[i];
    body += InThread(
        i, std::format("{0} %p1, {1}, {2}{4}; {0} %p2, {1}, {3}{4};", test.text, Object(test),
                       test.Has("parity") ? "0" : "%d2", test.Has("parity") ? "1" : "%d3",
                       test.Has("try_wait") && i % 2 == 0 ? ", 100" : ""));
  }
  body += R"(selp.u32 %r0, 1, 0, %p1; put %r0; selp.u32 %r0, 1, 0, %p2; put %r0;
  mbarrier.complete_tx.shared.b64 [%r8], 1048575;
  mbarrier.test_wait.shared.b64 %p0, [%r8], %d3; selp.u32 %r0, 1, 0, %p0; put %r0;)";
  Expect({body}, {Block(tests.size())}, [](const Thread&) { return Words{1, 1, 0, 1}; });
}

TEST_P(WarpTest, AllThreadsArriveAndWaitInPhases) {
  Expect({.body = R"(
  .shared .align 8 .b64 object;
  setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [object], %n; bar.sync 0;
  mov.u32 %r1, 0; mov.u32 %r2, slots;
ROUND:
  add.u32 %r0, %v, %r1; st.shared.u32 [%slot], %r0; mbarrier.arrive.shared.b64 %d0, [object];
FULL: mbarrier.try_wait.shared.b64 %p1, [object], %d0; @!%p1 bra FULL;
  add.u32 %r3, %t, 41; rem.u32 %r3, %r3, %n; mad.lo.u32 %r3, %r3, 4, %r2;
  ld.shared.u32 %r0, [%r3]; put %r0; mbarrier.arrive.shared.b64 _, [object];
FREE: mbarrier.test_wait.parity.shared.b64 %p2, [object], 1; @!%p2 bra FREE;
  add.u32 %r1, %r1, 1; setp.lt.u32 %p3, %r1, 2; @%p3 bra ROUND;)"},
         {Block(150)}, [](const Thread& thread) {
           const uint32_t first = Value((thread.t + 41) % thread.count);
           return Words{first, first + 1};
         });
}

// Thread 32 copies four words of its input for each round, and warp 0 reads them.
TEST_P(WarpTest, AProducerWarpFeedsAConsumerByBulkCopies) {
  Expect(
      {.body = R"(
  .shared .align 8 .b64 full, empty;
  setp.ne.u32 %p0, %t, 32; @%p0 bra READY;
  mbarrier.init.shared.b64 [full], 1; mbarrier.init.shared.b64 [empty], 32; fence.proxy.async;
READY:
  bar.sync 0; mov.u32 %r1, 0; setp.eq.u32 %p1, %warp, 0; @%p1 bra CONSUME; @%p0 ret;
PRODUCE:
  mbarrier.arrive.expect_tx.shared.b64 _, [full], 16;
  cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [slots], [%in], 16, [full];
  add.u64 %in, %in, 16; and.b32 %r2, %r1, 1;
EMPTY: mbarrier.try_wait.parity.shared.b64 %p2, [empty], %r2; @!%p2 bra EMPTY;
  add.u32 %r1, %r1, 1; setp.lt.u32 %p3, %r1, 3; @%p3 bra PRODUCE;
  ret;
CONSUME:
  and.b32 %r2, %r1, 1;
FULL: mbarrier.try_wait.parity.shared.b64 %p4, [full], %r2; @!%p4 bra FULL;
  ld.shared.u32 %r0, [slots+12]; put %r0; mbarrier.arrive.shared.b64 _, [empty];
  add.u32 %r1, %r1, 1; setp.lt.u32 %p5, %r1, 3; @%p5 bra CONSUME;)"},
      {Block(64)},
      [](const Thread& thread) { return thread.warp() == 0 ? Words{4, 8, 12} : Words{}; },
      [](const Thread&) { return Words{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}; });
}

template <typename Real, typename Bits>
uint64_t Sum(uint64_t a, uint64_t b) {
  const auto real = [](uint64_t bits) { return std::bit_cast<Real>(static_cast<Bits>(bits)); };
  return std::bit_cast<Bits>(static_cast<Real>(real(a) + real(b)));
}

uint64_t FloatSum(ptx::Type type, uint64_t a, uint64_t b) {
  if (type == ptx::Type::kF64) return Sum<double, uint64_t>(a, b);
  if (type == ptx::Type::kF16) return Sum<_Float16, uint16_t>(a, b);
  if (type == ptx::Type::kBf16) {
    const uint64_t wide = Sum<float, uint32_t>(a << 16, b << 16);
    return (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  const auto flush = [](uint64_t bits) { return bits & 0x7f800000 ? bits : bits & 0x80000000; };
  return flush(Sum<float, uint32_t>(flush(a), flush(b)));
}

uint64_t Reduced(const Access& access, uint64_t old, uint64_t value) {
  if (!access.Has("reduce")) return value;
  if (access.Has("and")) return old & value;
  if (access.Has("or")) return old | value;
  if (access.Has("xor")) return old ^ value;
  if (access.Has("inc")) return old >= value ? 0 : old + 1;
  if (access.Has("dec")) return old == 0 || old > value ? value : old - 1;
  const bool is_float = ptx::IsFloat(access.type);
  if (access.Has("add")) return is_float ? FloatSum(access.type, old, value) : old + value;
  const uint64_t sign = uint64_t{1} << (ptx::Bits(access.type) - 1);
  const auto rank = [&](uint64_t bits) {
    if (is_float && (bits & sign) != 0) return sign - 1 - (bits ^ sign);
    return is_float || ptx::IsSigned(access.type) ? bits ^ sign : bits;
  };
  return (rank(old) < rank(value)) == access.Has("min") ? old : value;
}

// Eight words for the source, then eight for the destination. As floats of any width they are
// finite, and the first ones are zeros and denormals.
std::array<uint32_t, 16> BulkOperands(uint32_t t) {
  std::array<uint32_t, 16> words{};
  for (uint32_t i = 0; i < 16; ++i) words[i] = Value(16 * t + i) & 0xbfffbfff;
  words[0] = 0x80000000;
  words[8] = 0;
  words[1] = 0x00010002;
  words[9] = 0x00020001;
  return words;
}

constexpr uint32_t kByteMask = 0x8d36;

Words BulkResult(const Access& access, uint32_t t) {
  std::array<uint32_t, 16> words = BulkOperands(t);
  auto* bytes = reinterpret_cast<char*>(words.data());
  const unsigned step = access.Has("reduce") ? access.bytes() : 1;
  for (unsigned at = 0; at < 32; at += step) {
    if (access.Has("cp_mask") && (kByteMask >> at % 16 & 1) == 0) continue;
    uint64_t value = 0;
    uint64_t old = 0;
    if (!access.Has("st")) std::memcpy(&value, bytes + at, step);
    std::memcpy(&old, bytes + 32 + at, step);
    value = Reduced(access, old, value);
    std::memcpy(bytes + 32 + at, &value, step);
  }
  return {words.begin() + 8, words.end()};
}

// The operands are at %in in global memory, and at %r7 in shared memory.
std::string BulkCode(const Access& access) {
  const std::string hint = access.Has("L2::cache_hint") ? ", %d4" : "";
  if (access.Has("st"))
    return access.text + (access.space.empty() ? " [%d5+32]" : " [%r7+32]") + ", 32, 0;";
  if (access.Has("bulk_group")) {
    return std::format("{} [%in+32], [%r7], %r6{}{}; mov.u64 %d5, %in;", access.text, hint,
                       access.Has("cp_mask") ? std::format(", {}", kByteMask) : "");
  }
  return std::format("{} [%r7+32], [{}], %r6, [%r8]{}; mov.u32 %r5, 32;", access.text,
                     access.Has("global") ? "%in" : "%r7", hint);
}

class BulkTest : public WarpTest {
 protected:
  static void ExpectTransfers(const std::vector<Access>& accesses, int sm) {
    std::string body = kOwnObject + R"(
  .shared .align 16 .b8 operands[16384];
  mov.u32 %r7, operands; mad.lo.u32 %r7, %t, 64, %r7; cvt.u64.u32 %d5, %r7; cvta.shared.u64 %d5, %d5;
  mbarrier.init.shared.b64 [%r8], 1; mov.u32 %r6, 32; mov.u32 %r5, 0;
  createpolicy.fractional.L2::evict_last.b64 %d4; cp.async.bulk.prefetch.L2.global [%in], 64;)";
    for (int at = 0; at < 64; at += 16) {
      body += std::format("ld.global.v4.u32 {0}, [%in+{1}]; st.shared.v4.u32 [%r7+{1}], {0};\n",
                          RegisterList("%r", 4), at);
    }
    body += "fence.proxy.async;\n";
    for (size_t i = 0; i < accesses.size(); ++i) body += InThread(i, BulkCode(accesses[i]));
    body += R"(
  cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; cp.async.bulk.wait_group 0;
  mbarrier.arrive.expect_tx.shared.b64 %d2, [%r8], %r5;
WAIT: mbarrier.try_wait.shared.b64 %p1, [%r8], %d2; @!%p1 bra WAIT;
  fence.proxy.async;)";
    for (int at = 32; at < 64; at += 4)
      body += std::format("ld.volatile.u32 %r0, [%d5+{}]; put %r0;", at);
    Expect(
        {.body = body, .header = Header(sm)}, {Block(accesses.size())},
        [&](const Thread& thread) { return BulkResult(accesses[thread.t], thread.t); },
        [](const Thread& thread) {
          const std::array<uint32_t, 16> words = BulkOperands(thread.t);
          return Words(words.begin(), words.end());
        });
  }
};
PTXD_ON_EVERY_TARGET(BulkTest);

TEST_P(BulkTest, CopiesAndReducesWithGlobalMemory) {
  std::vector<Access> accesses = CoveringSpellings({"BulkCopy", "BulkReduce"});
  std::erase_if(accesses, [](const Access& access) { return !access.Has("global"); });
  ExpectTransfers(accesses, 90);
}

TEST_P(BulkTest, CopiesAndReducesWithinSharedMemory) {
  std::vector<Access> accesses = CoveringSpellings({"BulkCopy", "BulkReduce"});
  std::erase_if(accesses, [](const Access& access) { return access.Has("global"); });
  ExpectTransfers(accesses, 90);
}

TEST_P(BulkTest, MasksBytesAndStoresZeros) {
  if (OnNvidia()) GTEST_SKIP() << "needs sm_100";
  ExpectTransfers(CoveringSpellings({"BulkCopyMasked", "BulkStore"}), 100);
}

}  // namespace
}  // namespace ptxd::execution
