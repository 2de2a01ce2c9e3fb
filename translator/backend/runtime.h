// Completes a lowered module with the functions of translator/runtime and ROCm's device libraries.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "proto/target.h"

namespace ptxd::backend {

// Links only what the module calls, and gives every function the target and the denormal mode.
llvm::Error LinkRuntime(llvm::Module& module, const Target& target, bool flushes_f32);

}  // namespace ptxd::backend
