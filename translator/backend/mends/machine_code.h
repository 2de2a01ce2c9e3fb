// The mends that work on AMD's instructions.
#pragma once

#include <llvm/CodeGen/MachineFunction.h>

#include "proto/target.h"

namespace ptxd::backend::mends {

// Before and after constants are folded.
void ShieldOrs(llvm::MachineFunction& function, const Target& target);
void UnshieldOrs(llvm::MachineFunction& function, const Target& target);

// Before moves between lanes are folded.
void FenceDppMoves(llvm::MachineFunction& function, const Target& target);

// After the last folding, and before registers are allocated.
void MendOperands(llvm::MachineFunction& function, const Target& target);

// After scalar registers are allocated, and before vector ones.
void ExtendPrologues(llvm::MachineFunction& function, const Target& target);

// Before two instructions are made one.
void KeepPairsApart(llvm::MachineFunction& function, const Target& target);

// Before waits are added.
void HardenWaits(llvm::MachineFunction& function, const Target& target);

// After waits are added, and before the last peepholes.
void MendSequences(llvm::MachineFunction& function, const Target& target);

}  // namespace ptxd::backend::mends
