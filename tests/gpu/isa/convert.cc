#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>

#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {
namespace {

// `pattern` has a % for the unit: RDNA 4 has scalar forms of some conversions.
template <typename Function>
void Add(Isa& isa, std::string_view pattern, Function function, u32 flags = 0) {
  isa.AddVector(Spell(pattern, "v_cvt"), Lanewise(function, flags));
  isa.AddVector(Spell(pattern, "s_cvt"), Lanewise(function, flags | kOnce));
}

u32 Join(u16 low, u16 high) { return low | u32{high} << 16; }

template <typename Integer>
Integer Normalized(double x) {
  return ToInteger<Integer>(
      std::nearbyint(std::clamp(x, -1.0, 1.0) * std::numeric_limits<Integer>::max()));
}

void AddBetweenFloats(Isa& isa) {
  Add(isa, "%_f32_f16", [](Half a) -> float { return a; });
  Add(isa, "%_hi_f32_f16", [](u32 a) -> float { return FromBits<Half>(a >> 16); });
  Add(isa, "%_f16_f32", [](float a) -> Half { return a; });
  Add(isa, "%_f64_f32", [](float a) -> double { return a; });
  Add(isa, "%_f32_f64", [](double a) -> float { return a; }, kRoundsByBothFields);
  Add(
      isa, "%_pkrtz_f16_f32 %_pk_rtz_f16_f32",
      [](float a, float b) { return Join(Half(a).bits, Half(b).bits); }, kRoundsToZero);
  isa.AddVector("v_pack_b32_f16", Lanewise([](Half a, Half b) { return Join(a.bits, b.bits); }));
}

void AddFromIntegers(Isa& isa) {
  Add(isa, "%_f32_i32", [](i32 a) -> float { return a; });
  // The host's vector code for an unsigned source is right only when it rounds to nearest.
  Add(isa, "%_f32_u32", [](u32 a) -> float {
    const volatile i64 wide = a;
    return wide;
  });
  Add(isa, "%_f64_i32", [](i32 a) -> double { return a; }, kRoundsToNearest);
  Add(isa, "%_f64_u32", [](u32 a) -> double { return a; }, kRoundsToNearest);
  Add(isa, "%_f16_i16", [](i16 a) -> Half { return a; });
  Add(isa, "%_f16_u16", [](u16 a) -> Half { return a; });
  Add(isa, "%_f32_ubyte0", [](u32 a) -> float { return static_cast<u8>(a); }, kRoundsToNearest);
  Add(
      isa, "%_f32_ubyte1", [](u32 a) -> float { return static_cast<u8>(a >> 8); },
      kRoundsToNearest);
  Add(
      isa, "%_f32_ubyte2", [](u32 a) -> float { return static_cast<u8>(a >> 16); },
      kRoundsToNearest);
  Add(
      isa, "%_f32_ubyte3", [](u32 a) -> float { return static_cast<u8>(a >> 24); },
      kRoundsToNearest);
  Add(isa, "%_off_f32_i4", [](u32 a) { return static_cast<float>(SignExtend(a, 4)) / 16; });
}

void AddToIntegers(Isa& isa) {
  Add(isa, "%_i32_f32", [](float a) { return ToInteger<i32>(a); });
  Add(isa, "%_u32_f32", [](float a) { return ToInteger<u32>(a); });
  Add(isa, "%_i32_f64", [](double a) { return ToInteger<i32>(a); });
  Add(isa, "%_u32_f64", [](double a) { return ToInteger<u32>(a); });
  Add(isa, "%_i16_f16", [](Half a) { return ToInteger<i16>(a); });
  Add(isa, "%_u16_f16", [](Half a) { return ToInteger<u16>(a); });
  Add(isa, "%_flr_i32_f32 %_floor_i32_f32", [](float a) { return ToInteger<i32>(std::floor(a)); });
  Add(isa, "%_rpi_i32_f32 %_nearest_i32_f32",
      [](float a) { return ToInteger<i32>(std::floor(a + 0.5)); });
  Add(isa, "%_pk_u8_f32", [](float a, u32 byte, u32 c) {
    const u32 shift = byte % 4 * 8;
    return (c & ~(0xffU << shift)) | u32{ToInteger<u8>(std::nearbyint(a))} << shift;
  });
  Add(isa, "%_i32_i16", [](i16 a) -> i32 { return a; });
  Add(isa, "%_u32_u16", [](u16 a) -> u32 { return a; });
  Add(isa, "%_norm_i16_f16", [](Half a) { return Normalized<i16>(a); });
  Add(isa, "%_norm_u16_f16", [](Half a) { return Normalized<u16>(a); });
}

template <typename T>
void AddPackedIntegers(Isa& isa, const std::string& type) {
  const auto name = [&](std::string_view stem, std::string_view from) {
    return "%_" + std::string(stem) + "_" + type + "16_" + std::string(from) + " ";
  };
  using Wide = std::conditional_t<std::is_signed_v<T>, i32, u32>;
  Add(isa, name("pk", type + "32"),
      [](Wide a, Wide b) { return Join(ToInteger<T>(a), ToInteger<T>(b)); });
  Add(isa, name("pk", "f32"),
      [](float a, float b) { return Join(ToInteger<T>(a), ToInteger<T>(b)); });
  Add(isa, name("pknorm", "f32") + name("pk_norm", "f32"),
      [](float a, float b) { return Join(Normalized<T>(a), Normalized<T>(b)); });
  Add(isa, name("pknorm", "f16") + name("pk_norm", "f16"),
      [](Half a, Half b) { return Join(Normalized<T>(a), Normalized<T>(b)); });
}

template <const SmallFormat& kFormat>
void AddEightBit(Isa& isa, std::string_view type) {
  isa.AddVector(Spell("v_cvt_f32_%", type),
                Lanewise([](u32 a) -> float { return kFormat.Widen(a & 0xff); }));
  isa.AddVector(Spell("v_cvt_pk_f32_%", type), Lanewise([](u16 a) {
                  return ToBits<float>(kFormat.Widen(a & 0xff)) |
                         ToBits<float>(kFormat.Widen(a >> 8)) << 32;
                }));
  isa.AddVector(
      Spell("v_cvt_pk_%_f32", type),
      Lanewise([](float a, float b) -> u16 { return kFormat.Narrow(a) | kFormat.Narrow(b) << 8; },
               kKeepsHigh));
}

}  // namespace

void AddConvert(Isa& isa) {
  AddBetweenFloats(isa);
  AddFromIntegers(isa);
  AddToIntegers(isa);
  AddPackedIntegers<i16>(isa, "i");
  AddPackedIntegers<u16>(isa, "u");
  isa.AddVector("v_sat_pk_u8_i16", Lanewise([](u32 a) -> u16 {
                  return ToInteger<u8>(FromBits<i16>(a)) | ToInteger<u8>(FromBits<i16>(a >> 16))
                                                               << 8;
                }));
  if (isa.target().is_cdna()) {
    AddEightBit<kCdnaFp8>(isa, "fp8");
    AddEightBit<kCdnaBf8>(isa, "bf8");
  } else {
    AddEightBit<kOcpFp8>(isa, "fp8");
    AddEightBit<kOcpBf8>(isa, "bf8");
  }
}

}  // namespace ptxd::test_gpu
