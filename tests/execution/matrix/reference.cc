#include "tests/execution/matrix/reference.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <format>
#include <limits>
#include <map>
#include <sstream>

namespace ptxd::execution {
namespace {

struct Format {
  int bits;
  // Zero for an integer.
  int exponent = 0;
  int fraction = 0;
};

const std::map<std::string, Format>& Formats() {
  static const auto* const formats = new std::map<std::string, Format>{
      {"b1", {1}},          {"u4", {4}},          {"s4", {4}},           {"u8", {8}},
      {"s8", {8}},          {"s32", {32}},        {"e4m3", {8, 4, 3}},   {"e5m2", {8, 5, 2}},
      {"f16", {16, 5, 10}}, {"bf16", {16, 8, 7}}, {"tf32", {32, 8, 10}}, {"f32", {32, 8, 23}},
      {"f64", {64, 11, 52}}};
  return *formats;
}

uint64_t Mask(int bits) { return ~uint64_t{0} >> (64 - bits); }

bool IsFloat(const MatrixOperand& operand) { return Formats().at(operand.type).exponent != 0; }

// Not a denormal, which the ISA leaves open, except in e4m3, and one time in 64 infinite or a NaN.
uint64_t AnyFloat(const MatrixOperand& operand, std::mt19937_64& random) {
  const Format& format = Formats().at(operand.type);
  const int shift = format.bits - 1 - format.exponent;
  uint64_t raw = random() & Mask(format.bits);
  if (operand.type == "e4m3") return raw;
  raw &= ~(Mask(format.exponent) << shift);
  if (random() % 64 != 0) return raw | (1 + random() % (Mask(format.exponent) - 1)) << shift;
  return (random() % 2 == 0 ? raw & ~Mask(shift) : raw) | Mask(format.exponent) << shift;
}

uint64_t RandomElement(const MatrixOperand& operand, Position at, bool extreme,
                       std::mt19937_64& random) {
  if (operand.type == "s32" && extreme) return (0x80000000 + random() % 2048 - 1024) & Mask(32);
  if (!IsFloat(operand)) return random() & Mask(operand.bits());
  if (operand.type == "f64") return operand.Encode(static_cast<int64_t>(random()) * 0x1p-62);
  if (extreme && operand.name == 'a') return AnyFloat(operand, random);
  if (extreme) {
    return operand.Encode(operand.name == 'b' && at.row == 3 * at.column % operand.rows ? -1 : 0);
  }
  const uint64_t ignored = operand.type == "tf32" ? random() & Mask(13) : 0;
  return operand.Encode(static_cast<int>(random() % 15) - 7) | ignored;
}

}  // namespace

int MatrixOperand::bits() const { return Formats().at(type).bits; }

uint64_t MatrixOperand::Get(const Fragment& fragment, int lane, int element) const {
  const int bit = element * bits();
  const uint32_t* words = &fragment[lane][bit / 32];
  return bits() == 64 ? words[0] | uint64_t{words[1]} << 32 : words[0] >> bit % 32 & Mask(bits());
}

void MatrixOperand::Set(Fragment& fragment, int lane, int element, uint64_t raw) const {
  const int bit = element * bits();
  uint32_t* words = &fragment[lane][bit / 32];
  words[0] = (words[0] & ~(Mask(bits()) << bit % 32)) | raw << bit % 32;
  if (bits() == 64) words[1] = raw >> 32;
}

double MatrixOperand::Decode(uint64_t raw) const {
  const Format& format = Formats().at(type);
  const bool has_top_bit = raw >> (format.bits - 1) != 0;
  if (!IsFloat(*this)) {
    return static_cast<double>(raw) - (type[0] == 's' && has_top_bit ? std::ldexp(1, bits()) : 0);
  }
  raw >>= format.bits - 1 - format.exponent - format.fraction;
  const uint64_t fraction = raw & Mask(format.fraction);
  const int exponent = static_cast<int>(raw >> format.fraction & Mask(format.exponent));
  const int bias = (1 << (format.exponent - 1)) - 1;
  const uint64_t hidden = exponent == 0 ? 0 : uint64_t{1} << format.fraction;
  double value = std::ldexp(hidden + fraction, std::max(exponent, 1) - bias - format.fraction);
  if (exponent == 2 * bias + 1 && (type != "e4m3" || fraction == 7)) {
    value = fraction == 0 ? INFINITY : NAN;
  }
  return has_top_bit ? -value : value;
}

uint64_t MatrixOperand::Encode(double value) const {
  if (!IsFloat(*this)) return static_cast<int64_t>(value) & Mask(bits());
  if (bits() == 64) return std::bit_cast<uint64_t>(value);
  if (std::isnan(value)) return Mask(bits() - 1);
  const Format& format = Formats().at(type);
  const int bias = (1 << (format.exponent - 1)) - 1;
  const double magnitude = std::min(std::abs(value), std::ldexp(2, bias));
  const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
  const uint64_t code = (static_cast<uint64_t>(exponent + bias - 1) << format.fraction) +
                        std::llrint(std::ldexp(magnitude, format.fraction - exponent));
  const uint64_t sign = std::signbit(value) ? uint64_t{1} << (bits() - 1) : 0;
  return sign | code << (bits() - 1 - format.exponent - format.fraction);
}

MatrixInstruction::MatrixInstruction(const std::string& spelling) {
  std::istringstream text(spelling);
  for (std::string word; std::getline(text, word, '.');) {
    if (Formats().contains(word)) types_.push_back(word);
    if (word == "row" || word == "col") layouts_.push_back(word);
    if (word[0] == 'm' && word != "mma") {
      char letter = 0;
      std::istringstream(word) >> letter >> m_ >> letter >> n_ >> letter >> k_;
    }
    words_.push_back(word);
  }
  if (types_.size() == 1) types_.resize(4, std::string(types_[0]));
  if (types_.size() == 2) types_ = {types_[0], "f16", "f16", types_[1]};
}

bool MatrixInstruction::Has(const std::string& word) const {
  return std::ranges::find(words_, word) != words_.end();
}

MatrixOperand MatrixInstruction::operand(char name) const {
  return {name, types_[name == 'd' ? 0 : name - 'a' + 1], name == 'b' ? k_ : m_,
          name == 'a' ? k_ : n_};
}

int MatrixInstruction::Elements(char name) const {
  const MatrixOperand matrix = operand(name);
  if (is_wmma() && name < 'c' && matrix.type == "f16") return 16;
  return matrix.rows * matrix.columns / (by_quad_pairs() ? 8 : 32);
}

int MatrixInstruction::Registers(char name) const {
  const int bits = operand(name).bits();
  return Elements(name) * bits / std::max(bits, 32);
}

Position MatrixInstruction::LocateInQuadPair(char name, int lane, int i) const {
  const int matrix = lane / 4 % 4;
  const int high = lane < 16 ? 0 : 4;
  const int t = lane % 4;
  if (name == 'a') {
    return layouts_[0] == "row" ? Position{t + high, i, matrix} : Position{i + high, t, matrix};
  }
  if (name == 'b') {
    return layouts_[1] == "row" ? Position{t, i + high, matrix} : Position{i, t + high, matrix};
  }
  if (operand(name).type == "f16") return {t + high, i, matrix};
  return {(lane & 1) + (i & 2) + high, (i & 4) + (lane & 2) + (i & 1), matrix};
}

// The ISA gives the layouts of mma. It leaves those of wmma open, and these are meant as sm_80's.
Position MatrixInstruction::Locate(char name, int lane, int i) const {
  if (by_quad_pairs()) return LocateInQuadPair(name, lane, i);
  const MatrixOperand matrix = operand(name);
  i %= matrix.rows * matrix.columns / 32;
  const int group = lane / 4;
  const int run = name >= 'c' ? 2 : std::max(32 / matrix.bits(), 1);
  const int along = lane % 4 * run + i % run;
  const int piece = i / run;
  if (name >= 'c') {
    if (n_ == 32) return {along, group + 8 * piece};
    if (m_ == 32) return {group + 8 * piece, along};
    return {group + piece % 2 * 8, along + piece / 2 * 8};
  }
  const int chunks = k_ / (4 * run);
  int line = group + piece / chunks * 8;
  int k = along + piece % chunks * 4 * run;
  if (name == 'a' ? m_ > 8 : n_ == 32) {
    line = group + piece % 2 * 8 + piece / (2 * chunks) * 16;
    k = along + piece / 2 % chunks * 4 * run;
  }
  return name == 'a' ? Position{line, k} : Position{k, line};
}

Fragment MatrixInstruction::Random(char name, bool extreme, std::mt19937_64& random) const {
  const MatrixOperand matrix = operand(name);
  const int distinct = by_quad_pairs() ? Elements(name) : matrix.rows * matrix.columns / 32;
  Fragment fragment{};
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < Elements(name); ++i) {
      matrix.Set(fragment, lane, i,
                 i < distinct ? RandomElement(matrix, Locate(name, lane, i), extreme, random)
                              : matrix.Get(fragment, lane, i % distinct));
    }
  }
  return fragment;
}

