// A float instruction as the reference sees it: a spelling taken apart.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/execution/float/soft_float.h"
#include "translator/ptx/type.h"

namespace ptxd::execution {

struct FloatInstruction {
  explicit FloatInstruction(const std::string& spelling);

  bool Has(std::string_view word) const;

  std::string opcode;
  std::vector<ptx::Type> types;
  std::vector<std::string> words;
  Direction direction = Direction::kNearestEven;
  // Whether the direction is one of .rni, .rzi, .rmi and .rpi.
  bool to_integral = false;
  bool ftz = false;
  bool sat = false;
  bool relu = false;
  bool satfinite = false;
};

inline int LaneCount(ptx::Type type) { return ptx::IsPacked(type) ? 2 : 1; }
inline unsigned LaneBits(ptx::Type type) { return ptx::Bits(type) / LaneCount(type); }
// A type that is not packed has the same value in every lane.
uint64_t Lane(uint64_t bits, ptx::Type type, int lane);

// One lane of a source, after .ftz if `ftz` is set.
Real ReadLane(uint64_t bits, ptx::Type type, int lane, bool ftz);
// Rounds to one lane of the first type, and applies .sat, .relu, .satfinite and, if `ftz`, .ftz.
uint64_t RoundResult(const FloatInstruction& in, Real value, bool ftz);

}  // namespace ptxd::execution
