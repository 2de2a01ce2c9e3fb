#include "tests/gpu/isa/float_steps.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "tests/gpu/isa/numbers.h"

namespace ptxd::test_gpu {
namespace {

template <typename T>
constexpr T kScale = sizeof(T) == 4 ? 0x1p64 : 0x1p128;

template <typename T>
T InvalidResult() {
  return Quieted(FromBits<T>(FloatLayout<T>::kSign | FloatLayout<T>::kInfinity));
}

// The 1,201 bits that the hardware holds.
constexpr u64 kTwoOverPi[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};

}  // namespace

template <typename T>
WithCarry<T> DivideScale(T value, T denominator, T numerator) {
  constexpr int kLargeGap = sizeof(T) == 4 ? 96 : 768;
  constexpr int kTinyExponent = sizeof(T) == 4 ? 23 : 53;
  constexpr long double kLeastNormal = std::numeric_limits<T>::min();
  if (denominator == 0 || numerator == 0) return {InvalidResult<T>(), false};
  if (!std::isfinite(denominator) || !std::isfinite(numerator)) return {value, false};

  const T up = value * kScale<T>;
  const bool is_denominator = value == denominator;
  if (BiasedExponent(numerator) - BiasedExponent(denominator) >= kLargeGap) {
    return {is_denominator ? up : value, true};
  }
  if (BiasedExponent(denominator) == 0) return {up, false};
  const long double threshold = std::fabs(denominator) * kLeastNormal;
  const bool tiny_quotient = std::fabs(numerator) < threshold;
  if (threshold > 1) {  // The reciprocal is denormal.
    return {is_denominator || !tiny_quotient ? value / kScale<T> : value, tiny_quotient};
  }
  if (tiny_quotient) return {is_denominator ? value : up, true};
  return {BiasedExponent(numerator) <= kTinyExponent ? up : value, false};
}

template <typename T>
T DivideFma(T a, T b, T c, bool scaled) {
  const T rounded = std::fma(a, b, c);
  if (!scaled) return rounded;
  const T factor = std::fabs(c) >= 1 ? kScale<T> : 1 / kScale<T>;
  if (std::fabs(rounded * factor) > std::numeric_limits<T>::min()) return rounded * factor;
  return (static_cast<__float128>(a) * b + c) * factor;
}

template <typename T>
T DivideFixup(T quotient, T denominator, T numerator) {
  using Limits = std::numeric_limits<Real<T>>;
  if (IsNan(numerator)) return Quieted(numerator);
  if (IsNan(denominator)) return Quieted(denominator);
  const Real<T> d = denominator;
  const Real<T> n = numerator;
  if ((d == 0 && n == 0) || (std::isinf(d) && std::isinf(n))) return InvalidResult<T>();
  if (d == 0 || n == 0 || std::isinf(d) || std::isinf(n)) return n / d;

  const Real<T> sign = std::signbit(d) != std::signbit(n) ? -1 : 1;
  if constexpr (sizeof(T) > 2) {
    // Both are left to the host to round, as its mode says.
    constexpr int kUnderflowGap = sizeof(T) == 4 ? -150 : -1075;
    const volatile T signed_two = 2 * sign;
    if (BiasedExponent(n) - BiasedExponent(d) < kUnderflowGap) {
      return Limits::denorm_min() / (2 * signed_two);
    }
    if (!std::isfinite(quotient)) return Limits::max() * signed_two;
  }
  return std::copysign(static_cast<Real<T>>(quotient), sign);
}

double TwoOverPiSegment(double x, u32 segment) {
  const int exponent = BiasedExponent(x);
  const int skipped = static_cast<int>(segment % 32) * 53 + std::max(exponent - 1077, 0);
  u64 bits = 0;
  for (size_t at = skipped; at < skipped + size_t{53}; ++at) {
    const u64 word = at / 64 < std::size(kTwoOverPi) ? kTwoOverPi[at / 64] : 0;
    bits = bits << 1 | Field(word, 63 - at % 64, 1);
  }
  return std::ldexp(static_cast<double>(bits), (exponent >= 1968 ? 128 : 0) - 53 - skipped);
}

template WithCarry<float> DivideScale(float, float, float);
template WithCarry<double> DivideScale(double, double, double);
template float DivideFma(float, float, float, bool);
template double DivideFma(double, double, double, bool);
template Half DivideFixup(Half, Half, Half);
template float DivideFixup(float, float, float);
template double DivideFixup(double, double, double);

}  // namespace ptxd::test_gpu
