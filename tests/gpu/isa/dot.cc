#include <array>
#include <string>

#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {
namespace {

template <int kWidth, bool kSignedA, bool kSignedB, typename Sum = i32>
VectorOp IntegerDot() {
  return Lanewise([](u32 a, u32 b, Sum c) {
    i64 sum = c;
    for (int at = 0; at < 32; at += kWidth) {
      const i64 x = kSignedA ? SignExtend(a >> at, kWidth) : Field(a, at, kWidth);
      const i64 y = kSignedB ? SignExtend(b >> at, kWidth) : Field(b, at, kWidth);
      sum += x * y;
    }
    return Exact<Sum>{sum};
  });
}

template <int kWidth>
void AddNarrowIntegers(Isa& isa) {
  const std::string dot = "v_dot" + std::to_string(32 / kWidth);
  const std::string width = std::to_string(kWidth);
  const std::array<VectorOp, 4> by_signs = {
      IntegerDot<kWidth, false, false>(), IntegerDot<kWidth, true, false>(),
      IntegerDot<kWidth, false, true>(), IntegerDot<kWidth, true, true>()};
  isa.AddVector(dot + "_u32_u" + width, IntegerDot<kWidth, false, false, u32>());
  isa.AddVector(dot + "_i32_i" + width, by_signs[3]);
  isa.AddVector(dot + "c_i32_i" + width, by_signs[3].With(kAccumulates));
  // neg_lo says which sources are signed.
  isa.Add(dot + "_i32_iu" + width, [by_signs, &target = isa.target()](Syntax& syntax) {
    return BindVector(target, by_signs[syntax.Bits("neg_lo") & 3], syntax);
  });
}

double Products(Pair<Half> a, Pair<Half> b) {
  return static_cast<double>(a.low) * b.low + static_cast<double>(a.high) * b.high;
}

double Products(Pair<BfloatBits> a, Pair<BfloatBits> b) {
  return kBfloat.Widen(a.low.bits) * kBfloat.Widen(b.low.bits) +
         kBfloat.Widen(a.high.bits) * kBfloat.Widen(b.high.bits);
}

template <const SmallFormat& kA, const SmallFormat& kB>
VectorOp EightBitDot() {
  return Lanewise(
      [](u32 a, u32 b, float c) -> float {
        double sum = c;
        for (int at = 0; at < 32; at += 8)
          sum += kA.Widen(Field(a, at, 8)) * kB.Widen(Field(b, at, 8));
        return sum;
      },
      kRoundsToNearest);
}

}  // namespace

void AddDot(Isa& isa) {
  AddNarrowIntegers<4>(isa);
  AddNarrowIntegers<8>(isa);
  const VectorOp shorts = Lanewise([](Pair<i16> a, Pair<i16> b, i32 c) {
    return Exact<i32>{i64{a.low} * b.low + i64{a.high} * b.high + c};
  });
  isa.AddVector("v_dot2_i32_i16", shorts);
  isa.AddVector("v_dot2c_i32_i16", shorts.With(kAccumulates));
  isa.AddVector("v_dot2_u32_u16", Lanewise([](Pair<u16> a, Pair<u16> b, u32 c) {
                  return Exact<u32>{i64{a.low} * b.low + i64{a.high} * b.high + c};
                }));

  using Halves = Pair<Half>;
  using Bfloats = Pair<BfloatBits>;
  const VectorOp flushing = Lanewise(
      [](Halves a, Halves b, float c) -> float {
        return Products({Flushed(a.low), Flushed(a.high)},
                        Halves{Flushed(b.low), Flushed(b.high)}) +
               c;
      },
      kRoundsToNearest | kFlushes);
  const VectorOp halves =
      isa.target().name == "gfx90a"
          ? flushing
          : Lanewise([](Halves a, Halves b, float c) -> float { return Products(a, b) + c; },
                     kRoundsToNearest);
  isa.AddVector("v_dot2_f32_f16", halves);
  isa.AddVector("v_dot2c_f32_f16 v_dot2acc_f32_f16", halves.With(kAccumulates));
  isa.AddVector("v_dot2_f32_bf16",
                Lanewise([](Bfloats a, Bfloats b, float c) -> float { return Products(a, b) + c; },
                         kRoundsToNearest));
  isa.AddVector("v_dot2_f16_f16",
                Lanewise([](Halves a, Halves b, Half c) -> Half { return Products(a, b) + c; },
                         kRoundsToNearest));
  isa.AddVector("v_dot2_bf16_bf16", Lanewise([](Bfloats a, Bfloats b, u16 c) -> u16 {
                  return kBfloat.Narrow(Products(a, b) + kBfloat.Widen(c));
                }));
  isa.AddVector("v_dot4_f32_fp8_fp8", EightBitDot<kOcpFp8, kOcpFp8>());
  isa.AddVector("v_dot4_f32_fp8_bf8", EightBitDot<kOcpFp8, kOcpBf8>());
  isa.AddVector("v_dot4_f32_bf8_fp8", EightBitDot<kOcpBf8, kOcpFp8>());
  isa.AddVector("v_dot4_f32_bf8_bf8", EightBitDot<kOcpBf8, kOcpBf8>());
}

}  // namespace ptxd::test_gpu
