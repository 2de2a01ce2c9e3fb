// Float formats that the host lacks. Narrowing follows the host's rounding mode.
#pragma once

#include <cfenv>
#include <cmath>
#include <limits>
#include <type_traits>

#include "tests/gpu/machine/bits.h"

namespace ptxd::test_gpu {

struct SmallFormat {
  enum Specials { kIeee, kNanOnly, kNanForNegativeZero };

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials = kIeee;

  int bits() const { return 1 + exponent_bits + mantissa_bits; }
  double least_normal() const { return Widen(1U << mantissa_bits); }
  double Widen(u32 encoded) const;
  u32 Narrow(double value) const;
};

inline constexpr SmallFormat kHalf = {5, 10, 15};
inline constexpr SmallFormat kBfloat = {8, 7, 127};

// CDNA has its own 8-bit formats; RDNA has those of the Open Compute Project.
inline constexpr SmallFormat kCdnaFp8 = {4, 3, 8, SmallFormat::kNanForNegativeZero};
inline constexpr SmallFormat kCdnaBf8 = {5, 2, 16, SmallFormat::kNanForNegativeZero};
inline constexpr SmallFormat kOcpFp8 = {4, 3, 7, SmallFormat::kNanOnly};
inline constexpr SmallFormat kOcpBf8 = {5, 2, 15};

// Arithmetic happens in double, which is wide enough that rounding twice does no harm.
struct Half {
  Half() = default;
  // The host narrows by way of float. A sticky bit keeps that first step from rounding.
  Half(double value) {  // NOLINT(google-explicit-constructor)
    const u64 dropped = ToBits(value) & LowBits(29);
    const float odd = FromBits<double>((ToBits(value) - dropped) | u64{dropped != 0} << 29);
    bits = ToBits(static_cast<_Float16>(odd));
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator double() const { return static_cast<float>(FromBits<_Float16>(bits)); }

  u16 bits;
};

// The fields of Half, float or double.
template <typename T>
struct FloatLayout {
  static constexpr int kBits = sizeof(T) * 8;
  static constexpr int kMantissaBits = kBits == 16 ? 10 : kBits == 32 ? 23 : 52;
  static constexpr u64 kSign = u64{1} << (kBits - 1);
  static constexpr u64 kInfinity = (kSign - 1) & ~LowBits(kMantissaBits);
  static constexpr u64 kQuiet = u64{1} << (kMantissaBits - 1);
};

// The host type in which T is computed.
template <typename T>
using Real = std::conditional_t<std::is_same_v<T, Half>, double, T>;

template <typename T>
int BiasedExponent(T x) {
  return (ToBits(x) & FloatLayout<T>::kInfinity) >> FloatLayout<T>::kMantissaBits;
}

template <typename T>
bool IsNan(T x) {
  return (ToBits(x) & ~FloatLayout<T>::kSign) > FloatLayout<T>::kInfinity;
}

template <typename T>
bool IsSignaling(T x) {
  return IsNan(x) && !(ToBits(x) & FloatLayout<T>::kQuiet);
}

template <typename T>
T Quieted(T x) {
  return FromBits<T>(ToBits(x) | FloatLayout<T>::kQuiet);
}

template <typename T>
T Flushed(T x) {
  return BiasedExponent(x) == 0 ? FromBits<T>(ToBits(x) & FloatLayout<T>::kSign) : x;
}

// The lesser or greater operand, with -0 below +0. A NaN gives way to a number.
template <typename T>
T Pick(T a, T b, bool greater) {
  if (IsNan(a)) return IsNan(b) ? Quieted(a) : b;
  if (IsNan(b)) return a;
  const Real<T> x = a;
  const Real<T> y = b;
  return (x == y ? std::signbit(x) : x < y) == greater ? b : a;
}

// Truncates and saturates. NaN becomes 0.
template <typename Integer>
Integer ToInteger(double x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x)) return 0;
  if (x <= Limits::min()) return Limits::min();
  return x >= Limits::max() ? Limits::max() : static_cast<Integer>(x);
}

// Sets the host's rounding, given as a field of the MODE register, until it goes out of scope.
// Outside such a scope the host rounds to nearest.
class ScopedRounding {
 public:
  static constexpr u32 kTowardZero = 3;

  explicit ScopedRounding(u32 mode) : mode_(mode) {
    static constexpr int kHostModes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    if (mode_ != 0) std::fesetround(kHostModes[mode_]);
  }
  ScopedRounding(const ScopedRounding&) = delete;
  ~ScopedRounding() {
    if (mode_ != 0) std::fesetround(FE_TONEAREST);
  }

 private:
  u32 mode_;
};

}  // namespace ptxd::test_gpu
