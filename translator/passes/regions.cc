#include "translator/passes/regions.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "translator/passes/assembly.h"

namespace ptxd::passes {
namespace {

// Far more than it takes to hide a load's latency.
constexpr unsigned kRegionLength = 256;

bool BecomesCode(const llvm::Instruction& instruction) {
  return !llvm::isa<llvm::PHINode, llvm::AllocaInst, llvm::CastInst, llvm::GetElementPtrInst,
                    llvm::ExtractElementInst, llvm::InsertElementInst, llvm::ExtractValueInst>(
      instruction);
}

// For each load LLVM searches back through the stores, until one may write the same place. Assembly
// may write anywhere.
void BoundSearches(llvm::Function& function) {
  unsigned stores = 0;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || store->getPointerAddressSpace() != llvm::AMDGPUAS::GLOBAL_ADDRESS ||
        ++stores % kRegionLength != 0)
      continue;
    llvm::IRBuilder<> b(&instruction);
    EmitObstacle(b);
  }
}

}  // namespace

void BoundSchedulingRegions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    BoundSearches(function);
    for (llvm::BasicBlock& block : function) {
      unsigned length = 0;
      for (llvm::Instruction& instruction : block) {
        if (!BecomesCode(instruction) || ++length < kRegionLength) continue;
        llvm::IRBuilder<> b(&instruction);
        b.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {}, {b.getInt32(0)});
        length = 0;
      }
    }
  }
}

}  // namespace ptxd::passes
