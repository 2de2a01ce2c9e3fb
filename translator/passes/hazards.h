// Finds the forks past which threads may depend on each other, so that a wave cannot simply run one
// path and then the other. Everywhere else the plain instructions are right.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <vector>

#include "translator/passes/endings.h"
#include "translator/passes/waits.h"

namespace ptxd::passes {

struct Hazards {
  llvm::MapVector<llvm::Function*, llvm::SetVector<llvm::BasicBlock*>> forks;
  // Whether one that is no ending lies within a warp. Otherwise a wave for each warp would have
  // none.
  bool within_warp = false;
  // Those of the forks that need no more than RunEndingsFirst, and whether that is all of them.
  std::vector<Ending> endings;
  bool has_only_endings = true;
  Blocks waits;
  // The calls of functions that hold a site or a wait.
  llvm::DenseSet<const llvm::Instruction*> calls;
};

// The optimiser merges and parts paths, so this must come after it.
Hazards FindHazards(llvm::Module& module, bool wave_has_two_warps,
                    const llvm::TargetMachine& machine);

}  // namespace ptxd::passes
