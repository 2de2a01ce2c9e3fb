// Gives a warp that is alone in its wave a twin in the other half, which does all that it does. The
// full-rate shapes of MFMA spread a product over all 64 lanes.
#pragma once

#include <llvm/IR/Module.h>

namespace ptxd::passes {

// For the kernels with kNeedsWholeWaves. It comes late, since it hides the ids from the optimiser.
void AddTwins(llvm::Module& module);

}  // namespace ptxd::passes
