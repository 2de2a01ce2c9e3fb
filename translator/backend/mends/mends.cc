#include "translator/backend/mends/mends.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

#include <iterator>
#include <string>

#include "translator/backend/mends/ir.h"
#include "translator/backend/mends/machine_code.h"
#include "translator/passes/loop_exits.h"

namespace ptxd::backend {
namespace {

using IrMend = void (*)(llvm::Function&, const llvm::TargetTransformInfo&);
using MachineMend = void (*)(llvm::MachineFunction&, const Target&);

// It goes with each run of the pass of this name. With no function, it leaves that pass out.
struct Mend {
  llvm::StringLiteral pass;
  IrMend ir_before = nullptr;
  MachineMend before = nullptr;
  MachineMend after = nullptr;
};

void SplitLoopExits(llvm::Function& function, const llvm::TargetTransformInfo& /*costs*/) {
  passes::SplitLoopExits(function);
}

constexpr Mend kMends[] = {
    // It takes a ballot for uniform after a loop that lanes leave apart (#220009).
    {"amdgpu-uniform-intrinsic-combine"},
    {"amdgpu-atomic-optimizer", SplitLoopExits},
    // Strength reduction takes time in the square of the number of loops, and the compiler that
    // made the PTX has done it.
    {"canon-freeze"},
    {"loop-reduce"},
    {"amdgpu-codegenprepare", mends::HideShortDividends},
    {"amdgpu-late-codegenprepare", SplitLoopExits},
    {"fix-irreducible", mends::SplitIrreducibleEdges},
    {"structurizecfg", mends::MendBeforeSelection},
    {"si-fold-operands", nullptr, mends::ShieldOrs, mends::UnshieldOrs},
    {"gcn-dpp-combine", nullptr, mends::FenceDppMoves},
    // It gets 16-bit shifts wrong (#198491), and selections of selections (#218512).
    {"si-peephole-sdwa"},
    {"detect-dead-lanes", nullptr, mends::MendOperands},
    {"amdgpu-reserve-wwm-regs", nullptr, mends::ExtendPrologues},
    {"gcn-create-vopd", nullptr, mends::KeepPairsApart},
    {"si-insert-waitcnts", nullptr, mends::HardenWaits},
    {"si-pre-emit-peephole", nullptr, mends::MendSequences},
};

class IrPass : public llvm::FunctionPass {
 public:
  explicit IrPass(IrMend mend) : FunctionPass(id), mend_(mend) {}

  llvm::StringRef getPassName() const override { return "Mend IR"; }
  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.addRequired<llvm::TargetTransformInfoWrapperPass>();
  }
  bool runOnFunction(llvm::Function& function) override {
    mend_(function, getAnalysis<llvm::TargetTransformInfoWrapperPass>().getTTI(function));
    return true;
  }

 private:
  static inline char id = 0;
  IrMend mend_;
};

class MachinePass : public llvm::MachineFunctionPass {
 public:
  MachinePass(MachineMend mend, const Target& target)
      : MachineFunctionPass(id), mend_(mend), target_(target) {}

  llvm::StringRef getPassName() const override { return "Mend machine code"; }
  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    // None changes the blocks, or a live range while those are kept.
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }
  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    mend_(function, target_);
    return true;
  }

 private:
  static inline char id = 0;
  MachineMend mend_;
  const Target& target_;
};

// The table of the nodes that a target combines is private, and LLVM has no call to take one off.
unsigned char* CombinesOf(llvm::TargetLoweringBase& lowering);
template <auto kTable>
struct Opener {
  friend unsigned char* CombinesOf(llvm::TargetLoweringBase& lowering) { return lowering.*kTable; }
};
template struct Opener<&llvm::TargetLoweringBase::TargetDAGCombineArray>;

llvm::StringRef NameOf(const llvm::Pass& pass) {
  const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass.getPassID());
  return info != nullptr ? info->getPassArgument() : "";
}

bool IsUnsignedDot(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_udot4;
}

}  // namespace

void NarrowSubtarget(llvm::Function& function, const llvm::TargetMachine& machine) {
  // The search for dot products takes any operation for an addition (#198412). It needs the
  // feature of v_dot4_u32_u8, and a function that needs that too gets a subtarget of its own.
  const bool has_dots = llvm::any_of(llvm::instructions(function), IsUnsignedDot);
  std::string features = function.getFnAttribute("target-features").getValueAsString().str();
  features += has_dots ? ",+dot7-insts" : ",-dot7-insts";
  // Its table is wrong where operands are shared (#198556).
  features += ",-bitop3-insts";
  // v_dot2_f32_f16 is not the sum of two products where there are denormals (#205101).
  features += ",-dot10-insts";
  function.addFnAttr("target-features", features);

  unsigned char* combines = CombinesOf(
      const_cast<llvm::TargetLowering&>(*machine.getSubtargetImpl(function)->getTargetLowering()));
  const auto turn_off = [&](unsigned node) { combines[node / 8] &= ~(1 << node % 8); };
  if (has_dots) turn_off(llvm::ISD::ADD);
  // They fold `(x + y) + 0 + carry` into `x + y + carry`, also where the carry out is used, which
  // then includes that of `x + y`. Wide additions and comparisons become such nodes too.
  turn_off(llvm::ISD::UADDO_CARRY);
  turn_off(llvm::ISD::USUBO_CARRY);
  // They make a v_perm that has other bytes where a shift brings in the sign (#198708).
  turn_off(llvm::ISD::OR);
  turn_off(llvm::ISD::FSHR);
  // It selects x for the constant that x is compared with, also if x is NaN (#213029).
  turn_off(llvm::ISD::SELECT);
}

void MendedPassManager::add(llvm::Pass* pass) {
  const Mend* mend = std::ranges::find(kMends, NameOf(*pass), &Mend::pass);
  if (mend == std::end(kMends)) return PassManager::add(pass);
  placed_ |= 1U << (mend - kMends);
  if (mend->ir_before != nullptr) {
    PassManager::add(new IrPass(mend->ir_before));
  } else if (mend->before != nullptr) {
    PassManager::add(new MachinePass(mend->before, target_));
  } else {
    delete pass;
    return;
  }
  PassManager::add(pass);
  if (mend->after != nullptr) PassManager::add(new MachinePass(mend->after, target_));
}

bool MendedPassManager::IsComplete() const { return placed_ == (1U << std::size(kMends)) - 1; }

}  // namespace ptxd::backend
