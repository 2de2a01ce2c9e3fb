// LLVM's optimiser. It runs here and not in comgr, so that its output can be mended.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include "proto/target.h"

namespace ptxd::backend {

// Makes the module ready for code generation.
llvm::Error Optimize(llvm::Module& module, const Target& target);

}  // namespace ptxd::backend
