#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <format>
#include <random>
#include <span>

#include "tests/execution/harness.h"
#include "tests/execution/memory/spellings.h"

namespace ptxd::execution {
namespace {

using ptx::Type;
using AtomicTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(AtomicTest);

// Packed halves are two elements.
Type ElementOf(Type type) {
  if (type == Type::kF16x2) return Type::kF16;
  return type == Type::kBf16x2 ? Type::kBf16 : type;
}

double ToDouble(Type type, uint64_t bits) {
  if (type == Type::kF16) return std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
  if (type == Type::kF64) return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<uint32_t>(type == Type::kBf16 ? bits << 16 : bits));
}

// Rounding a sum twice is harmless when the first format is over twice as precise.
uint64_t FromDouble(Type type, double value) {
  if (type == Type::kF64) return std::bit_cast<uint64_t>(value);
  const auto single = static_cast<float>(value);
  if (type == Type::kF16) return std::bit_cast<uint16_t>(static_cast<_Float16>(single));
  const auto bits = std::bit_cast<uint32_t>(single);
  if (type == Type::kF32) return bits;
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

uint64_t FloatReference(const Access& a, uint64_t old, uint64_t operand) {
  const Type type = ElementOf(a.type);
  const auto flush = [&](double x) {
    const bool flushes = type == Type::kF32 && a.space != "shared";
    return flushes && std::abs(x) < 0x1p-126 ? std::copysign(0.0, x) : x;
  };
  const double x = flush(ToDouble(type, old));
  const double y = flush(ToDouble(type, operand));
  if (a.Has("add")) return FromDouble(type, flush(x + y));
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) ? operand : old;
  const bool less = x < y || (x == y && std::signbit(x));
  return less == a.Has("min") ? old : operand;
}

uint64_t Reference(const Access& a, uint64_t old, uint64_t operand) {
  if (ptx::IsFloat(a.type)) return FloatReference(a, old, operand);
  const uint64_t sign = ptx::IsSigned(a.type) ? uint64_t{1} << (ptx::Bits(a.type) - 1) : 0;
  const bool less = (old ^ sign) < (operand ^ sign);
  if (a.Has("min") || a.Has("max")) return less == a.Has("min") ? old : operand;
  if (a.Has("add")) return old + operand;
  if (a.Has("and")) return old & operand;
  if (a.Has("or")) return old | operand;
  if (a.Has("xor")) return old ^ operand;
  if (a.Has("inc")) return old >= operand ? 0 : old + 1;
  if (a.Has("dec")) return old == 0 || old > operand ? operand : old - 1;
  if (a.Has("cas")) return old == operand ? 42 : old;
  return operand;
}

// Zeros, denormals, the least normal, infinities, NaNs and extremes, at every width.
uint64_t Sample(Type type, std::mt19937_64& random) {
  const unsigned bits = ptx::Bits(type);
  const uint64_t sign = uint64_t{1} << (bits - 1);
  const unsigned fraction = type == Type::kF16    ? 10
                            : type == Type::kBf16 ? 7
                            : bits == 64          ? 52
                                                  : bits - 9;
  const uint64_t normal = uint64_t{1} << fraction;
  const uint64_t edges[] = {0, 1, 2, normal - 1, normal, normal + 1, sign - normal, sign - 1};
  if (random() % 4 == 0) return random() & (2 * sign - 1);
  return edges[random() % std::size(edges)] | (random() % 2 * sign);
}

constexpr size_t kThreads = 64;
constexpr size_t kCell = 16;
constexpr size_t kStride = kThreads * kCell;

std::string Case(const Access& a, size_t index) {
  const std::string operand = RegisterList(std::format("%a{}_", ptx::Bits(a.type)), a.count);
  const std::string old = RegisterList(std::format("%d{}_", ptx::Bits(a.type)), a.count);
  const std::string cell = std::format("[%cells+{}]", index * kStride);
  std::string text;
  for (unsigned i = 0; i < a.count; ++i) {
    text += std::format("ld.global.b{0} %a{0}_{1}, [%operands+{2}];\n", ptx::Bits(a.type), i,
                        index * kStride + i * a.bytes());
  }
  const bool shared = a.space == "shared";
  if (shared) text += "ld.global.b128 %q, " + cell + "; st.volatile.shared.b128 [%lds], %q;\n";
  text += std::format("{} {}{}, {}{}{};\n", a.text, a.Has("atom") ? old + ", " : "",
                      shared ? "[%lds]" : cell, operand, a.Has("cas") ? ", 42" : "",
                      a.Has("L2::cache_hint") ? ", %policy" : "");
  if (shared) text += "ld.volatile.shared.b128 %q, [%lds]; st.global.b128 " + cell + ", %q;\n";
  for (unsigned i = 0; i < a.count && a.Has("atom"); ++i) {
    text += std::format("st.global.b{0} [%operands+{2}], %d{0}_{1};\n", ptx::Bits(a.type), i,
                        index * kStride + i * a.bytes());
  }
  return text;
}

uint64_t Load(const std::vector<uint8_t>& bytes, size_t at, size_t size) {
  uint64_t value = 0;
  std::memcpy(&value, &bytes[at], size);
  return value;
}

void CheckBatch(std::span<const Access> batch, std::mt19937_64& random) {
  std::string ptx = Header() + R"(.entry k(.param .u64 cells, .param .u64 operands) {
  .shared .align 16 .b8 lds[1024];
  .reg .b16 %a16_<8>, %d16_<8>; .reg .b32 %a32_<4>, %d32_<4>, %t, %lds;
  .reg .b64 %a64_0, %d64_0, %cells, %operands, %policy; .reg .b128 %q;
  mov.u32 %t, %tid.x; mov.u32 %lds, lds; mad.lo.u32 %lds, %t, 16, %lds;
  ld.param.u64 %cells, [cells]; mad.wide.u32 %cells, %t, 16, %cells;
  ld.param.u64 %operands, [operands]; mad.wide.u32 %operands, %t, 16, %operands;
  createpolicy.fractional.L2::evict_last.b64 %policy;
)";
  std::vector<uint8_t> before(batch.size() * kStride);
  std::vector<uint8_t> operands(before.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    ptx += Case(batch[i], i);
    const Type element = ElementOf(batch[i].type);
    const size_t size = ptx::Bits(element) / 8;
    for (size_t at = i * kStride; at < (i + 1) * kStride; at += size) {
      const uint64_t values[] = {Sample(element, random), Sample(element, random)};
      std::memcpy(&before[at], &values[0], size);
      std::memcpy(&operands[at], &values[random() % 8 == 0 ? 0 : 1], size);
    }
  }
  const Buffer cells(before);
  const Buffer exchanged(operands);
  ASSERT_TRUE(Module(ptx + "}").Launch("k", {.block = {kThreads}}, {cells, exchanged}));
  const std::vector<uint8_t> after = cells.Read();
  const std::vector<uint8_t> returned = exchanged.Read();

