// Float arithmetic, with the scalar forms that RDNA 4 has.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <string_view>
#include <type_traits>

#include "tests/gpu/isa/float_steps.h"
#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {
namespace {

// Adds instructions for one float type. A stem such as "add" gives v_add_f32, and v_pk_add_f32 and
// s_add_f32 where the disassembler knows them.
class Family {
 public:
  Family(Isa& isa, std::string_view type) : isa_(isa), type_(type) {}

  void Add(const std::string& stem, const VectorOp& op) const {
    const std::string name = stem + "_" + type_;
    isa_.AddVector("v_" + name, op);
    isa_.AddVector("v_pk_" + name, op.With(kPacked));
    isa_.AddVector("s_" + name + " v_s_" + name, op.With(kOnce));
  }

  template <typename Function>
  void Add(const std::string& stem, Function function, u32 flags = 0) const {
    Add(stem, Lanewise(function, flags));
  }

 private:
  Isa& isa_;
  std::string type_;
};

template <typename T>
Real<T> R(T x) {
  return x;
}

template <typename T>
void AddArithmetic(const Family& family) {
  family.Add("add", [](T a, T b) -> T { return R(a) + R(b); });
  family.Add("sub", [](T a, T b) -> T { return R(a) - R(b); });
  family.Add("subrev", [](T a, T b) -> T { return R(b) - R(a); });
  family.Add("mul", [](T a, T b) -> T { return R(a) * R(b); }, kFlushesEarly);
  const VectorOp fma =
      Lanewise([](T a, T b, T c) -> T { return std::fma(R(a), R(b), R(c)); }, kFlushesEarly);
  for (const char* stem : {"fma", "fmaak", "fmamk"}) family.Add(stem, fma);
  family.Add("fmac", fma.With(kAccumulates));
  // Rounds twice, and has no denormals.
  const VectorOp mad = Lanewise([](T a, T b, T c) -> T {
    const T product = R(Flushed(a)) * R(Flushed(b));
    return Flushed<T>(R(Flushed(product)) + R(Flushed(c)));
  });
  for (const char* stem : {"mad", "madak", "madmk"}) family.Add(stem, mad);
  family.Add("mac", mad.With(kAccumulates));

  family.Add("div_fixup", [](T q, T d, T n) { return DivideFixup(q, d, n); });
}

// The result of an operation that the host would let a signaling NaN through.
template <typename T>
T Quietly(T source, Real<T> result) {
  return IsNan(source) ? Quieted(source) : T(result);
}

template <typename T>
void AddParts(const Family& family) {
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  family.Add("floor", [](T a) { return Quietly(a, std::floor(R(a))); });
  family.Add("ceil", [](T a) { return Quietly(a, std::ceil(R(a))); });
  family.Add("trunc", [](T a) { return Quietly(a, std::trunc(R(a))); });
  family.Add("rndne", [](T a) { return Quietly(a, std::nearbyint(R(a))); }, kRoundsToNearest);
  family.Add("fract", [](T a) {
    const T fraction = R(a) - std::floor(R(a));
    return R(fraction) == 1 ? FromBits<T>(ToBits(fraction) - 1) : fraction;
  });
  family.Add("ldexp", [](T a, Exponent n) -> T {
    // Far enough for any Half to overflow or vanish, while the double stays exact.
    return std::ldexp(R(a), sizeof(T) == 2 ? std::clamp<i32>(n, -99, 99) : n);
  });
  family.Add("frexp_mant", [](T a) {
    int exponent = 0;
    return Quietly(a, std::frexp(R(a), &exponent));
  });
  family.Add(sizeof(T) == 2 ? "frexp_exp_i16" : "frexp_exp_i32", [](T a) -> Exponent {
    int exponent = 0;
    if (std::isfinite(R(a))) std::frexp(R(a), &exponent);
    return exponent;
  });
}

// How each generation's minimum and maximum treat NaN.
enum class Nans { kSignalingWins, kNumberWins, kNanWins };

template <Nans kNans, typename T>
T Extreme(T a, T b, bool greater) {
  for (const T x : {a, b}) {
    if (kNans == Nans::kSignalingWins ? IsSignaling(x) : kNans == Nans::kNanWins && IsNan(x)) {
      return Quieted(x);
    }
  }
  return Pick(a, b, greater);
}

template <typename T, Nans kNans>
void AddExtremes(const Family& family, const std::string& min, const std::string& max,
                 const std::string& suffix) {
  static constexpr auto kMin = [](T a, T b) { return Extreme<kNans>(a, b, false); };
  static constexpr auto kMax = [](T a, T b) { return Extreme<kNans>(a, b, true); };
  family.Add(min + suffix, kMin);
  family.Add(max + suffix, kMax);
  if constexpr (sizeof(T) < 8) {
    family.Add(min + "3" + suffix, [](T a, T b, T c) { return kMin(kMin(a, b), c); });
    family.Add(max + "3" + suffix, [](T a, T b, T c) { return kMax(kMax(a, b), c); });
    family.Add(min + max + suffix, [](T a, T b, T c) { return kMax(kMin(a, b), c); });
    family.Add(max + min + suffix, [](T a, T b, T c) { return kMin(kMax(a, b), c); });
    if (kNans == Nans::kNanWins) return;
    family.Add("med3" + suffix, [](T a, T b, T c) {
      if (IsNan(a) || IsNan(b) || IsNan(c)) return kMin(kMin(a, b), c);
      return kMax(kMin(a, b), kMin(kMax(a, b), c));
    });
  }
}

// The hardware's f64 estimates are good to about single precision, and so are these. The last
// bit says that more follows: without it, compilers' division rounds 1 / (1 - 2^-53) wrongly.
template <typename T>
T Estimate(double exact) {
  if (sizeof(T) < 8 || !std::isnormal(exact)) return exact;
  const u64 dropped = ToBits(exact) & LowBits(26);
  return FromBits<double>(ToBits(exact) - dropped + (dropped != 0));
}

// sin(2 pi x), exact where it is 0 or 1.
double SineOfTurns(double x) {
  if (x == 0) return x;
  double turns = x - std::nearbyint(x);
  if (std::fabs(turns) > 0.25) turns = std::copysign(0.5, turns) - turns;
  return std::sin(2 * std::numbers::pi * turns);
}

template <typename T>
void AddEstimates(const Family& family) {
  constexpr u32 kFlags = kFlushes | kRoundsToNearest;
  for (const char* stem : {"rcp", "rcp_iflag"}) {
    family.Add(stem, [](T a) { return Estimate<T>(1 / static_cast<double>(a)); }, kFlags);
  }
  family.Add("sqrt", [](T a) { return Estimate<T>(std::sqrt(static_cast<double>(a))); }, kFlags);
  family.Add("rsq", [](T a) { return Estimate<T>(1 / std::sqrt(static_cast<double>(a))); }, kFlags);
  if constexpr (sizeof(T) < 8) {
    family.Add("exp", [](T a) -> T { return std::exp2(static_cast<double>(a)); }, kFlags);
    family.Add("log", [](T a) -> T { return std::log2(static_cast<double>(a)); }, kFlags);
    family.Add("sin", [](T a) -> T { return SineOfTurns(a); }, kRoundsToNearest);
    family.Add(
        "cos", [](T a) -> T { return SineOfTurns(R(a) - std::nearbyint(R(a)) + 0.25); },
        kRoundsToNearest);
  }
}

template <typename T>
void AddType(Isa& isa, std::string_view type) {
  const Family family(isa, type);
  AddArithmetic<T>(family);
  AddParts<T>(family);
  AddEstimates<T>(family);
  if (isa.target().major < 12) {
    AddExtremes<T, Nans::kSignalingWins>(family, "min", "max", "");
    if (isa.target().minor == 5) AddExtremes<T, Nans::kNanWins>(family, "minimum", "maximum", "");
  } else {
    AddExtremes<T, Nans::kNumberWins>(family, "min", "max", "_num");
    AddExtremes<T, Nans::kNanWins>(family, "minimum", "maximum", "");
  }
  if constexpr (sizeof(T) > 2) {
    family.Add("div_scale", [](T x, T d, T n) { return DivideScale(x, d, n); });
    family.Add(
        "div_fmas", [](T a, T b, T c, bool vcc) { return DivideFma(a, b, c, vcc); }, kReadsVcc);
  }
}

}  // namespace

