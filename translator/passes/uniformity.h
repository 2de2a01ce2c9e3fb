// Which branches may part the lanes of a warp, or of a wave.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/Target/TargetMachine.h>

#include <cstdint>

#include "translator/passes/calls.h"

namespace ptxd::passes {

enum class Group : uint8_t { kWarp, kWave };

// Gives those terminators of the functions, and their calls through pointers that differ by lane.
// The functions include their callers.
llvm::DenseSet<const llvm::Instruction*> FindForks(llvm::ArrayRef<llvm::Function*> functions,
                                                   Group group, const llvm::TargetMachine& machine);

}  // namespace ptxd::passes
