#include "tests/execution/float/soft_float.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ptxd::execution {
namespace {

using Wide = unsigned __int128;
using Kind = Real::Kind;

constexpr Real kNan = {.kind = Kind::kNan};

int Width(Wide value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(value));
}

Real WithWidth(Real value, int width) {
  const int shift = width - Width(value.mantissa);
  value.mantissa <<= shift;
  value.exponent -= shift;
  return value;
}

// Sets the last bit if any that are shifted out were set.
Wide ShiftSticky(Wide value, int count) {
  if (count >= 128) return value != 0;
  return value >> count | ((value >> count << count) != value);
}

// The magnitude, rounded, in units of 2^exponent.
Wide InUnits(const Real& value, int exponent, Direction direction) {
  const int shift = exponent - value.exponent;
  if (shift <= 0) return value.mantissa << -shift;
  const Wide quarters = shift == 1 ? value.mantissa << 1 : ShiftSticky(value.mantissa, shift - 2);
  const Wide units = quarters >> 2;
  const auto rest = static_cast<int>(quarters & 3);
  switch (direction) {
    case Direction::kNearestEven:
      return units + (rest > 2 || (rest == 2 && units % 2 == 1));
    case Direction::kNearestAway:
      return units + (rest >= 2);
    case Direction::kDown:
      return units + (rest != 0 && value.negative);
    case Direction::kUp:
      return units + (rest != 0 && !value.negative);
    case Direction::kZero:
      break;
  }
  return units;
}

}  // namespace

uint64_t Format::largest() const {
  if (top == Top::kIeee) return nan() - smallest_normal();
  return top == Top::kOneNan ? nan() - 1 : nan();
}

Format FormatOf(ptx::Type type) {
  using enum ptx::Type;
  switch (type) {
    case kF16:
    case kF16x2:
      return {5, 10};
    case kBf16:
    case kBf16x2:
      return {8, 7};
    case kTf32:
      return {8, 10};
    case kF64:
      return {11, 52};
    case kE4m3x2:
      return {4, 3, Format::Top::kOneNan};
    case kE5m2x2:
      return {5, 2};
    case kE2m1x2:
      return {2, 1, Format::Top::kNumbers};
    case kE2m3x2:
      return {2, 3, Format::Top::kNumbers};
    case kE3m2x2:
      return {3, 2, Format::Top::kNumbers};
    default:
      return {8, 23};
  }
}

Real Decode(uint64_t bits, const Format& format) {
  const bool negative = (bits & format.sign()) != 0;
  bits &= format.nan();
  if (bits > format.largest()) {
    const bool infinite = format.top == Format::Top::kIeee && bits == format.largest() + 1;
    return {infinite ? Kind::kInfinite : Kind::kNan, negative};
  }
  const auto field = static_cast<int>(bits >> format.fraction_bits);
  const uint64_t fraction = bits % format.smallest_normal();
  return {Kind::kFinite, negative, field == 0 ? fraction : fraction + format.smallest_normal(),
          std::max(field, 1) - format.bias() - format.fraction_bits};
}

uint64_t Encode(const Real& value, const Format& format, Direction direction) {
  if (value.is_nan()) return format.nan();
  const uint64_t sign = value.negative ? format.sign() : 0;
  if (value.is_zero()) return sign;
  const uint64_t beyond = format.largest() + (format.top == Format::Top::kIeee);
  if (value.is_infinite()) return sign | beyond;
  const int field = std::max(value.exponent + Width(value.mantissa) - 1 + format.bias(), 1);
  const Wide bits = (static_cast<Wide>(field - 1) << format.fraction_bits) +
                    InUnits(value, field - format.bias() - format.fraction_bits, direction);
  if (bits <= format.largest()) return sign | static_cast<uint64_t>(bits);
  const bool inwards = direction == Direction::kZero ||
                       direction == (value.negative ? Direction::kUp : Direction::kDown);
  return sign | (inwards ? format.largest() : beyond);
}

uint64_t Flush(uint64_t bits, const Format& format) {
  return (bits & format.nan()) < format.smallest_normal() ? bits & format.sign() : bits;
}

double ToDouble(const Real& value) {
  return std::bit_cast<double>(Encode(value, FormatOf(ptx::Type::kF64), Direction::kNearestEven));
}

Real FromDouble(double value) {
  return Decode(std::bit_cast<uint64_t>(value), FormatOf(ptx::Type::kF64));
}

Real Negate(Real value) {
  value.negative = !value.negative;
  return value;
}

Real Add(const Real& a, const Real& b, Direction direction) {
  if (a.is_nan() || b.is_nan()) return kNan;
  const bool opposed = a.negative != b.negative;
  if (a.is_infinite()) return b.is_infinite() && opposed ? kNan : a;
  if (b.is_infinite()) return b;
  const Real cancelled = {.negative = direction == Direction::kDown};
  if (a.is_zero()) return b.is_zero() && opposed ? cancelled : b;
  if (b.is_zero()) return a;
  Real large = WithWidth(a, 125);
  Real small = WithWidth(b, 125);
  if (std::pair(large.exponent, large.mantissa) < std::pair(small.exponent, small.mantissa)) {
    std::swap(large, small);
  }
  const Wide aligned = ShiftSticky(small.mantissa, large.exponent - small.exponent);
  large.mantissa = opposed ? large.mantissa - aligned : large.mantissa + aligned;
  return large.is_zero() ? cancelled : large;
}

Real Multiply(const Real& a, const Real& b) {
  if (a.is_nan() || b.is_nan()) return kNan;
  const bool negative = a.negative != b.negative;
  if (a.is_infinite() || b.is_infinite()) {
    return a.is_zero() || b.is_zero() ? kNan : Real{Kind::kInfinite, negative};
  }
  return {Kind::kFinite, negative, a.mantissa * b.mantissa, a.exponent + b.exponent};
}

Real Divide(const Real& a, const Real& b) {
  if (a.is_nan() || b.is_nan()) return kNan;
  if ((a.is_zero() && b.is_zero()) || (a.is_infinite() && b.is_infinite())) return kNan;
  const bool negative = a.negative != b.negative;
  if (a.is_infinite() || b.is_zero()) return {Kind::kInfinite, negative};
  if (a.is_zero() || b.is_infinite()) return {Kind::kFinite, negative};
  const Real wide = WithWidth(a, 125);
  return {Kind::kFinite, negative, wide.mantissa / b.mantissa | (wide.mantissa % b.mantissa != 0),
          wide.exponent - b.exponent};
}

Real SquareRoot(const Real& a) {
  if (a.is_zero()) return a;
  if (a.is_nan() || a.negative) return kNan;
  if (a.is_infinite()) return a;
  Real wide = WithWidth(a, 125);
  if (wide.exponent % 2 != 0) wide = WithWidth(a, 126);
  Wide root = 0;
  for (Wide bit = Wide{1} << 62; bit != 0; bit >>= 1) {
    if ((root | bit) * (root | bit) <= wide.mantissa) root |= bit;
  }
  return {Kind::kFinite, false, root | (root * root != wide.mantissa), wide.exponent / 2};
}

Real ToIntegral(const Real& value, Direction direction) {
  if (value.kind != Kind::kFinite || value.exponent >= 0) return value;
  return {Kind::kFinite, value.negative, InUnits(value, 0, direction), 0};
}

}  // namespace ptxd::execution
