// Keeps the time that LLVM takes to schedule a block in proportion to the block's length.
#pragma once

#include <llvm/IR/Module.h>

namespace ptxd::passes {

// Marks boundaries in long blocks, which the machine scheduler moves no instruction across, and
// in long runs of stores, where a load's search for what may have written its place stops.
void BoundSchedulingRegions(llvm::Module& module);

}  // namespace ptxd::passes
