#include "tests/execution/float/instruction.h"

#include <algorithm>
#include <map>
#include <sstream>

namespace ptxd::execution {

FloatInstruction::FloatInstruction(const std::string& spelling) {
  static const std::map<std::string, Direction> kDirections = {
      {"rn", Direction::kNearestEven}, {"rna", Direction::kNearestAway}, {"rz", Direction::kZero},
      {"rm", Direction::kDown},        {"rp", Direction::kUp},
  };
  std::istringstream text(spelling);
  std::getline(text, opcode, '.');
  for (std::string word; std::getline(text, word, '.');) {
    if (const auto type = ptx::FindType(word)) {
      types.push_back(*type);
      continue;
    }
    words.push_back(word);
    if (word.size() == 3 && word.starts_with('r') && word.ends_with('i')) {
      to_integral = true;
      word.pop_back();
    }
    if (kDirections.contains(word)) direction = kDirections.at(word);
  }
  ftz = Has("ftz");
  sat = Has("sat");
  relu = Has("relu");
  satfinite = Has("satfinite");
}

bool FloatInstruction::Has(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

uint64_t Lane(uint64_t bits, ptx::Type type, int lane) {
  if (!ptx::IsPacked(type)) return bits;
  return bits >> (lane * LaneBits(type)) & ((uint64_t{1} << LaneBits(type)) - 1);
}

Real ReadLane(uint64_t bits, ptx::Type type, int lane, bool ftz) {
  const Format format = FormatOf(type);
  bits = Lane(bits, type, lane);
  return Decode(ftz ? Flush(bits, format) : bits, format);
}

uint64_t RoundResult(const FloatInstruction& in, Real value, bool ftz) {
  const Format format = FormatOf(in.types[0]);
  if (in.relu && value.negative && !value.is_nan()) value = {};
  if (in.sat && (value.negative || value.is_nan())) value = {};
  uint64_t bits = Encode(value, format, in.direction);
  if (ftz) bits = Flush(bits, format);
  // An f32 is too small if it is so with an unbounded exponent.
  if (ftz && format.fraction_bits == 23 && (bits & format.nan()) == format.smallest_normal()) {
    ++value.exponent;
    const uint64_t doubled = Encode(value, format, in.direction) & format.nan();
    if (doubled < 2 * format.smallest_normal()) bits &= format.sign();
  }
  if (in.sat) bits = std::min(bits, Encode({.mantissa = 1}, format, in.direction));
  if (in.satfinite && Decode(bits, format).is_infinite()) --bits;
  return bits;
}

}  // namespace ptxd::execution
