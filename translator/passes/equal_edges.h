// Undoes a pattern of the optimiser's that hides a uniform branch from the analysis.
#pragma once

#include <llvm/IR/Module.h>

namespace ptxd::passes {

// Where a block branches on a phi, joins the edges that bring it the same constant. Lanes that come
// by different ones of those then do not seem to disagree.
void JoinEqualEdges(llvm::Module& module);

}  // namespace ptxd::passes
