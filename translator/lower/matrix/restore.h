// Brings sums back to the PTX layout for the uses that need it, as late as pays.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/ValueHandle.h>

#include <map>

#include "translator/lower/matrix/convergence.h"
#include "translator/lower/matrix/couples.h"
#include "translator/lower/matrix/layout.h"

namespace ptxd::lower::matrix {

// A fragment's vector in the hardware's layout, and those of its words in the PTX layout that are
// left. These no longer have operands, and their uses come after the vector.
struct HeldSums {
  llvm::Instruction* vector;
  llvm::SmallVector<llvm::WeakVH, 4> words;
};

// For a couple in the PTX layout, the words that it was made from.
using Origins = std::map<Couple, Values>;

// Replaces the words.
Origins RestoreSums(Emitter& e, Mover& mover, const Convergence& convergence, const Layout& layout,
                    llvm::ArrayRef<HeldSums> sums);

}  // namespace ptxd::lower::matrix
