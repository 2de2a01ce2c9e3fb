#include "tests/execution/float/reference.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <map>
#include <set>

#include "tests/execution/float/approximate.h"
#include "tests/execution/float/instruction.h"
#include "translator/ptx/table.h"

namespace ptxd::execution {
namespace {

using ptx::Type;
using Sources = std::array<Real, 3>;
// From the sources to one lane of the only result.
using LaneFunction = std::function<uint64_t(const Tuple& sources, int lane)>;

constexpr Real kOne = {.mantissa = 1};

ScalarCase ByLanes(Type result, const std::vector<Type>& sources, const LaneFunction& function,
                   int lanes = 0) {
  if (lanes == 0) lanes = LaneCount(result);
  return {.text = "", .results = {result}, .sources = sources, .reference = [=](const Tuple& s) {
            const uint64_t high = lanes == 2 ? function(s, 1) << ptx::Bits(result) / 2 : 0;
            return Tuple{function(s, 0) | high};
          }};
}

// The last source has the result's type, and the others the instruction's last type.
ScalarCase Computing(const FloatInstruction& in, size_t count,
                     const std::function<Real(const Sources&)>& compute) {
  std::vector<Type> types(count, in.types.back());
  types.back() = in.types[0];
  return ByLanes(in.types[0], types, [=](const Tuple& s, int lane) {
    Sources values;
    for (size_t i = 0; i < count; ++i) values[i] = ReadLane(s[i], types[i], lane, in.ftz);
    return RoundResult(in, compute(values), in.ftz);
  });
}

ScalarCase Arithmetic(const FloatInstruction& in) {
  const Direction d = in.direction;
  const auto fma = [d](const Sources& s) { return Add(Multiply(s[0], s[1]), s[2], d); };
  const std::map<std::string, std::pair<size_t, std::function<Real(const Sources&)>>> operations = {
      {"add", {2, [d](const Sources& s) { return Add(s[0], s[1], d); }}},
      {"sub", {2, [d](const Sources& s) { return Add(s[0], Negate(s[1]), d); }}},
      {"mul", {2, [](const Sources& s) { return Multiply(s[0], s[1]); }}},
      {"div", {2, [](const Sources& s) { return Divide(s[0], s[1]); }}},
      {"fma", {3, fma}},
      {"mad", {3, fma}},
      {"rcp", {1, [](const Sources& s) { return Divide(kOne, s[0]); }}},
      {"sqrt", {1, [](const Sources& s) { return SquareRoot(s[0]); }}},
      {"neg", {1, [](const Sources& s) { return Negate(s[0]); }}},
      {"abs", {1, [](const Sources& s) { return s[0].negative ? Negate(s[0]) : s[0]; }}},
  };
  const auto& [count, compute] = operations.at(in.opcode);
  return Computing(in, count, compute);
}

ScalarCase Extreme(const FloatInstruction& in, size_t count) {
  const auto rank = [](const Real& value) { return std::pair(ToDouble(value), !value.negative); };
  return Computing(in, count,
                   [=, largest = in.opcode == "max", by_magnitude = in.Has("abs"),
                    keeps_nan = in.Has("NaN"), xorsign = in.Has("xorsign")](const Sources& s) {
                     Real best = {.kind = Real::Kind::kNan};
                     for (size_t i = 0; i < count; ++i) {
                       Real value = s[i];
                       if (value.is_nan() && keeps_nan) return value;
                       if (value.is_nan()) continue;
                       if (by_magnitude) value.negative = false;
                       if (best.is_nan() || (rank(value) > rank(best)) == largest) best = value;
                     }
                     if (xorsign) best.negative = s[0].negative != s[1].negative;
                     return best;
                   });
}

// One lane of the comparison in set or setp, optionally inverted, then combined with source 2.
class Comparison {
 public:
  explicit Comparison(const FloatInstruction& in) : type_(in.types.back()), ftz_(in.ftz) {
    static const std::map<std::string, std::string> kHoldsFor = {
        {"eq", "="},   {"ne", "<>"},   {"lt", "<"},    {"le", "<="},  {"gt", ">"},
        {"ge", ">="},  {"equ", "=?"},  {"neu", "<>?"}, {"ltu", "<?"}, {"leu", "<=?"},
        {"gtu", ">?"}, {"geu", ">=?"}, {"num", "<=>"}, {"nan", "?"},
    };
    for (const std::string& word : in.words) {
      if (kHoldsFor.contains(word)) holds_for_ = kHoldsFor.at(word);
      if (word == "and" || word == "or" || word == "xor") combiner_ = word[0];
    }
  }

