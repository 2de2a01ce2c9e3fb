// Makes a kernel trap where its stack would run past its scratch memory.
#pragma once

#include <llvm/IR/Module.h>

#include "proto/target.h"

namespace ptxd::passes {

// LLVM sizes the scratch for all calls but those that recur or go through a pointer. A callee saves
// registers in its frame first of all, so the check comes before each such call.
void GuardStack(llvm::Module& module, const Target& target);

}  // namespace ptxd::passes
