// Keeps sums in the hardware's layout from one product to the next, around loops too.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "translator/lower/matrix/convergence.h"
#include "translator/lower/matrix/layout.h"
#include "translator/lower/matrix/product.h"

namespace ptxd::lower::matrix {

// Afterwards C and D of these products are in HardwareLayoutOfSums.
void ConvertAccumulators(Emitter& e, Mover& mover, const Convergence& convergence,
                         llvm::ArrayRef<PendingProduct> products);

}  // namespace ptxd::lower::matrix