  std::vector<Type> sources() const {
    return combiner_ == 0 ? std::vector{type_, type_} : std::vector{type_, type_, Type::kPred};
  }

  bool operator()(const Tuple& s, int lane, bool inverted = false) const {
    const double a = ToDouble(ReadLane(s[0], type_, lane, ftz_));
    const double b = ToDouble(ReadLane(s[1], type_, lane, ftz_));
    const char order = a < b ? '<' : a > b ? '>' : a == b ? '=' : '?';
    const bool holds = (holds_for_.find(order) != std::string::npos) != inverted;
    if (combiner_ == 'a') return holds && s[2] != 0;
    if (combiner_ == 'o') return holds || s[2] != 0;
    return combiner_ == 'x' ? holds != (s[2] != 0) : holds;
  }

 private:
  Type type_;
  bool ftz_;
  std::string holds_for_;
  char combiner_ = 0;
};

ScalarCase Setp(const FloatInstruction& in) {
  const Comparison compare(in);
  const Type type = in.types[0];
  return {.text = "",
          .results = std::vector(ptx::Bits(type) == 16 ? 1 : 2, Type::kPred),
          .sources = compare.sources(),
          .reference = [compare, packed = ptx::IsPacked(type)](const Tuple& s) {
            return Tuple{compare(s, 0), compare(s, 1, !packed)};
          }};
}

ScalarCase Set(const FloatInstruction& in) {
  const Comparison compare(in);
  const int lanes = LaneCount(in.types[1]);
  const uint64_t truth = ptx::IsFloat(in.types[0])
                             ? Encode(kOne, FormatOf(in.types[0]), Direction::kZero)
                             : 0xffffffff >> (lanes == 2 ? 16 : 0);
  return ByLanes(
      in.types[0], compare.sources(),
      [=](const Tuple& s, int lane) { return compare(s, lane) ? truth : 0; }, lanes);
}

ScalarCase Testp(const FloatInstruction& in) {
  return ByLanes(Type::kPred, in.types, [in](const Tuple& s, int) {
    const Format format = FormatOf(in.types[0]);
    const Real value = Decode(s[0], format);
    if (value.is_nan()) return in.Has("notanumber");
    if (in.Has("number")) return true;
    if (value.is_infinite()) return in.Has("infinite");
    return in.Has("finite") || in.Has(Flush(s[0], format) == s[0] ? "normal" : "subnormal");
  });
}

uint64_t ToInteger(const Real& value, Type to, Type from, Direction direction) {
  const uint64_t top = uint64_t{1} << (ptx::Bits(to) - 1);
  if (value.is_nan()) return from == Type::kF64 || ptx::Bits(to) == 64 ? top : 0;
  const uint64_t limit = ptx::IsSigned(to) ? top - !value.negative
                         : value.negative  ? 0
                                           : top - 1 + top;
  const double magnitude = std::abs(ToDouble(ToIntegral(value, direction)));
  const uint64_t clamped =
      magnitude >= 0x1p64 ? limit : std::min(static_cast<uint64_t>(magnitude), limit);
  return value.negative ? -clamped : clamped;
}

Real FromInteger(uint64_t bits, Type type) {
  const bool negative = ptx::IsSigned(type) && bits >> (ptx::Bits(type) - 1) != 0;
  return {.negative = negative, .mantissa = negative ? Truncate(-bits, type) : bits};
}

// The exponent of the power of two at or below the magnitude or, upwards, at or above it.
uint64_t ToScale(const Real& value, const FloatInstruction& in) {
  if (value.is_nan()) return 255;
  const double magnitude = std::abs(ToDouble(value));
  const int highest = in.satfinite ? 254 : 255;
  int code = 0;
  while (code < highest &&
         (in.direction == Direction::kUp ? std::ldexp(1, code - 127) < magnitude
                                         : std::ldexp(1, code - 126) <= magnitude)) {
    ++code;
  }
  return code;
}

ScalarCase Convert(const FloatInstruction& in) {
  const Type to = in.types[0];
  const Type from = in.types[1];
  const bool two_sources = LaneCount(to) > LaneCount(from);
  return ByLanes(to, std::vector(two_sources ? 2 : 1, from), [=](const Tuple& s, int lane) {
    const uint64_t bits = s[two_sources ? 1 - lane : 0];
    Real value;
    if (from == Type::kUe8m0x2) {
      const auto code = static_cast<int>(Lane(bits, from, lane));
      value = FromDouble(code == 255 ? NAN : std::ldexp(1, code - 127));
    } else {
      value = ptx::IsFloat(from)
                  ? ReadLane(bits, from, lane, in.ftz && from == Type::kF32 && to != Type::kF16)
                  : FromInteger(bits, from);
    }
    if (in.Has("rna") && value.is_nan()) return bits & 0xffffe000;
    if (!ptx::IsFloat(to)) return ToInteger(value, to, from, in.direction);
    if (to == Type::kUe8m0x2) return ToScale(value, in);
    if (in.to_integral) value = ToIntegral(value, in.direction);
    return RoundResult(in, value, in.ftz && to == Type::kF32) << (to == Type::kTf32 ? 13 : 0);
  });
}

ScalarCase Unwritten(const FloatInstruction& in, bool third_source) {
  const Type type = in.types[0];
  if (in.Has("approx") || in.Has("full")) return ApproximateCase(in);
  if (in.opcode == "cvt") return Convert(in);
  if (in.opcode == "setp") return Setp(in);
  if (in.opcode == "set") return Set(in);
  if (in.opcode == "testp") return Testp(in);
  if (in.opcode == "min" || in.opcode == "max") {
    return Extreme(in, third_source || (in.Has("abs") && !in.Has("xorsign")) ? 3 : 2);
  }
  if (in.opcode == "slct") {
    return ByLanes(type, {type, type, Type::kF32}, [ftz = in.ftz](const Tuple& s, int) {
      return ToDouble(ReadLane(s[2], Type::kF32, 0, ftz)) >= 0 ? s[0] : s[1];
    });
  }
  if (in.opcode == "copysign") {
    return ByLanes(type, {type, type}, [sign = FormatOf(type).sign()](const Tuple& s, int) {
      return (s[0] & sign) | (s[1] & ~sign);
    });
  }
  return Arithmetic(in);
}

bool MayGiveAnyNan(const FloatInstruction& in) {
  const Type type = in.types[0];
  const std::set<std::string> exact = {"set", "setp", "slct", "testp", "copysign"};
  return ptx::IsFloat(type) && LaneBits(type) >= 16 && !exact.contains(in.opcode) && !in.relu &&
         !in.Has("NaN");
}

bool DiffersOnlyInNans(Type type, uint64_t expected, uint64_t actual) {
  for (int lane = 0; lane < LaneCount(type); ++lane) {
    const auto is_nan = [&](uint64_t bits) {
      return ReadLane(bits, type == Type::kTf32 ? Type::kF32 : type, lane, false).is_nan();
    };
    const bool equal = Lane(expected, type, lane) == Lane(actual, type, lane);
    if (!equal && !(is_nan(expected) && is_nan(actual))) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> FloatSpellings() {
  std::vector<std::string> all;
  for (const ptx::Form& form : ptx::Forms()) {
    if (std::ranges::count(kFloatSections, form.section) > 0) {
      std::ranges::move(ptx::Spellings(form), std::back_inserter(all));
    }
  }
  return all;
}

ScalarCase FloatCase(const std::string& spelling, bool third_source) {
  const FloatInstruction in(spelling);
  ScalarCase scalar = Unwritten(in, third_source);
  scalar.text = spelling + (scalar.results.size() == 2 ? " %d0|%d1" : " %d0");
  for (size_t i = 0; i < scalar.sources.size(); ++i) scalar.text += std::format(", %s{}", i);
  scalar.text += ';';
  if (!scalar.tolerates && MayGiveAnyNan(in)) {
    scalar.tolerates = [type = in.types[0]](const Tuple&, const Tuple& expected,
                                            const Tuple& actual) {
      return DiffersOnlyInNans(type, expected[0], actual[0]);
    };
  }
  return scalar;
}

std::vector<ScalarCase> ComparisonCases() {
  std::vector<ScalarCase> cases;
  for (const std::string& spelling : FloatSpellings()) {
    if (spelling.starts_with("set")) cases.push_back(FloatCase(spelling));
  }
  return cases;
}

std::vector<ScalarCase> ComputationCases() {
  std::vector<ScalarCase> cases;
  for (const std::string& spelling : FloatSpellings()) {
    if (spelling.starts_with("set")) continue;
    cases.push_back(FloatCase(spelling));
    const FloatInstruction in(spelling);
    if ((in.opcode == "min" || in.opcode == "max") && in.types[0] == Type::kF32 && !in.Has("abs")) {
      cases.push_back(FloatCase(spelling, /*third_source=*/true));
    }
  }
  return cases;
}

}  // namespace ptxd::execution
