#include "translator/passes/equal_edges.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <vector>

namespace ptxd::passes {

void JoinEqualEdges(llvm::Module& module) {
  std::vector<llvm::PHINode*> conditions;
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
      if (branch == nullptr || !branch->isConditional()) continue;
      auto* phi = llvm::dyn_cast<llvm::PHINode>(branch->getCondition());
      if (phi != nullptr && phi->getParent() == &block) conditions.push_back(phi);
    }
  }
  for (llvm::PHINode* phi : conditions) {
    for (const bool outcome : {false, true}) {
      llvm::SmallSetVector<llvm::BasicBlock*, 4> equal;
      for (const llvm::Use& use : phi->incoming_values()) {
        if (use == llvm::ConstantInt::getBool(module.getContext(), outcome))
          equal.insert(phi->getIncomingBlock(use));
      }
      if (equal.size() > 1) llvm::SplitBlockPredecessors(phi->getParent(), equal.getArrayRef(), "");
    }
  }
}

}  // namespace ptxd::passes
