// Exact arithmetic on binary floats of any format, done with integers alone.
#pragma once

#include <cstdint>

#include "translator/ptx/type.h"

namespace ptxd::execution {

enum class Direction : uint8_t { kNearestEven, kNearestAway, kZero, kDown, kUp };

struct Format {
  // What the highest exponent holds: infinity and NaNs, numbers and one NaN, or only numbers.
  enum class Top : uint8_t { kIeee, kOneNan, kNumbers };

  int exponent_bits = 0;
  int fraction_bits = 0;
  Top top = Top::kIeee;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  uint64_t smallest_normal() const { return uint64_t{1} << fraction_bits; }
  uint64_t largest() const;
  // Every bit but the sign.
  uint64_t nan() const { return sign() - 1; }
};

// Of the type's elements. tf32 is the 19 bits that it uses. Not for ue8m0.
Format FormatOf(ptx::Type type);

// mantissa * 2^exponent. An inexact result has over 60 bits, of which the last is set.
struct Real {
  enum class Kind : uint8_t { kFinite, kInfinite, kNan };

  Kind kind = Kind::kFinite;
  bool negative = false;
  unsigned __int128 mantissa = 0;
  int exponent = 0;

  bool is_nan() const { return kind == Kind::kNan; }
  bool is_infinite() const { return kind == Kind::kInfinite; }
  bool is_zero() const { return kind == Kind::kFinite && mantissa == 0; }
};

Real Decode(uint64_t bits, const Format& format);
// A format with no infinity overflows to its largest number.
uint64_t Encode(const Real& value, const Format& format, Direction direction);
// A denormal becomes a zero of its sign.
uint64_t Flush(uint64_t bits, const Format& format);

// Exact for the values of every format.
double ToDouble(const Real& value);
Real FromDouble(double value);

Real Negate(Real value);
// The direction decides the sign of a sum that cancels.
Real Add(const Real& a, const Real& b, Direction direction);
// Of values that Decode made.
Real Multiply(const Real& a, const Real& b);
Real Divide(const Real& a, const Real& b);
Real SquareRoot(const Real& a);
// An integer. Its exponent is not negative.
Real ToIntegral(const Real& value, Direction direction);

}  // namespace ptxd::execution
