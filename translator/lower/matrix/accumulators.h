// Keeps sums in the hardware's layout from one product to the next: around loops, and through
// arithmetic that treats each sum alike.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "translator/lower/matrix/convergence.h"
#include "translator/lower/matrix/layout.h"
#include "translator/lower/matrix/product.h"
#include "translator/lower/matrix/restore.h"

namespace ptxd::lower::matrix {

// Afterwards C and D of these products are in that layout.
Origins ConvertAccumulators(Emitter& e, Mover& mover, const Convergence& convergence,
                            const Layout& layout, llvm::ArrayRef<PendingProduct> products);

}  // namespace ptxd::lower::matrix