// Row by row, but B column by column.
std::vector<uint64_t> MatrixInstruction::Gather(char name, const Fragment& fragment) const {
  const MatrixOperand matrix = operand(name);
  const int size = matrix.rows * matrix.columns;
  std::vector<uint64_t> elements(size_t{4} * size);
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = Elements(name); i-- > 0;) {
      const Position at = Locate(name, lane, i);
      const int index =
          name == 'b' ? at.column * matrix.rows + at.row : at.row * matrix.columns + at.column;
      elements[at.matrix * size + index] = matrix.Get(fragment, lane, i);
    }
  }
  return elements;
}

uint64_t MatrixInstruction::Sum(const uint64_t* row, const uint64_t* column,
                                uint64_t addend) const {
  const MatrixOperand a = operand('a');
  const MatrixOperand b = operand('b');
  const bool is_xor = Has("xor");
  const int direction = Has("rz")   ? FE_TOWARDZERO
                        : Has("rm") ? FE_DOWNWARD
                        : Has("rp") ? FE_UPWARD
                                    : FE_TONEAREST;
  volatile double sum = operand('c').Decode(addend);
  std::fesetround(direction);
  for (int k = 0; k < k_; ++k) {
    sum = is_xor ? sum + static_cast<double>(row[k] ^ column[k])
                 : std::fma(a.Decode(row[k]), b.Decode(column[k]), sum);
  }
  std::fesetround(FE_TONEAREST);
  const double exact = sum;
  return operand('d').Encode(Has("satfinite") ? std::clamp<double>(exact, INT32_MIN, INT32_MAX)
                                              : exact);
}

