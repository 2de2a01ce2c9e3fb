// Finds the products that one instruction of 16 columns can do together.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <vector>

#include "translator/lower/matrix/product.h"

namespace ptxd::lower::matrix {

// Products with the same A. They are emitted as one, where the last of them stands.
using Group = llvm::SmallVector<PendingProduct, 2>;

// It may move a product up to its partner, with what it needs.
std::vector<Group> Pair(llvm::ArrayRef<PendingProduct> products);

// Whether a load at `from` would read the same at `to`, later in the block.
bool MayDelayLoad(const llvm::Instruction* from, const llvm::Instruction* to);

}  // namespace ptxd::lower::matrix
