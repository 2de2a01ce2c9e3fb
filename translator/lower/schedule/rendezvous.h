// Places where lanes of one warp wait for each other although their paths differ.
#pragma once

#include <span>
#include <vector>

#include "translator/lower/schedule/program.h"
#include "translator/lower/schedule/spins.h"

namespace ptxd::lower::schedule {

using Group = std::vector<const ptx::Instruction*>;

// Groups of two or more instructions, spelt alike and in one function, of which different lanes
// may execute different ones as one operation: collectives with one member mask in the arms of a
// branch, and barriers that are not `.aligned`.
std::vector<Group> FindSplitOperations(const Program& program);

// A lock that is taken and released in one function, with nothing collective in between.
struct Lock {
  Group attempts;
  Group releases;
};

std::vector<Lock> FindLocks(const Program& program, std::span<const Spin> spins);

}  // namespace ptxd::lower::schedule
