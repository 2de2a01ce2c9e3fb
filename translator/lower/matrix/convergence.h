// Which lanes are known to be active in the blocks of a function that has matrix products.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/ValueMap.h>

namespace ptxd::lower::matrix {

class Convergence {
 public:
  using Blocks = llvm::DenseSet<const llvm::BasicBlock*>;

  // The function has no critical edges. In the blocks with products, whole warps are active.
  Convergence(llvm::Function& function, const Blocks& products);

  // No lane that entered the function waits elsewhere, unless it has nothing left to do.
  bool IsUndivided(const llvm::BasicBlock* block) const { return !divided_.contains(block); }
  // Also, no lane has left since a product.
  bool IsSteady(const llvm::BasicBlock* block) const {
    return IsUndivided(block) && !thinned_.contains(block);
  }
  // A product is certain to come before or after with the same lanes, so whole warps are active.
  bool IsWhole(const llvm::BasicBlock* block) const { return whole_.contains(block); }

  bool IsUniform(const llvm::Value* value) const {
    return uniform_.count(value) != 0 || llvm::isa<llvm::Constant>(value);
  }

  // If all lanes that entered the function are active at every product, only blocks where they
  // are can count as steady or whole from now on.
  bool RequireAllLanes(const llvm::Function& function, const Blocks& products);

  const llvm::DominatorTree& dominators() const { return dominators_; }
  const llvm::LoopInfo& loops() const { return loops_; }

 private:
  struct Forgetful : llvm::ValueMapConfig<const llvm::Value*> {
    enum : uint8_t { FollowRAUW = 0 };  // NOLINT(readability-identifier-naming)
  };

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  Blocks divided_;
  Blocks thinned_;
  Blocks whole_;
  Blocks after_exits_;
  // It forgets what is deleted, whose address may come back as another value's.
  llvm::ValueMap<const llvm::Value*, bool, Forgetful> uniform_;
};

}  // namespace ptxd::lower::matrix