Fragment MatrixInstruction::Multiply(const Fragment& a, const Fragment& b,
                                     const Fragment& c) const {
  const std::vector<uint64_t> rows = Gather('a', a);
  const std::vector<uint64_t> columns = Gather('b', b);
  const std::vector<uint64_t> addends = Gather('c', c);
  Fragment d{};
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < Elements('d'); ++i) {
      const Position at = Locate('d', lane, i);
      const size_t row = at.matrix * m_ + at.row;
      const size_t column = at.matrix * n_ + at.column;
      operand('d').Set(d, lane, i,
                       Sum(&rows[row * k_], &columns[column * k_], addends[row * n_ + at.column]));
    }
  }
  return d;
}

std::string MatrixInstruction::Difference(const Fragment& actual, const Fragment& expected) const {
  const MatrixOperand d = operand('d');
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < Elements('d'); ++i) {
      const double x = d.Decode(d.Get(actual, lane, i));
      const double y = d.Decode(d.Get(expected, lane, i));
      if (x != y && !(std::isnan(x) && std::isnan(y))) {
        return std::format("element {} of lane {} is {}, not {}", i, lane, x, y);
      }
    }
  }
  return "";
}

uint32_t WordOfTile(const Tile& tile, int lane, bool transposed) {
  const auto at = [&](int column) -> uint32_t {
    return transposed ? tile[column][lane / 4] : tile[lane / 4][column];
  };
  return at(lane % 4 * 2) | at(lane % 4 * 2 + 1) << 16;
}

std::string RegisterList(const std::string& prefix, int count, int first) {
  std::string list;
  for (int i = 0; i < count; ++i) list += std::format("{}{}{}", i ? ", " : "{", prefix, first + i);
  return list + "}";
}

}  // namespace ptxd::execution
