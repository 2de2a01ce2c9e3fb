#include "translator/passes/endings.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ptxd::passes {
namespace {

using llvm::BasicBlock;

// Not only a site: the optimiser may sink a site's code past a loop, away from its marker.
bool IsCollective(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && call->isConvergent() && !call->doesNotReturn();
}

// The copy leads to a second branch on the same condition, which only returns.
void RunFirst(const Ending& ending) {
  BasicBlock* fork = ending.branch->getParent();
  BasicBlock* start = ending.branch->getSuccessor(ending.way);
  llvm::Function* kernel = fork->getParent();
  llvm::ValueToValueMapTy map;
  llvm::SmallSetVector<BasicBlock*, 8> copies;
  for (BasicBlock* block : llvm::depth_first(start)) {
    copies.insert(llvm::CloneBasicBlock(block, map, "", kernel));
    map[block] = copies.back();
  }
  llvm::remapInstructionsInBlocks(copies.getArrayRef(), map);
  for (BasicBlock* copy : copies) {
    for (llvm::PHINode& phi : copy->phis()) {
      phi.removeIncomingValueIf([&](unsigned i) {
        BasicBlock* from = phi.getIncomingBlock(i);
        return !copies.contains(from) && !(from == fork && copy == copies.front());
      });
    }
  }
  start->removePredecessor(fork, /*KeepOneInputPHIs=*/true);
  llvm::IRBuilder<> b(BasicBlock::Create(kernel->getContext(), "", kernel));
  ending.branch->setSuccessor(ending.way, b.GetInsertBlock());
  b.CreateRetVoid();

  BasicBlock* join = fork->splitBasicBlock(ending.branch);
  for (BasicBlock* copy : copies) {
    if (llvm::isa<llvm::ReturnInst>(copy->getTerminator())) {
      llvm::ReplaceInstWithInst(copy->getTerminator(), llvm::BranchInst::Create(join));
    }
  }
  auto* first = llvm::BranchInst::Create(join, join, ending.branch->getCondition());
  first->setSuccessor(ending.way, copies.front());
  llvm::ReplaceInstWithInst(fork->getTerminator(), first);
}

}  // namespace

bool RunEndingsFirst(llvm::ArrayRef<Ending> endings) {
  if (endings.empty()) return true;
  int64_t room = int64_t{2} * endings[0].branch->getModule()->getInstructionCount();
  for (const Ending& ending : endings) {
    for (const BasicBlock* block : llvm::depth_first(ending.branch->getSuccessor(ending.way))) {
      room -= static_cast<int64_t>(block->size());
      if (room < 0 || llvm::any_of(*block, IsCollective)) return false;
    }
  }
  llvm::SmallSetVector<llvm::Function*, 2> kernels;
  for (const Ending& ending : endings) {
    kernels.insert(ending.branch->getFunction());
    RunFirst(ending);
  }
  for (llvm::Function* kernel : kernels) llvm::EliminateUnreachableBlocks(*kernel);
  return true;
}

}  // namespace ptxd::passes
