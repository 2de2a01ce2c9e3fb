// Brings sites and waits into the kernels, where the analysis sees all that surrounds them.
#pragma once

#include <llvm/IR/Module.h>

namespace ptxd::passes {

// Has the optimiser inline each function that reaches one, calls through pointers included. That
// leaves recursive functions, and all if a kernel would grow past a quarter of a million
// instructions and eight times the module.
void InlineSites(llvm::Module& module);

}  // namespace ptxd::passes
