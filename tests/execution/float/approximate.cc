#include "tests/execution/float/approximate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ptxd::execution {
namespace {

using ptx::Type;

constexpr uint64_t kUpperWord = 0xffffffff00000000;

struct Bound {
  double absolute = 0;
  double relative = 0;
  // In representable numbers from the nearest result.
  uint64_t steps = 0;
};

bool UsesUpperWord(const FloatInstruction& in) { return in.types[0] == Type::kF64 && in.ftz; }

double Source(const FloatInstruction& in, uint64_t bits, int lane) {
  return ToDouble(
      ReadLane(UsesUpperWord(in) ? bits & kUpperWord : bits, in.types[0], lane, in.ftz));
}

double Ideal(const FloatInstruction& in, double x, double y) {
  if (in.opcode == "div") return in.Has("approx") && std::abs(y) > 0x1p126 ? x * (0 / y) : x / y;
  if (in.opcode == "rcp") return 1 / x;
  if (in.opcode == "sqrt") return std::sqrt(x);
  if (in.opcode == "rsqrt") return 1 / std::sqrt(x);
  if (in.opcode == "sin") return std::sin(x);
  if (in.opcode == "cos") return std::cos(x);
  if (in.opcode == "lg2") return std::log2(x);
  return in.opcode == "ex2" ? std::exp2(x) : std::tanh(x);
}

// The ISA states no bounds for f64. These are what CUDA's own mathematical functions rely on.
Bound BoundOf(const FloatInstruction& in, double x) {
  const int fraction_bits = FormatOf(in.types[0]).fraction_bits;
  if (fraction_bits == 52) return in.ftz ? Bound{.relative = 0x1p-19} : Bound{.steps = 2};
  if (fraction_bits == 10) {
    if (in.opcode == "tanh") return {.absolute = std::exp2(-10.987)};
    return {.relative = std::exp2(-9.9), .steps = 1};
  }
  if (fraction_bits == 7) {
    return in.opcode == "tanh" ? Bound{.absolute = 0x1p-8} : Bound{.relative = 0x1p-7};
  }
  if (in.opcode == "div" || in.opcode == "ex2") return {.steps = 2};
  if (in.opcode == "rcp") return {.steps = 1};
  if (in.opcode == "sqrt") return {.relative = 0x1p-23};
  if (in.opcode == "rsqrt") return {.relative = std::exp2(-22.9)};
  if (in.opcode == "tanh") return {.relative = 0x1p-11};
  if (in.opcode == "lg2") {
    return x > 0.5 && x < 2 ? Bound{.absolute = 0x1p-22} : Bound{.relative = 0x1p-22};
  }
  const double half_turns = std::abs(x) / std::numbers::pi;
  return {.absolute = half_turns <= 2     ? std::exp2(-20.5)
                      : half_turns <= 100 ? std::exp2(-14.7)
                                          : 2};
}

uint64_t Nearest(const FloatInstruction& in, const Tuple& s, int lane) {
  const double ideal = Ideal(in, Source(in, s[0], lane), Source(in, s[1], lane));
  const uint64_t bits = RoundResult(in, FromDouble(ideal), in.ftz);
  return UsesUpperWord(in) ? bits & kUpperWord : bits;
}

bool IsAllowed(const FloatInstruction& in, const Tuple& s, int lane, uint64_t actual) {
  const Format format = FormatOf(in.types[0]);
  const uint64_t nearest = Nearest(in, s, lane);
  if (actual == nearest) return true;
  const double x = Source(in, s[0], lane);
  const double y = in.opcode == "div" ? Source(in, s[1], lane) : 1;
  const double ideal = Ideal(in, x, y);
  const double value = ToDouble(Decode(actual, format));
  if (std::isnan(ideal)) return std::isnan(value) && !UsesUpperWord(in);
  if (!std::isnormal(x) && std::fpclassify(x) != FP_SUBNORMAL) return false;
  if (!std::isnormal(y) || (in.opcode == "div" && ideal == 0) || std::isnan(value)) return false;
  if (in.ftz && Flush(actual, format) != actual) return false;
  if (UsesUpperWord(in) && (actual & ~kUpperWord) != 0) return false;

  const Bound bound = BoundOf(in, x);
  const auto is_near = [&](uint64_t bits) {
    const uint64_t rounded = Encode(FromDouble(ideal), format, Direction::kNearestEven);
    const double error = std::abs(ToDouble(Decode(bits, format)) - ideal);
    return error <= bound.absolute + bound.relative * std::abs(ideal) ||
           std::max(bits, rounded) - std::min(bits, rounded) <= bound.steps;
  };
  // A zero may be what is left of the largest denormal.
  return is_near(actual) ||
         (in.ftz && value == 0 && is_near(actual + format.smallest_normal() - 1));
}

}  // namespace

ScalarCase ApproximateCase(const FloatInstruction& in) {
  const Type type = in.types[0];
  const bool packed = ptx::IsPacked(type);
  return {.text = "",
          .results = {type},
          .sources = std::vector(in.opcode == "div" ? 2 : 1, type),
          .reference =
              [=](const Tuple& s) {
                return Tuple{Nearest(in, s, 0) | (packed ? Nearest(in, s, 1) << 16 : 0)};
              },
          .tolerates =
              [=](const Tuple& s, const Tuple&, const Tuple& actual) {
                return IsAllowed(in, s, 0, Lane(actual[0], type, 0)) &&
                       IsAllowed(in, s, 1, Lane(actual[0], type, 1));
              }};
}

}  // namespace ptxd::execution