void AddVectorFloat(Isa& isa) {
  AddType<Half>(isa, "f16");
  AddType<float>(isa, "f32");
  AddType<double>(isa, "f64");
  isa.AddVector("v_trig_preop_f64",
                Lanewise([](double x, u32 segment) { return TwoOverPiSegment(x, segment); }));

  // Zero times anything is zero.
  isa.AddVector("v_mul_legacy_f32 v_mul_dx9_zero_f32",
                Lanewise([](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; }));
  const VectorOp fma_legacy =
      Lanewise([](float a, float b, float c) { return a == 0 || b == 0 ? c : std::fma(a, b, c); });
  isa.AddVector(
      "v_mad_legacy_f32",
      Lanewise([](float a, float b, float c) { return a == 0 || b == 0 ? c : Flushed(a * b) + c; },
               kFlushes));
  isa.AddVector("v_fma_legacy_f32 v_fma_dx9_zero_f32", fma_legacy);
  isa.AddVector("v_fmac_legacy_f32 v_fmac_dx9_zero_f32", fma_legacy.With(kAccumulates));

  for (const char* stem : {"mad", "fma", "div_fixup"}) {
    isa.AddVector(Spell("v_%_legacy_f16", stem),
                  isa.FindVector(Spell("v_%_f16", stem))->With(kClearsHigh));
  }

  isa.AddVector("v_fma_mix_f32", isa.FindVector("v_fma_f32")->With(kMixed));
  const VectorOp to_half =
      Lanewise([](float a, float b, float c) -> Half { return std::fma(a, b, c); }, kMixed);
  isa.AddVector("v_fma_mixlo_f16", to_half);
  isa.AddVector("v_fma_mixhi_f16", to_half.With(kWritesHigh));
}

}  // namespace ptxd::test_gpu
