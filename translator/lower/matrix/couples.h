// Chooses which of the arithmetic on sums is done before they go back to the PTX layout.
//
// In PTX a lane has a *couple* of words for each of its columns: one for each tile. The hardware's
// layout deals the same words out to other lanes, again two to each. So whatever a lane does alike
// to both words of its couples can be done in either layout. Attention does so all the way from
// one product to the next.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <array>
#include <vector>

#include "translator/lower/matrix/convergence.h"
#include "translator/lower/matrix/words.h"

namespace ptxd::lower::matrix {

// Without casts.
using Couple = std::array<llvm::Value*, 2>;

// Of two operations or two phis, which may list their edges in different orders.
Couple OperandOf(const Couple& couple, unsigned index);

// Whether the layouts agree on it, as all its words are the same.
bool IsEverywhere(const Convergence& convergence, const Couple& couple);

struct Choice {
  Couple couple;
  // The word in whose place it is computed.
  size_t later;
};

// The couples to compute in the hardware's layout, so that the fewest change theirs. Each comes
// after its operands, unless it is of phis. Those of `sums` are in that layout already.
std::vector<Choice> ChooseCouples(llvm::Function& function, const Convergence& convergence,
                                  llvm::ArrayRef<Couple> sums);

}  // namespace ptxd::lower::matrix
