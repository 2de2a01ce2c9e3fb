// Scalar integer instructions. The scalar float ones are beside their vector twins.
#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "tests/gpu/isa/integer_math.h"
#include "tests/gpu/isa/isa.h"
#include "tests/gpu/isa/vector.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

enum ScalarFlags : u32 {
  kSetsScc = 1,     // To whether the result is not zero.
  kUpdates = 2,     // The last source is the destination.
  kSavesExec = 4,   // The last source is EXEC, which takes the result. Its old value is the result.
  kCopiesExec = 8,  // The same, but its new value is the result.
};

struct ScalarOp {
  u64 (*compute)(const u64* sources, bool& scc);
  int arity;
  std::array<Format, 4> sources;
  Format result;  // kMask for SCC.
  u32 flags;
};

template <typename T>
T Argument(u64 bits, bool& scc) {
  if constexpr (std::is_reference_v<T>) {
    return scc;
  } else {
    return bits;
  }
}

template <typename Function, typename R, typename... Sources, size_t... kIndex>
ScalarOp Describe(R (Function::*)(Sources...) const, std::index_sequence<kIndex...>, u32 flags) {
  return {[](const u64* in, bool& scc) {
            return ToBits(Function()(Argument<Sources>(in[kIndex], scc)...));
          },
          (!std::is_reference_v<Sources> + ...),
          {kFormatOf<Sources>...},
          kFormatOf<R>,
          flags};
}

Action BindScalar(const ScalarOp& op, const Syntax& syntax) {
  const bool wide = Is64Bit(op.result);
  const bool to_exec = op.flags & (kSavesExec | kCopiesExec);
  int next = 0;
  const int result = op.result == Format::kMask ? kScc : syntax.ScalarResult(next++);
  std::array<Uniform, 3> sources;
  for (int i = 0; i < op.arity; ++i) {
    const bool implied = i == op.arity - 1 && (to_exec || (op.flags & kUpdates));
    const Operand implicit = {.kind = Operand::kScalar, .reg = to_exec ? kExec : result};
    sources[i] = Uniform(implied ? implicit : syntax[next++], op.sources[i]);
  }
  syntax.ExpectOperands(next);
  return [=, compute = op.compute, flags = op.flags](Wave& wave) {
    const auto write = [&](int reg, u64 value) {
      wave.s[reg] = value;
      if (wide) wave.s[reg + 1] = value >> 32;
    };
    const u64 in[4] = {sources[0].Read(wave), sources[1].Read(wave), sources[2].Read(wave)};
    bool scc = wave.s[kScc];
    const u64 value = compute(in, scc);
    wave.s[kScc] = to_exec || (flags & kSetsScc) ? value != 0 : scc;
    if (to_exec) write(kExec, value);
    write(result, flags & kSavesExec ? in[1] : value);
  };
}

void AddOp(Isa& isa, std::string_view names, const ScalarOp& op) {
  isa.Add(names, [op](Syntax& syntax) { return BindScalar(op, syntax); });
}

// `Function` takes the sources and perhaps `bool& scc`. A bool result goes to SCC.
template <typename Function>
void Add(Isa& isa, std::string_view names, Function, u32 flags = 0) {
  AddOp(isa, names,
        Describe(&Function::operator(), internal::IndicesOf(&Function::operator()), flags));
}

u32 Carry(u64 sum, bool& scc) {
  scc = sum >> 32 != 0;
  return sum;
}

u32 Overflow(i64 sum, bool& scc) {
  scc = sum != static_cast<i32>(sum);
  return sum;
}

