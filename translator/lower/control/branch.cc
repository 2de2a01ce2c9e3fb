#include "translator/lower/emitter.h"

namespace ptxd::lower {

// .uni is not passed on: it speaks of a warp, and a wave may hold two.
void LowerBranch(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"uni"});
  e.Jump(e.BlockOf(in[0].index));
}

// LLVM ends the wave at a trap, or halts it on targets where the handler may be absent.
void LowerTrap(Emitter& e, const ptx::Instruction& /*in*/) {
  e.CreateIntrinsic(llvm::Intrinsic::trap, {});
  e.CreateUnreachable();
  e.SetInsertPoint(e.NewBlock());
}

void LowerIndexedBranch(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"uni"});
  llvm::BasicBlock* out_of_range = e.NewBlock();
  llvm::SwitchInst* choice = e.CreateSwitch(e.Read(in[0]), out_of_range);
  for (const ptx::Operand& label : in[1].elements()) {
    choice->addCase(e.getInt32(choice->getNumCases()), e.BlockOf(label.index));
  }
  e.SetInsertPoint(out_of_range);
  LowerTrap(e, in);
}

void LowerReturn(Emitter& e, const ptx::Instruction& /*in*/) {
  e.Ignore({"uni"});
  e.Jump(e.return_block());
}

void LowerExit(Emitter& e, const ptx::Instruction& /*in*/) { e.Jump(e.exit_block()); }

}  // namespace ptxd::lower
