// Keeps loads that follow an acquire out of the scalar cache.
#pragma once

#include <llvm/IR/Module.h>

namespace ptxd::passes {

// LLVM gives a uniform load to the scalar unit unless a store of the same thread may come before
// it. No fence empties that unit's cache, so the load could miss what another thread has released.
// This makes each acquire look like such a store.
void KeepLoadsFresh(llvm::Module& module);

}  // namespace ptxd::passes
