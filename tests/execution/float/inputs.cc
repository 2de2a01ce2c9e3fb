#include "tests/execution/float/inputs.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/execution/float/instruction.h"

namespace ptxd::execution {
namespace {

using ptx::Type;

bool IsWideFloat(Type type) { return ptx::IsFloat(type) && LaneBits(type) >= 16; }

uint64_t Nearest(const Real& value, Type type) {
  return Encode(value, FormatOf(type), Direction::kNearestEven);
}

// Where a conversion to a narrower float or to an integer changes its result, with neighbours.
std::vector<uint64_t> ConversionEdges(Type type) {
  std::vector<double> points = {0.5, 1.5, 2.5, 0x1p-127, 0x1p-7, 0x1p-12, 126, 128, 149.5};
  for (const int bits : {7, 8, 15, 16, 23, 31, 32, 52, 63, 64}) {
    for (const double offset : {-1.0, -0.5, 0.0, 0.5}) {
      points.push_back(std::ldexp(1, bits) + offset);
    }
  }
  for (const Type narrow : {Type::kF32, Type::kTf32, Type::kF16, Type::kBf16, Type::kE4m3x2,
                            Type::kE5m2x2, Type::kE2m1x2, Type::kE2m3x2, Type::kE3m2x2}) {
    const Format format = FormatOf(narrow);
    const uint64_t one = Nearest(FromDouble(1), narrow);
    for (const uint64_t code :
         {uint64_t{1}, uint64_t{2}, format.smallest_normal(), one + 1, one + 2, format.largest()}) {
      const double value = ToDouble(Decode(code, format));
      const double step = value - ToDouble(Decode(code - 1, format));
      points.insert(points.end(), {value - step / 2, value - step / 4, value, value + step / 2});
    }
  }
  std::vector<uint64_t> edges = FloatEdges(type);
  for (const double point : points) {
    const uint64_t bits = std::max<uint64_t>(Nearest(FromDouble(point), type), 1);
    for (const uint64_t near : {bits - 1, bits, bits + 1}) {
      edges.insert(edges.end(), {near, near | FormatOf(type).sign()});
    }
  }
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

// Powers of two, ties of each precision, and their neighbours. For a minifloat, every code.
std::vector<uint64_t> IntegerEdges(Type type) {
  std::vector<uint64_t> edges;
  if (LaneBits(type) <= 8) {
    const bool six_bits = type == Type::kE2m3x2 || type == Type::kE3m2x2;
    for (uint64_t i = 0; i < (six_bits ? 64 : 1U << LaneBits(type)); ++i) edges.push_back(i);
    return edges;
  }
  for (const unsigned top : {0, 8, 11, 15, 16, 24, 25, 30, 31, 32, 53, 62, 63}) {
    if (top >= ptx::Bits(type)) break;
    const uint64_t power = uint64_t{1} << top;
    for (const uint64_t point :
         {power, power + (power >> 8), power + (power >> 11), power + (power >> 24),
          power + (power >> 53), power - (power >> 12)}) {
      for (const uint64_t near : {point - 1, point, point + 1}) {
        edges.insert(edges.end(), {near, -near});
      }
    }
  }
  return edges;
}

class Generator {
 public:
  explicit Generator(const std::vector<Type>& types) : types_(types) {
    for (const Type type : types) {
      edges_.push_back(IsWideFloat(type) ? ConversionEdges(type) : IntegerEdges(type));
    }
  }

  const std::vector<uint64_t>& edges(size_t source) const { return edges_[source]; }

  // One lane of each source.
  Tuple Next() {
    Tuple row{};
    for (size_t i = 0; i < types_.size(); ++i) {
      const bool is_code = LaneBits(types_[i]) <= 8;
      if (is_code || Below(5) == 0) {
        row[i] = edges_[i][Below(edges_[i].size())];
      } else {
        row[i] = IsWideFloat(types_[i]) ? Float(row, i) : Pattern() >> Below(64);
      }
    }
    return row;
  }

  // Pairs each row with another for the upper lanes of packed types.
  std::vector<Tuple> Packed(const std::vector<Tuple>& lanes) {
    std::vector<Tuple> upper = lanes;
    std::ranges::rotate(upper, upper.begin() + upper.size() / 3);
    std::vector<Tuple> rows = lanes;
    for (size_t r = 0; r < rows.size(); ++r) {
      for (size_t i = 0; i < types_.size(); ++i) {
        if (ptx::IsPacked(types_[i])) rows[r][i] |= upper[r][i] << LaneBits(types_[i]);
      }
    }
    return rows;
  }

 private:
  uint64_t Below(uint64_t limit) { return random_() % limit; }

  // Random bits, often ending in a run of zeros or ones.
  uint64_t Pattern() {
    const uint64_t run = (uint64_t{1} << Below(64)) - 1;
    const uint64_t kind = Below(3);
    return kind == 0 ? random_() : kind == 1 ? random_() & ~run : random_() | run;
  }

  uint64_t Float(const Tuple& row, size_t i) {
    const Type type = types_[i];
    const Format format = FormatOf(type);
    const auto source = [&](size_t j) { return Decode(row[j], FormatOf(types_[j])); };
    const bool follows_floats = i > 0 && IsWideFloat(types_[0]);
    Real value = Decode(Pattern() >> (63 - format.exponent_bits - format.fraction_bits), format);
    const uint64_t kind = Below(follows_floats ? 6 : 3);
    if (kind == 0) return Nearest(value, type);
    if (kind <= 2) {
      value.exponent = static_cast<int>(Below(20)) - 12 - format.fraction_bits;
      return Nearest(value, type);
    }
    const Real before = i == 1 ? source(0) : Multiply(source(0), source(1));
    if (kind == 3) {
      // It overlaps what it is added to, or just does not.
      const int span = format.fraction_bits + 3;
      const int level = std::clamp(std::ilogb(ToDouble(before)), -2000, 2000);
      value.exponent = level - format.fraction_bits + static_cast<int>(Below(2 * span)) - span;
      return Nearest(value, type);
    }
    // It cancels, or the product or quotient is at a limit of the format.
    Real goal = Below(2) == 0 ? Negate(before) : before;
    if (kind == 5 && i == 1) {
      const std::array<uint64_t, 4> limits = {1, 3, format.smallest_normal(), format.largest()};
      const Real limit = Decode(limits[Below(limits.size())], format);
      goal = Below(2) == 0 ? Divide(limit, before) : Divide(before, limit);
    }
    return (Nearest(goal, type) + Below(3) - 1) & (format.sign() | format.nan());
  }

  std::vector<Type> types_;
  std::vector<std::vector<uint64_t>> edges_;
  std::mt19937_64 random_{754};
};

std::vector<Tuple> Inputs(const std::vector<Type>& sources, size_t stride, size_t random_rows) {
  Generator generator(sources);
  std::vector<Tuple> rows;
  if (sources.size() == 1) {
    for (const uint64_t edge : generator.edges(0)) rows.push_back({edge});
  } else if (IsWideFloat(sources[0])) {
    const std::vector<uint64_t> first = FloatEdges(sources[0]);
    const std::vector<uint64_t> second = FloatEdges(sources[1]);
    const std::vector<uint64_t> third = FloatEdges(sources.back());
    for (size_t i = 0; i < first.size(); i += stride) {
      for (size_t j = 0; j < second.size(); j += stride) {
        const uint64_t last = sources.back() == Type::kPred ? generator.Next()[2]
                                                            : third[(i * 7 + j * 3) % third.size()];
        rows.push_back({first[i], second[j], last});
      }
    }
  }
  random_rows *= Effort();
  for (size_t i = 0; i < random_rows; ++i) rows.push_back(generator.Next());
  return generator.Packed(rows);
}

}  // namespace

std::vector<uint64_t> FloatEdges(Type type) {
  const Format format = FormatOf(type);
  const uint64_t one = Nearest(FromDouble(1), type);
  const uint64_t normal = format.smallest_normal();
  const uint64_t infinity = format.largest() + 1;
  // Every second one is enough for a comparison.
  const std::vector<uint64_t> positive = {0,
                                          normal - 1,
                                          1,
                                          normal + 1,
                                          normal,
                                          one - 1,
                                          one,
                                          one + 1,
                                          infinity,
                                          one - normal,
                                          infinity + normal / 2,
                                          one + normal + normal / 2,
                                          infinity + 1,
                                          one - (format.fraction_bits + 1) * normal,
                                          format.largest(),
                                          infinity - normal};
  std::vector<uint64_t> edges = positive;
  for (const uint64_t bits : positive) edges.push_back(bits | format.sign());
  return edges;
}

std::vector<Tuple> FloatInputs(const std::vector<Type>& sources) {
  return Inputs(sources, 1, sources.size() * 400);
}

std::vector<Tuple> ComparisonInputs(const std::vector<Type>& sources) {
  return Inputs(sources, 2, 64);
}

}  // namespace ptxd::execution
