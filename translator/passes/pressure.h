// Spills, ahead of LLVM, where a long block has far more values alive than there are registers.
#pragma once

#include <llvm/IR/Module.h>

#include "proto/target.h"

namespace ptxd::passes {

// LLVM's allocator would try each register against each other for each value, and take minutes.
void BoundPressure(llvm::Module& module, const Target& target);

}  // namespace ptxd::passes
