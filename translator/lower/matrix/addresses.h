// Takes the addresses of shared memory apart. Loads whose addresses differ only by what all lanes
// agree on can then share the moves of those addresses between lanes, and a loop need not repeat
// them.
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

  // If the words come from plain loads at even steps, perhaps through conversions, loads them anew
  // in the other layout. Else gives nothing.
  Values Reload(Emitter& e, Mover& mover, const Values& words, const Layout& from, const Layout& to,
                llvm::Instruction* user);

 private:
  // A factor for each of `terms_`, modulo 2^32.
  using Sum = std::map<unsigned, uint32_t>;

  Values ReloadWords(Emitter& e, Mover& mover, const Values& words, const Layout& from,
                     const Layout& to, llvm::Instruction* user);
  SharedTile Split(llvm::Value* address, llvm::Instruction* before);
  void Add(llvm::Value* value, uint32_t factor, Sum& sum, uint32_t& constant, int& budget);
  llvm::Value* Make(const Sum& sum, llvm::Instruction* before);

  const Convergence& convergence_;
  std::vector<llvm::Value*> terms_;
  llvm::DenseMap<const llvm::Value*, unsigned> numbers_;
  std::map<Sum, llvm::Value*> made_;
};

}  // namespace ptxd::lower::matrix
