// Takes the addresses of ldmatrix apart. Loads whose addresses differ only by what all lanes agree
// on can then share the moves of those addresses between lanes, and a loop need not repeat them.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <cstdint>
#include <map>
#include <vector>

#include "translator/lower/matrix/convergence.h"
#include "translator/lower/matrix/layout.h"
#include "translator/lower/matrix/movement.h"

namespace ptxd::lower::matrix {

class Addresses {
 public:
  explicit Addresses(const Convergence& convergence) : convergence_(convergence) {}

  SharedTile TileOf(const PendingLoad& load, unsigned index);

 private:
  // A factor for each of `terms_`, modulo 2^32.
  using Sum = std::map<unsigned, uint32_t>;

  void Add(llvm::Value* value, uint32_t factor, Sum& sum, uint32_t& constant, int& budget);
  llvm::Value* Make(const Sum& sum, llvm::Instruction* before);

  const Convergence& convergence_;
  std::vector<llvm::Value*> terms_;
  llvm::DenseMap<const llvm::Value*, unsigned> numbers_;
  std::map<Sum, llvm::Value*> made_;
};

}  // namespace ptxd::lower::matrix
