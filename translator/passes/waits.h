// The loops that may go on until another thread acts.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Function.h>

#include "translator/passes/calls.h"

namespace ptxd::passes {

using Blocks = llvm::DenseSet<const llvm::BasicBlock*>;

// Gives the headers of such cycles. A cycle is among them if a poll may decide whether it ends,
// unless it provably ends as soon as the other threads stand still.
Blocks FindWaits(const Calls& calls);

}  // namespace ptxd::passes
