#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string_view>

#include "tests/gpu/isa/integer_math.h"
#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {
namespace {

template <typename Function>
void Add(Isa& isa, std::string_view names, Function function, u32 flags = 0) {
  isa.AddVector(names, Lanewise(function, flags));
}

// An instruction on 16 bits, and its form that acts on both halves.
template <typename Function>
void AddWithPacked(Isa& isa, std::string_view names, std::string_view packed, Function function,
                   u32 flags = 0) {
  Add(isa, names, function, flags);
  Add(isa, packed, function, kPacked);
}

WithCarry<Exact<u32>> Carrying(i64 sum) { return {{sum}, sum >> 32 != 0}; }
i64 U24(u32 x) { return Field(x, 0, 24); }
i64 I24(u32 x) { return SignExtend(x, 24); }

void AddSums(Isa& isa) {
  Add(isa, "v_add_u32 v_add_nc_u32", [](u32 a, u32 b) { return Exact<u32>{i64{a} + b}; });
  Add(isa, "v_sub_u32 v_sub_nc_u32", [](u32 a, u32 b) { return Exact<u32>{i64{a} - b}; });
  Add(isa, "v_subrev_u32 v_subrev_nc_u32", [](u32 a, u32 b) { return Exact<u32>{i64{b} - a}; });
  Add(isa, "v_add_i32 v_add_nc_i32", [](i32 a, i32 b) { return Exact<i32>{i64{a} + b}; });
  Add(isa, "v_sub_i32 v_sub_nc_i32", [](i32 a, i32 b) { return Exact<i32>{i64{a} - b}; });
  Add(isa, "v_add_co_u32", [](u32 a, u32 b) { return Carrying(i64{a} + b); });
  Add(isa, "v_sub_co_u32", [](u32 a, u32 b) { return Carrying(i64{a} - b); });
  Add(isa, "v_subrev_co_u32", [](u32 a, u32 b) { return Carrying(i64{b} - a); });
  Add(isa, "v_addc_co_u32 v_add_co_ci_u32",
      [](u32 a, u32 b, bool c) { return Carrying(i64{a} + b + c); });
  Add(isa, "v_subb_co_u32 v_sub_co_ci_u32",
      [](u32 a, u32 b, bool c) { return Carrying(i64{a} - b - c); });
  Add(isa, "v_subbrev_co_u32 v_subrev_co_ci_u32",
      [](u32 a, u32 b, bool c) { return Carrying(i64{b} - a - c); });
  Add(isa, "v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  Add(isa, "v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  Add(isa, "v_add_lshl_u32", [](u32 a, u32 b, u32 n) { return (a + b) << n % 32; });
  Add(isa, "v_lshl_add_u32", [](u32 a, u32 n, u32 c) { return (a << n % 32) + c; });
  Add(isa, "v_lshl_add_u64", [](u64 a, u32 n, u64 c) { return (a << n % 8) + c; });

  AddWithPacked(isa, "v_add_u16 v_add_nc_u16", "v_pk_add_u16",
                [](u16 a, u16 b) { return Exact<u16>{a + b}; });
  AddWithPacked(isa, "v_sub_u16 v_sub_nc_u16", "v_pk_sub_u16",
                [](u16 a, u16 b) { return Exact<u16>{a - b}; });
  AddWithPacked(
      isa, "v_add_i16 v_add_nc_i16", "v_pk_add_i16", [](i16 a, i16 b) { return Exact<i16>{a + b}; },
      kKeepsHigh);
  AddWithPacked(
      isa, "v_sub_i16 v_sub_nc_i16", "v_pk_sub_i16", [](i16 a, i16 b) { return Exact<i16>{a - b}; },
      kKeepsHigh);
  Add(isa, "v_subrev_u16", [](u16 a, u16 b) { return Exact<u16>{b - a}; });
}

void AddProducts(Isa& isa) {
  Add(isa, "v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
  Add(isa, "v_mul_hi_u32", [](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; });
  Add(isa, "v_mul_hi_i32", [](i32 a, i32 b) -> u32 { return i64{a} * b >> 32; });
  Add(isa, "v_mul_u32_u24", [](u32 a, u32 b) { return Exact<u32>{U24(a) * U24(b)}; });
  Add(isa, "v_mul_i32_i24", [](u32 a, u32 b) { return Exact<i32>{I24(a) * I24(b)}; });
  Add(isa, "v_mul_hi_u32_u24", [](u32 a, u32 b) -> u32 { return U24(a) * U24(b) >> 32; });
  Add(isa, "v_mul_hi_i32_i24", [](u32 a, u32 b) -> u32 { return I24(a) * I24(b) >> 32; });
  Add(isa, "v_mad_u32_u24", [](u32 a, u32 b, u32 c) { return Exact<u32>{U24(a) * U24(b) + c}; });
  Add(isa, "v_mad_i32_i24", [](u32 a, u32 b, i32 c) { return Exact<i32>{I24(a) * I24(b) + c}; });
  Add(isa, "v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return Exact<u32>{i64{a} * b + c}; });
  Add(isa, "v_mad_i32_i16", [](i16 a, i16 b, i32 c) { return Exact<i32>{i64{a} * b + c}; });
  Add(isa, "v_mad_u64_u32 v_mad_co_u64_u32", [](u32 a, u32 b, u64 c) {
    const u64 sum = u64{a} * b + c;
    return WithCarry<u64>{sum, sum < c};
  });
  // The second result is bit 64 of the signed sum.
  Add(isa, "v_mad_i64_i32 v_mad_co_i64_i32", [](i32 a, i32 b, i64 c) {
    const __int128 sum = static_cast<__int128>(i64{a} * b) + c;
    return WithCarry<u64>{static_cast<u64>(sum), sum < 0};
  });
  AddWithPacked(isa, "v_mul_lo_u16", "v_pk_mul_lo_u16",
                [](u16 a, u16 b) -> u16 { return u32{a} * b; });
  AddWithPacked(isa, "v_mad_u16", "v_pk_mad_u16",
                [](u16 a, u16 b, u16 c) { return Exact<u16>{i64{a} * b + c}; });
  AddWithPacked(isa, "v_mad_i16", "v_pk_mad_i16",
                [](i16 a, i16 b, i16 c) { return Exact<i16>{i64{a} * b + c}; });
  isa.AddVector("v_mad_legacy_u16", isa.FindVector("v_mad_u16")->With(kClearsHigh));
  isa.AddVector("v_mad_legacy_i16", isa.FindVector("v_mad_i16")->With(kClearsHigh));
}

template <typename T>
void AddExtremes(Isa& isa, std::string_view type) {
  using std::max;
  using std::min;
  const auto add = [&](std::string_view pattern, auto function) {
    Add(isa, Spell(pattern, type), function);
  };
  AddWithPacked(isa, Spell("v_min_%", type), Spell("v_pk_min_%", type),
                [](T a, T b) { return min(a, b); });
  AddWithPacked(isa, Spell("v_max_%", type), Spell("v_pk_max_%", type),
                [](T a, T b) { return max(a, b); });
  add("v_min3_%", [](T a, T b, T c) { return min(min(a, b), c); });
  add("v_max3_%", [](T a, T b, T c) { return max(max(a, b), c); });
  add("v_med3_%", [](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); });
  add("v_minmax_%", [](T a, T b, T c) { return max(min(a, b), c); });
  add("v_maxmin_%", [](T a, T b, T c) { return min(max(a, b), c); });
}

template <typename T>
void AddLogic(Isa& isa, std::string_view type) {
  Add(isa, Spell("v_mov_%", type), [](T a) { return a; });
  Add(isa, Spell("v_cndmask_%", type), [](T a, T b, bool c) { return c ? b : a; });
  Add(isa, Spell("v_not_%", type), [](T a) -> T { return ~a; });
  Add(isa, Spell("v_and_%", type), [](T a, T b) -> T { return a & b; });
  Add(isa, Spell("v_or_%", type), [](T a, T b) -> T { return a | b; });
  Add(isa, Spell("v_xor_%", type), [](T a, T b) -> T { return a ^ b; });
}

void AddBits(Isa& isa) {
  Add(isa, "v_mov_b64", [](u64 a) { return a; });
  Add(isa, "v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", [](u32 a) { return a; });
  // Both selections are in op_sel, and op_sel_hi is not used.
  isa.Add("v_pk_mov_b32", [](Syntax& syntax) -> Action {
    const u32 high = syntax.Bits("op_sel");
    syntax.Flag("op_sel_hi");
    const std::array<Operand, 2> sources = {syntax[1], syntax[2]};
    return [=, result = syntax.VectorRegister(0)](Wave& wave) {
      ForEachLane(wave.exec(), [&](int lane) {
        u64 pairs[2];
        for (int i = 0; i < 2; ++i) {
          const Operand& source = sources[i];
          const Format format = source.kind == Operand::kFloat ? Format::kB32 : Format::kB64;
          pairs[i] = source.kind == Operand::kVector ? wave.VectorPair(source.reg, lane)
                                                     : Uniform(source, format).Read(wave);
        }
        for (int i = 0; i < 2; ++i) wave.v(result + i)[lane] = pairs[i] >> 32 * Field(high, i, 1);
      });
    };
  });
  Add(isa, "v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  Add(isa, "v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  Add(isa, "v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
  Add(isa, "v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  Add(isa, "v_lshl_or_b32", [](u32 a, u32 n, u32 c) { return a << n % 32 | c; });
  Add(isa, "v_bfi_b32", [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  Add(isa, "v_bfm_b32",
      [](u32 width, u32 offset) -> u32 { return LowBits(width % 32) << offset % 32; });
  Add(isa, "v_bfe_u32", [](u32 a, u32 offset, u32 n) { return ExtractField(a, offset, n % 32); });
  Add(isa, "v_bfe_i32", [](i32 a, u32 offset, u32 n) { return ExtractField(a, offset, n % 32); });
  Add(isa, "v_bfrev_b32", [](u32 a) { return __builtin_bitreverse32(a); });
  Add(isa, "v_bcnt_u32_b32", [](u32 a, u32 b) { return std::popcount(a) + b; });
  Add(isa, "v_ffbh_u32 v_clz_i32_u32", [](u32 a) { return LeadingZeros(a); });
  Add(isa, "v_ffbl_b32 v_ctz_i32_b32", [](u32 a) { return TrailingZeros(a); });
  Add(isa, "v_ffbh_i32 v_cls_i32", [](i32 a) { return LeadingSignBits(a); });
  Add(isa, "v_mbcnt_lo_u32_b32",
      [](u32 a, u32 b, LaneId lane) { return std::popcount(a & LowBits(lane.value)) + b; });
  Add(isa, "v_mbcnt_hi_u32_b32",
      [](u32 a, u32 b, LaneId lane) { return std::popcount(a & LowBits(lane.value) >> 32) + b; });
}

void AddShifts(Isa& isa) {
  Add(isa, "v_lshlrev_b32", [](u32 n, u32 a) { return a << n % 32; });
  Add(isa, "v_lshrrev_b32", [](u32 n, u32 a) { return a >> n % 32; });
  Add(isa, "v_ashrrev_i32", [](u32 n, i32 a) { return a >> n % 32; });
  Add(isa, "v_lshlrev_b64", [](u32 n, u64 a) { return a << n % 64; });
  Add(isa, "v_lshrrev_b64", [](u32 n, u64 a) { return a >> n % 64; });
  Add(isa, "v_ashrrev_i64", [](u32 n, i64 a) { return a >> n % 64; });
  AddWithPacked(isa, "v_lshlrev_b16", "v_pk_lshlrev_b16",
                [](u16 n, u16 a) -> u16 { return a << n % 16; });
  AddWithPacked(isa, "v_lshrrev_b16", "v_pk_lshrrev_b16",
                [](u16 n, u16 a) -> u16 { return a >> n % 16; });
  AddWithPacked(isa, "v_ashrrev_i16", "v_pk_ashrrev_i16",
                [](u16 n, i16 a) -> i16 { return a >> n % 16; });
  Add(isa, "v_alignbit_b32",
      [](u32 a, u32 b, u32 n) -> u32 { return (u64{a} << 32 | b) >> n % 32; });
  Add(isa, "v_alignbyte_b32",
      [](u32 a, u32 b, u32 n) -> u32 { return (u64{a} << 32 | b) >> n % 4 * 8; });
}

u32 PermutedByte(u64 bytes, u32 selector) {
  if (selector >= 12) return selector == 12 ? 0 : 0xff;
  if (selector >= 8) return Field(bytes, 16 * (selector - 8) + 15, 1) * 0xff;
  return Field(bytes, 8 * selector, 8);
}

i64 AbsoluteDifferences(u32 a, u32 b, int width, bool skip_zeros = false) {
  i64 sum = 0;
  for (int at = 0; at < 32; at += width) {
    const i64 reference = Field(b, at, width);
    if (reference != 0 || !skip_zeros)
      sum += std::abs(static_cast<i64>(Field(a, at, width)) - reference);
  }
  return sum;
}

void AddBytes(Isa& isa) {
  Add(isa, "v_perm_b32", [](u32 a, u32 b, u32 selectors) {
    u32 result = 0;
    for (int at = 0; at < 32; at += 8) {
      result |= PermutedByte(u64{a} << 32 | b, Field(selectors, at, 8)) << at;
    }
    return result;
  });
  Add(isa, "v_lerp_u8", [](u32 a, u32 b, u32 c) {
    u32 result = 0;
    for (int at = 0; at < 32; at += 8) {
      result |= (Field(a, at, 8) + Field(b, at, 8) + Field(c, at, 1)) / 2 << at;
    }
    return result;
  });
  Add(isa, "v_sad_u8",
      [](u32 a, u32 b, u32 c) { return Exact<u32>{AbsoluteDifferences(a, b, 8) + c}; });
  Add(isa, "v_sad_u16",
      [](u32 a, u32 b, u32 c) { return Exact<u32>{AbsoluteDifferences(a, b, 16) + c}; });
  Add(isa, "v_sad_u32",
      [](u32 a, u32 b, u32 c) { return Exact<u32>{AbsoluteDifferences(a, b, 32) + c}; });
  Add(isa, "v_sad_hi_u8",
      [](u32 a, u32 b, u32 c) { return Exact<u32>{(AbsoluteDifferences(a, b, 8) << 16) + c}; });
  Add(isa, "v_msad_u8",
      [](u32 a, u32 b, u32 c) { return Exact<u32>{AbsoluteDifferences(a, b, 8, true) + c}; });
}

}  // namespace

void AddVectorInteger(Isa& isa) {
  AddSums(isa);
  AddProducts(isa);
  AddExtremes<i16>(isa, "i16");
  AddExtremes<u16>(isa, "u16");
  AddExtremes<i32>(isa, "i32");
  AddExtremes<u32>(isa, "u32");
  AddLogic<u16>(isa, "b16");
  AddLogic<u32>(isa, "b32");
  AddBits(isa);
  AddShifts(isa);
  AddBytes(isa);
}

}  // namespace ptxd::test_gpu
