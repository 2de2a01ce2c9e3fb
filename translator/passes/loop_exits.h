// Undoes a pattern that makes LLVM take a phi for uniform when it is not (#216296).
#pragma once

#include <llvm/IR/Function.h>

namespace ptxd::passes {

// Where several exits of a loop bring a phi values from outside the loop, gives each a block.
void SplitLoopExits(llvm::Function& function);

}  // namespace ptxd::passes
