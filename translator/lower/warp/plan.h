// What ChooseWarpLayout learns about a unit, for the lowerings of this folder.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Instructions.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "translator/lower/schedule/definitions.h"
#include "translator/ptx/module.h"

namespace ptxd::lower {

// Instructions of one function that lanes on different paths must pass together (see meeting.h).
struct Meeting {
  std::vector<const ptx::Instruction*> members;

  // The code that they share. The first member to be lowered makes it.
  llvm::PHINode* caller = nullptr;
  llvm::SwitchInst* dispatch = nullptr;
  llvm::SmallVector<llvm::Value*, 8> sources;
  llvm::SmallVector<llvm::Value*, 8> results;
};

struct WarpPlan {
  schedule::UnitDefinitions definitions;
  // Bit i is set if barrier i may be given a thread count.
  uint16_t counted_barriers = 0;

  std::deque<Meeting> meetings;
  llvm::DenseMap<const ptx::Instruction*, Meeting*> meeting_at;
  llvm::DenseMap<const ptx::Instruction*, Meeting*> meeting_before;
  llvm::DenseMap<const ptx::Instruction*, Meeting*> meeting_after;
  llvm::DenseSet<const ptx::Instruction*> branches_before_spins;
};

}  // namespace ptxd::lower
