// Cuts scheduled code into the pieces that a lane runs without a stop.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include <vector>

#include "translator/passes/waits.h"

namespace ptxd::passes {

// It is entered only at its head, and holds no site and no wait.
struct Segment {
  llvm::BasicBlock* head = nullptr;
  // The site that comes before it. It stands first in the head, and its arguments are phis there.
  llvm::CallInst* site = nullptr;
  // Whether it starts with a loop, for which lanes had better wait for each other while they can.
  bool gathers = false;
  // The head's phis and what is live into it, less what all lanes had before the scheduled code.
  std::vector<llvm::Instruction*> values;
};

struct Segments {
  // Only a way back in the program leads to an earlier one.
  std::vector<Segment> all;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> index_of;
};

// All that the forks lead to.
Blocks RegionAfter(llvm::ArrayRef<llvm::BasicBlock*> forks);

Segments MakeSegments(llvm::Function& function, Blocks region, const Blocks& waits);

}  // namespace ptxd::passes
