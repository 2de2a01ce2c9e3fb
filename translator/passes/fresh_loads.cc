#include "translator/passes/fresh_loads.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "translator/passes/assembly.h"

namespace ptxd::passes {
namespace {

// To LLVM, an atomic load looks like a store already.
bool Acquires(const llvm::Instruction& instruction) {
  if (const auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction)) {
    return llvm::isAcquireOrStronger(fence->getOrdering()) &&
           fence->getSyncScopeID() != fence->getContext().getOrInsertSyncScopeID("wavefront");
  }
  if (const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return llvm::isAcquireOrStronger(swap->getMergedOrdering());
  }
  const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
  return update != nullptr && llvm::isAcquireOrStronger(update->getOrdering());
}

}  // namespace

void KeepLoadsFresh(llvm::Module& module) {
  llvm::IRBuilder<> b(module.getContext());
  for (llvm::Function& function : module) {
    // LLVM does so only in kernels.
    if (!function.hasKernelCallingConv()) continue;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!Acquires(instruction)) continue;
      b.SetInsertPoint(instruction.getNextNode());
      EmitObstacle(b, "~{memory}");
    }
  }
}

}  // namespace ptxd::passes
