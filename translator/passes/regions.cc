#include "translator/passes/regions.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace ptxd::passes {
namespace {

// Far more than it takes to hide a load's latency.
constexpr unsigned kRegionLength = 256;

bool BecomesCode(const llvm::Instruction& instruction) {
  return !llvm::isa<llvm::PHINode, llvm::AllocaInst, llvm::CastInst, llvm::GetElementPtrInst,
                    llvm::ExtractElementInst, llvm::InsertElementInst, llvm::ExtractValueInst>(
      instruction);
}

}  // namespace

void BoundSchedulingRegions(llvm::Module& module) {
  for (llvm::Function& function : module) {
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
