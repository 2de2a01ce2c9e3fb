// The mends that work on LLVM IR, between the code generator's own passes.
#pragma once

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Function.h>

namespace ptxd::backend::mends {

// Before divisions are expanded.
void HideShortDividends(llvm::Function& function, const llvm::TargetTransformInfo& costs);

// Before cycles with several entries are made loops.
void SplitIrreducibleEdges(llvm::Function& function, const llvm::TargetTransformInfo& costs);

// Before the structurizer, after which no pass folds anything.
void MendBeforeSelection(llvm::Function& function, const llvm::TargetTransformInfo& costs);

}  // namespace ptxd::backend::mends
