#include "translator/backend/mends.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/Pass.h>
#include <llvm/Support/Regex.h>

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

// The operations of a reduction, on registers that nothing will be folded into.
bool TakesDppSafely(const llvm::MachineInstr& user, const llvm::TargetInstrInfo& instructions,
                    const llvm::MachineRegisterInfo& registers) {
  static const llvm::Regex reductions("^V_((ADD|MIN|MAX)_[FIU]32|(AND|OR|XOR)_B32)_e(32|64)$");
  return reductions.match(instructions.getName(user.getOpcode())) &&
         llvm::all_of(user.explicit_uses(), [&](const llvm::MachineOperand& operand) {
           if (!operand.isReg()) return operand.isImm() && operand.getImm() == 0;
           const llvm::MachineInstr* source = registers.getUniqueVRegDef(operand.getReg());
           return source != nullptr && !source->isMoveImmediate() && !source->isCopy();
         });
}

class FenceDppMoves : public llvm::MachineFunctionPass {
 public:
  FenceDppMoves() : MachineFunctionPass(id) {}

  llvm::StringRef getPassName() const override { return "Fence DPP moves"; }
  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    const llvm::TargetInstrInfo& instructions = *function.getSubtarget().getInstrInfo();
    llvm::MachineRegisterInfo& registers = function.getRegInfo();
    bool changed = false;
    for (llvm::MachineBasicBlock& block : function) {
      for (llvm::MachineInstr& move : block) {
        if (instructions.getName(move.getOpcode()) != "V_MOV_B32_dpp") continue;
        const llvm::Register moved = move.getOperand(0).getReg();
        if (llvm::all_of(registers.use_instructions(moved), [&](const llvm::MachineInstr& user) {
              return TakesDppSafely(user, instructions, registers);
            }))
          continue;
        // A move is folded into all its users or none, and this one is deleted later.
        llvm::BuildMI(block, std::next(move.getIterator()), llvm::DebugLoc(),
                      instructions.get(llvm::TargetOpcode::COPY),
                      registers.cloneVirtualRegister(moved))
            .addReg(moved);
        changed = true;
      }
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
  if (pass->getPassName() == "GCN DPP Combine") PassManager::add(new FenceDppMoves);
  PassManager::add(pass);
}

}  // namespace ptxd::backend
