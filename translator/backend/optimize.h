// LLVM's optimiser.
#pragma once

#include <llvm/IR/Module.h>

#include "proto/target.h"

namespace ptxd::backend {

void Optimize(llvm::Module& module, const Target& target);

// Finds which of the hardware's and the runtime's inputs each kernel can do without. The code must
// not gain a use of one afterwards.
void InferKernelInputs(llvm::Module& module, const Target& target);

}  // namespace ptxd::backend
