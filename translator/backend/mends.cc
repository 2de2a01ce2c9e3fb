#include "translator/backend/mends.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/Pass.h>

#include <vector>

namespace ptxd::backend {
namespace {

// The table of the nodes that a target combines is private, and LLVM has no call to take one off.
unsigned char* CombinesOf(llvm::TargetLoweringBase& lowering);
template <auto kTable>
struct Opener {
  friend unsigned char* CombinesOf(llvm::TargetLoweringBase& lowering) { return lowering.*kTable; }
};
template struct Opener<&llvm::TargetLoweringBase::TargetDAGCombineArray>;

class PadElseBlocks : public llvm::FunctionPass {
 public:
  PadElseBlocks() : FunctionPass(id) {}

  llvm::StringRef getPassName() const override { return "Pad else blocks"; }
  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.addRequired<llvm::TargetTransformInfoWrapperPass>();
  }

  bool runOnFunction(llvm::Function& function) override {
    const auto& costs = getAnalysis<llvm::TargetTransformInfoWrapperPass>().getTTI(function);
    std::vector<llvm::BasicBlock*> blocks;
    for (llvm::BasicBlock& block : function) {
      const llvm::BasicBlock* next = block.getSingleSuccessor();
      const auto takes_free_value = [&](const llvm::PHINode& phi) {
        const auto* value = llvm::dyn_cast<llvm::Instruction>(phi.getIncomingValueForBlock(&block));
        return value != nullptr && value->getParent() == &block &&
               !llvm::isa<llvm::PHINode>(value) &&
               costs.getInstructionCost(value, llvm::TargetTransformInfo::TCK_Latency) == 0;
      };
      if (next != nullptr && llvm::any_of(next->phis(), takes_free_value)) blocks.push_back(&block);
    }
    for (llvm::BasicBlock* block : blocks) block->splitBasicBlock(block->getTerminator());
    return !blocks.empty();
  }

 private:
  static inline char id = 0;
};

class PadTraps : public llvm::FunctionPass {
 public:
  PadTraps() : FunctionPass(id) {}

  llvm::StringRef getPassName() const override { return "Pad traps"; }

  bool runOnFunction(llvm::Function& function) override {
    auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(function.getContext()), false);
    bool changed = false;
    for (llvm::BasicBlock& block : function) {
      llvm::Instruction* end = block.getTerminator();
      const auto* last = llvm::dyn_cast_or_null<llvm::CallInst>(end->getPrevNode());
      if (last == nullptr || last->getIntrinsicID() != llvm::Intrinsic::trap) continue;
      llvm::CallInst::Create(llvm::InlineAsm::get(type, "", "", true), "", end->getIterator());
      changed = true;
    }
    return changed;
  }

 private:
  static inline char id = 0;
};

}  // namespace

void KeepCarriesApart(const llvm::Function& function, const llvm::TargetMachine& machine) {
  auto* lowering =
      const_cast<llvm::TargetLowering*>(machine.getSubtargetImpl(function)->getTargetLowering());
  for (const unsigned node : {llvm::ISD::UADDO_CARRY, llvm::ISD::USUBO_CARRY}) {
    CombinesOf(*lowering)[node / 8] &= ~(1U << node % 8);
  }
}

void MendedPassManager::add(llvm::Pass* pass) {
  if (pass->getPassName() == "Structurize control flow") {
    PassManager::add(new PadElseBlocks);
    PassManager::add(new PadTraps);
  }
  PassManager::add(pass);
}

}  // namespace ptxd::backend
