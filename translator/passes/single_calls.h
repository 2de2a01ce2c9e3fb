// Inlines the functions that are called from one place.
#pragma once

#include <llvm/IR/Module.h>

namespace ptxd::passes {

// LLVM would too, but from the leaves up, and so copy the end of a chain of calls once for each
// link.
void InlineSingleCalls(llvm::Module& module);

}  // namespace ptxd::passes
