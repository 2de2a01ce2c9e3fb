// Whether two warps can share a wave, which runs only one path at a time.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "translator/lower/schedule/program.h"
#include "translator/lower/schedule/spins.h"

namespace ptxd::lower::schedule {

// A place where the two warps of a wave may have to progress apart.
struct Obstacle {
  const ptx::Instruction* instruction;
  // Such as "warps wait for each other in this loop".
  std::string_view reason;
  // Whether the code shows that they do, and does not merely fail to rule it out.
  bool is_certain = false;
};

// A certain one if there is any.
std::optional<Obstacle> FindObstacleToPairing(const Program& program, std::span<const Spin> spins);

}  // namespace ptxd::lower::schedule