void AddArithmetic(Isa& isa) {
  Add(isa, "s_add_u32 s_add_co_u32",
      [](u32 a, u32 b, bool& scc) { return Carry(u64{a} + b, scc); });
  Add(isa, "s_sub_u32 s_sub_co_u32",
      [](u32 a, u32 b, bool& scc) { return Carry(u64{a} - b, scc); });
  Add(isa, "s_addc_u32 s_add_co_ci_u32",
      [](u32 a, u32 b, bool& scc) { return Carry(u64{a} + b + scc, scc); });
  Add(isa, "s_subb_u32 s_sub_co_ci_u32",
      [](u32 a, u32 b, bool& scc) { return Carry(u64{a} - b - scc, scc); });
  Add(isa, "s_add_i32 s_add_co_i32",
      [](i32 a, i32 b, bool& scc) { return Overflow(i64{a} + b, scc); });
  Add(isa, "s_sub_i32 s_sub_co_i32",
      [](i32 a, i32 b, bool& scc) { return Overflow(i64{a} - b, scc); });
  Add(
      isa, "s_addk_i32 s_addk_co_i32",
      [](i16 k, i32 d, bool& scc) { return Overflow(i64{d} + k, scc); }, kUpdates);
  Add(isa, "s_lshl1_add_u32", [](u32 a, u32 b, bool& scc) { return Carry(u64{a} * 2 + b, scc); });
  Add(isa, "s_lshl2_add_u32", [](u32 a, u32 b, bool& scc) { return Carry(u64{a} * 4 + b, scc); });
  Add(isa, "s_lshl3_add_u32", [](u32 a, u32 b, bool& scc) { return Carry(u64{a} * 8 + b, scc); });
  Add(isa, "s_lshl4_add_u32", [](u32 a, u32 b, bool& scc) { return Carry(u64{a} * 16 + b, scc); });
  Add(isa, "s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
  Add(isa, "s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });
  Add(isa, "s_mul_u64", [](u64 a, u64 b) { return a * b; });
  Add(isa, "s_mul_i32", [](u32 a, u32 b) { return a * b; });
  Add(isa, "s_mulk_i32", [](i16 k, u32 d) { return d * k; }, kUpdates);
  Add(isa, "s_mul_hi_u32", [](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; });
  Add(isa, "s_mul_hi_i32", [](i32 a, i32 b) -> u32 { return i64{a} * b >> 32; });
  Add(isa, "s_abs_i32", [](u32 a) { return a >> 31 ? -a : a; }, kSetsScc);
  Add(isa, "s_absdiff_i32", [](u32 a, u32 b) { return (a - b) >> 31 ? b - a : a - b; }, kSetsScc);
}

void AddMoves(Isa& isa) {
  Add(isa, "s_movk_i32 s_sext_i32_i16", [](i16 a) -> i32 { return a; });
  Add(isa, "s_sext_i32_i8", [](u32 a) -> i32 { return SignExtend(a, 8); });
  Add(isa, "s_cmovk_i32", [](i16 k, i32 d, bool& scc) { return scc ? k : d; }, kUpdates);
  Add(isa, "s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b << 16; });
  Add(isa, "s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); });
  Add(isa, "s_pack_hl_b32_b16", [](u32 a, u32 b) { return a >> 16 | b << 16; });
  Add(isa, "s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); });
  Add(isa, "s_brev_b32", [](u32 a) { return __builtin_bitreverse32(a); });
  Add(isa, "s_brev_b64", [](u64 a) -> u64 { return __builtin_bitreverse64(a); });
  Add(isa, "s_flbit_i32 s_cls_i32", [](i32 a) { return LeadingSignBits(a); });
  Add(isa, "s_flbit_i32_i64 s_cls_i32_i64", [](i64 a) { return LeadingSignBits(a); });
  Add(isa, "s_bitreplicate_b64_b32", [](u32 a) {
    u64 doubled = 0;
    for (int i = 0; i < 32; ++i) doubled |= Field(a, i, 1) * 3 << 2 * i;
    return doubled;
  });
}

template <typename Function>
void AddLogic(Isa& isa, std::string_view patterns, std::string_view bits, Function function) {
  // Each pattern has a # where the forms that act on EXEC have a word.
  const auto names = [&](std::string_view form) {
    std::string spelled = Spell(patterns, bits);
    std::ranges::replace(spelled, '#', '%');
    return Spell(spelled, form);
  };
  Add(isa, names(""), function, kSetsScc);
  Add(isa, names("_saveexec"), function, kSavesExec);
  Add(isa, names("_wrexec"), function, kCopiesExec);
}

template <typename T>
void AddBitwise(Isa& isa, std::string_view bits) {
  using Signed = std::make_signed_t<T>;
  static constexpr u32 kBits = 8 * sizeof(T);
  const auto add = [&](std::string_view pattern, auto function, u32 flags = 0) {
    Add(isa, Spell(pattern, bits), function, flags);
  };
  AddLogic(isa, "s_and#_b%", bits, [](T a, T b) { return a & b; });
  AddLogic(isa, "s_or#_b%", bits, [](T a, T b) { return a | b; });
  AddLogic(isa, "s_xor#_b%", bits, [](T a, T b) { return a ^ b; });
  AddLogic(isa, "s_nand#_b%", bits, [](T a, T b) { return ~(a & b); });
  AddLogic(isa, "s_nor#_b%", bits, [](T a, T b) { return ~(a | b); });
  AddLogic(isa, "s_xnor#_b%", bits, [](T a, T b) { return ~(a ^ b); });
  AddLogic(isa, "s_andn2#_b% s_and_not1#_b%", bits, [](T a, T b) { return a & ~b; });
  AddLogic(isa, "s_orn2#_b% s_or_not1#_b%", bits, [](T a, T b) { return a | ~b; });
  AddLogic(isa, "s_andn1#_b% s_and_not0#_b%", bits, [](T a, T b) { return ~a & b; });
  AddLogic(isa, "s_orn1#_b% s_or_not0#_b%", bits, [](T a, T b) { return ~a | b; });

  add("s_mov_b%", [](T a) { return a; });
  add("s_cmov_b%", [](T a, T d, bool& scc) { return scc ? a : d; }, kUpdates);
  add("s_cselect_b%", [](T a, T b, bool& scc) { return scc ? a : b; });
  add("s_not_b%", [](T a) { return ~a; }, kSetsScc);
  add("s_lshl_b%", [](T a, u32 n) { return a << n % kBits; }, kSetsScc);
  add("s_lshr_b%", [](T a, u32 n) { return a >> n % kBits; }, kSetsScc);
  add("s_ashr_i%", [](Signed a, u32 n) { return a >> n % kBits; }, kSetsScc);
  add("s_bfm_b%",
      [](u32 width, u32 offset) -> T { return LowBits(width % kBits) << offset % kBits; });
  add("s_bfe_u%", [](T a, u32 b) { return ExtractField(a, b, Field(b, 16, 7)); }, kSetsScc);
  add("s_bfe_i%", [](Signed a, u32 b) { return ExtractField(a, b, Field(b, 16, 7)); }, kSetsScc);
  add("s_bcnt0_i32_b%", [](T a) { return std::popcount<T>(~a); }, kSetsScc);
  add("s_bcnt1_i32_b%", [](T a) { return std::popcount(a); }, kSetsScc);
  add("s_ff0_i32_b%", [](T a) { return TrailingZeros<T>(~a); });
  add("s_ff1_i32_b% s_ctz_i32_b%", [](T a) { return TrailingZeros(a); });
  add("s_flbit_i32_b% s_clz_i32_u%", [](T a) { return LeadingZeros(a); });
  add("s_bitset0_b%", [](u32 n, T d) { return d & ~(T{1} << n % kBits); }, kUpdates);
  add("s_bitset1_b%", [](u32 n, T d) { return d | T{1} << n % kBits; }, kUpdates);
  add("s_bitcmp0_b%", [](T a, u32 n) { return Field(a, n % kBits, 1) == 0; });
  add("s_bitcmp1_b%", [](T a, u32 n) { return Field(a, n % kBits, 1) == 1; });
  add(
      "s_wqm_b%", [](T a) -> T { return ((a | a >> 1 | a >> 2 | a >> 3) & ~T{0} / 15) * 15; },
      kSetsScc);
  add(
      "s_quadmask_b%",
      [](T a) {
        T quads = 0;
        for (u32 i = 0; i < kBits / 4; ++i) quads |= T{Field(a, 4 * i, 4) != 0} << i;
        return quads;
      },
      kSetsScc);
}

template <typename A, typename B>
void AddComparisons(Isa& isa, std::string_view pattern) {
  Add(isa, Spell(pattern, "eq"), [](A a, B b) { return a == b; });
  Add(isa, Spell(pattern, "lg"), [](A a, B b) { return a != b; });
  Add(isa, Spell(pattern, "lt"), [](A a, B b) { return a < b; });
  Add(isa, Spell(pattern, "le"), [](A a, B b) { return a <= b; });
  Add(isa, Spell(pattern, "gt"), [](A a, B b) { return a > b; });
  Add(isa, Spell(pattern, "ge"), [](A a, B b) { return a >= b; });
}

template <typename T>
void AddExtremes(Isa& isa, std::string_view type) {
  Add(isa, Spell("s_min_%", type), [](T a, T b, bool& scc) { return (scc = a < b) ? a : b; });
  Add(isa, Spell("s_max_%", type), [](T a, T b, bool& scc) { return (scc = a >= b) ? a : b; });
}

// Moves in which M0 is added to the number of one register.
void AddIndexedMoves(Isa& isa) {
  isa.Add("s_movrels_b32 s_movrels_b64 s_movreld_b32 s_movreld_b64", [](Syntax& syntax) -> Action {
    const bool indexes_source = syntax.mnemonic().starts_with("s_movrels");
    const int count = syntax[0].count;
    return [=, result = syntax.ScalarResult(0), source = syntax[1]](Wave& wave) {
      const u64 indexed = u64{wave.s[kM0]} + (indexes_source ? source.reg : result);
      if (indexed + count > kVcc) throw Fault(Fault::kInstruction, "no such indexed register");
      Operand from = source;
      if (indexes_source) from.reg = indexed;
      const u64 value = Uniform(from, count == 2 ? Format::kB64 : Format::kB32).Read(wave);
      for (int i = 0; i < count; ++i)
        wave.s[(indexes_source ? result : indexed) + i] = value >> 32 * i;
    };
  });
}

}  // namespace

void AddScalar(Isa& isa) {
  AddArithmetic(isa);
  AddMoves(isa);
  AddIndexedMoves(isa);
  AddBitwise<u32>(isa, "32");
  AddBitwise<u64>(isa, "64");
  AddExtremes<i32>(isa, "i32");
  AddExtremes<u32>(isa, "u32");
  AddComparisons<i32, i32>(isa, "s_cmp_%_i32");
  AddComparisons<u32, u32>(isa, "s_cmp_%_u32");
  AddComparisons<u64, u64>(isa, "s_cmp_%_u64");
  AddComparisons<i32, i16>(isa, "s_cmpk_%_i32");
  AddComparisons<u32, u16>(isa, "s_cmpk_%_u32");
}

}  // namespace ptxd::test_gpu
