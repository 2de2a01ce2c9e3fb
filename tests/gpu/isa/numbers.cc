#include "tests/gpu/isa/numbers.h"

#include <algorithm>

namespace ptxd::test_gpu {
namespace {

using Double = FloatLayout<double>;

double PowerOfTwo(int exponent) {
  return FromBits<double>(static_cast<u64>(exponent + 1023) << 52);
}

}  // namespace

double SmallFormat::Widen(u32 encoded) const {
  const u64 sign = Field(encoded, bits() - 1, 1) << 63;
  const u64 magnitude = encoded & LowBits(bits() - 1);
  const u64 mantissa = encoded & LowBits(mantissa_bits);
  const u64 exponent = magnitude >> mantissa_bits;
  if (specials == kIeee && exponent == LowBits(exponent_bits)) {
    return FromBits<double>(sign | Double::kInfinity | mantissa << (52 - mantissa_bits));
  }
  if ((specials == kNanOnly && magnitude == LowBits(bits() - 1)) ||
      (specials == kNanForNegativeZero && sign && magnitude == 0)) {
    return FromBits<double>(sign | Double::kInfinity | Double::kQuiet);
  }
  if (exponent != 0) {
    return FromBits<double>(sign | (exponent + 1023 - bias) << 52 |
                            mantissa << (52 - mantissa_bits));
  }
  return FromBits<double>(
      sign | ToBits(static_cast<int>(mantissa) * PowerOfTwo(1 - bias - mantissa_bits)));
}

u32 SmallFormat::Narrow(double value) const {
  const u32 sign_bit = 1U << (bits() - 1);
  const u32 sign = std::signbit(value) ? sign_bit : 0;
  const u32 infinity = LowBits(exponent_bits) << mantissa_bits;
  // The first magnitude that is not a finite number.
  const u32 beyond = specials == kIeee ? infinity : specials == kNanOnly ? sign_bit - 1 : sign_bit;
  if (std::isnan(value) && specials == kIeee) {
    return sign | infinity | Field(ToBits(Quieted(value)), 52 - mantissa_bits, mantissa_bits);
  }
  if (!std::isfinite(value)) return sign | beyond;

  const int exponent = std::max(BiasedExponent(value) - 1023, 1 - bias);
  const double steps = std::fabs(std::nearbyint(value * PowerOfTwo(mantissa_bits - exponent)));
  const u32 magnitude = ((exponent + bias - 1) << mantissa_bits) + static_cast<u32>(steps);
  if (magnitude == 0 && specials == kNanForNegativeZero) return 0;
  if (magnitude < beyond) return sign | magnitude;
  const int rounding = std::fegetround();
  const bool away = rounding == FE_TONEAREST || rounding == (sign ? FE_DOWNWARD : FE_UPWARD);
  return sign | (away ? beyond : beyond - 1);
}

}  // namespace ptxd::test_gpu
