#include "translator/passes/loop_exits.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <utility>

namespace ptxd::passes {

void SplitLoopExits(llvm::Function& function) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  using Edges = llvm::SetVector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>>;
  Edges all;
  for (llvm::BasicBlock& block : function) {
    for (const llvm::PHINode& phi : block.phis()) {
      Edges exits;
      for (const auto [value, from] : llvm::zip(phi.incoming_values(), phi.blocks())) {
        const llvm::Cycle* cycle = cycles.getCycle(from);
        const auto* source = llvm::dyn_cast<llvm::Instruction>(value);
        if (cycle != nullptr && !cycle->contains(&block) &&
            (source == nullptr || !cycle->contains(source->getParent()))) {
          exits.insert({from, &block});
        }
      }
      if (exits.size() > 1) all.insert_range(exits);
    }
  }
  for (const auto& [from, to] : all) llvm::SplitBlockPredecessors(to, {from}, "");
}

}  // namespace ptxd::passes
