// Keeps LLVM 22's code generator from transformations that give wrong code.
#pragma once

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Target/TargetMachine.h>

namespace ptxd::backend {

// AMDGPU folds `(x + y) + 0 + carry` into `x + y + carry`, also where the carry out is used, which
// then includes that of `x + y`. Wide additions and comparisons become such nodes too.
void KeepCarriesApart(const llvm::Function& function, const llvm::TargetMachine& machine);

// The structurizer hoists a free instruction, such as a cast, out of an `else` that hands it to a
// phi. Lanes that reach the `else` from within the `then` lose the value. This gives such a block
// an empty one to end in, just before the structurizer runs.
//
// On gfx11, a trap that is the last instruction of its block keeps the pseudo-instructions of all
// later blocks from being expanded. This puts an empty instruction after each trap.
//
// A move between lanes is folded into 64-bit instructions, which have no DPP; into reversed ones,
// where the hardware permutes the other operand; and into ones whose operands are then swapped.
// This lets it be folded only into the steps of a reduction.
class MendedPassManager : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override;
};

}  // namespace ptxd::backend