  for (size_t i = 0; i < batch.size(); ++i) {
    const Access& a = batch[i];
    const Type element = ElementOf(a.type);
    const size_t size = ptx::Bits(element) / 8;
    for (size_t at = i * kStride; at < (i + 1) * kStride; at += size) {
      const bool touched = at % kCell < a.count * a.bytes();
      const uint64_t old = Load(before, at, size);
      const uint64_t operand = Load(operands, at, size);
      const uint64_t expected =
          (touched ? Reference(a, old, operand) : old) & (~0ULL >> (64 - 8 * size));
      const uint64_t got = Load(after, at, size);
      const bool both_nan = touched && ptx::IsFloat(element) &&
                            std::isnan(ToDouble(element, got)) &&
                            std::isnan(ToDouble(element, expected));
      const bool returns_old = !touched || !a.Has("atom") || Load(returned, at, size) == old;
      if ((got == expected || both_nan) && returns_old) continue;
      ADD_FAILURE() << std::format("{} on {:#x} with {:#x} left {:#x}, not {:#x}, and gave {:#x}",
                                   a.text, old, operand, got, expected, Load(returned, at, size));
      break;
    }
  }
}

TEST_P(AtomicTest, EverySpellingMatchesTheReference) {
  static const std::vector<Access> all = [] {
    auto spellings = CoveringSpellings({"Atomic", "Reduction", "CompareAndSwap"});
    // `.relaxed` is the default, so once is enough.
    int kept = 0;
    std::erase_if(spellings, [&](const Access& a) { return a.Has("relaxed") && kept++ % 8 != 0; });
    // red.async needs sm_100.
    if (std::getenv("PTXD_TEST_LIBCUDA") != nullptr) {
      std::erase_if(spellings, [](const Access& a) { return a.Has("async"); });
    }
    return spellings;
  }();
  std::mt19937_64 random(7);
  constexpr size_t kBatch = 24;
  for (size_t first = 0; first < all.size(); first += kBatch) {
    CheckBatch(std::span(all).subspan(first, std::min(kBatch, all.size() - first)), random);
  }
}

TEST_P(AtomicTest, ContendingThreadsEachGetATicket) {
  const Module module(Header() + R"(
.entry k(.param .u64 counters, .param .u64 tickets) {
  .shared .f32 sum;
  .reg .b64 %c, %t, %g; .reg .b32 %r, %i; .reg .f32 %f; .reg .b16 %h; .reg .pred %p;
  ld.param.u64 %c, [counters]; ld.param.u64 %t, [tickets];
  st.shared.f32 [sum], 0f00000001;
  bar.sync 0;
  atom.global.add.u32 %r, [%c], 1;
  mad.wide.u32 %t, %r, 4, %t;
  red.add.u32 [%t], 1;
  red.global.add.f32 [%c+4], 1.0;
  mov.b16 %h, 0x3c00;
  red.global.add.noftz.f16 [%c+10], %h;
  cvta.shared.u64 %g, sum;
  atom.add.f32 %f, [%g], 0f00000001;
  bar.sync 0;
  ld.shared.f32 %f, [sum];
  st.global.f32 [%c+12], %f;
})");
  const Buffer counters(std::vector<uint32_t>(4));
  const Buffer tickets(std::vector<uint32_t>(200));
  ASSERT_TRUE(module.Launch("k", {.grid = {2}, .block = {100}}, {counters, tickets}));
  // 200 as u32, f32 and f16. Then 101 of the least denormal, which shared memory keeps.
  EXPECT_EQ(counters.Read(), (std::vector<uint32_t>{200, 0x43480000, 0x5a400000, 101}));
  EXPECT_EQ(tickets.Read(), std::vector<uint32_t>(200, 1));
}

}  // namespace
}  // namespace ptxd::execution
