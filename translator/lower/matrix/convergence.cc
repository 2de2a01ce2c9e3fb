#include "translator/lower/matrix/convergence.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <deque>
#include <utility>
#include <vector>

#include "translator/lower/unit_context.h"
#include "translator/passes/markers.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using Blocks = Convergence::Blocks;

// Whether lanes can get different results from the same operands.
bool DiffersByLane(const Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    const unsigned space = load->getPointerAddressSpace();
    return space == kPrivateSpace || space == kFlatSpace;
  }
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr) return instruction.isAtomic();
  if (passes::MarkerOf(*call) != passes::Marker::kNone) return false;
  switch (call->getIntrinsicID()) {
    case llvm::Intrinsic::amdgcn_workitem_id_x:
    case llvm::Intrinsic::amdgcn_workitem_id_y:
    case llvm::Intrinsic::amdgcn_workitem_id_z:
    case llvm::Intrinsic::amdgcn_mbcnt_lo:
    case llvm::Intrinsic::amdgcn_mbcnt_hi:
      return true;
    case llvm::Intrinsic::not_intrinsic:
      return !call->isInlineAsm() || !call->doesNotAccessMemory();
    default:
      return call->isConvergent() || !call->doesNotAccessMemory();
  }
}

bool EndsKernel(const BasicBlock* block) {
  if (block->getParent()->getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) return false;
  // The bound is for an empty endless loop.
  for (int steps = 0; steps < 16 && block != nullptr; ++steps) {
    const auto* first = llvm::dyn_cast<llvm::IntrinsicInst>(&block->front());
    if (first != nullptr && first->getIntrinsicID() == llvm::Intrinsic::trap) return true;
    if (block->size() > 1) return false;
    if (llvm::isa<llvm::ReturnInst>(block->front())) return true;
    block = block->getSingleSuccessor();
  }
  return false;
}

// The blocks on the paths from these, which end short of `stop`.
Blocks Reach(std::vector<const BasicBlock*> pending, const BasicBlock* stop = nullptr) {
  Blocks reached;
  while (!pending.empty()) {
    const BasicBlock* block = pending.back();
    pending.pop_back();
    if (block == stop || !reached.insert(block).second) continue;
    llvm::append_range(pending, llvm::successors(block));
  }
  return reached;
}

// Finds the branches on which the lanes of a wave may disagree.
class Divergence {
 public:
  Divergence(const llvm::Function& function, const llvm::PostDominatorTree& joins) : joins_(joins) {
    if (function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) {
      for (const llvm::Argument& argument : function.args()) Mark(&argument);
    }
    for (const Instruction& instruction : llvm::instructions(function)) {
      if (DiffersByLane(instruction)) Mark(&instruction);
    }
    for (; !pending_.empty(); pending_.pop_front()) {
      for (const llvm::User* user : pending_.front()->users()) Mark(user);
      const auto* branch = llvm::dyn_cast<Instruction>(pending_.front());
      if (branch != nullptr && branch->isTerminator()) Divide(branch->getParent());
    }
  }

  // Those between such a branch and the place where its paths join.
  const Blocks& divided() const { return divided_; }
  const llvm::DenseSet<const llvm::Value*>& divergent() const { return divergent_; }
  // The branches by which some lanes just end. They divide nothing.
  const Blocks& exits() const { return exits_; }

 private:
  void Mark(const llvm::Value* value) {
    if (divergent_.insert(value).second) pending_.push_back(value);
  }

  void Divide(const BasicBlock* fork) {
    if (divided_.contains(fork) || llvm::succ_size(fork) < 2) return;
    if (llvm::succ_size(fork) == 2 && llvm::any_of(llvm::successors(fork), EndsKernel)) {
      exits_.insert(fork);
      return;
    }
    const BasicBlock* join = joins_[fork]->getIDom()->getBlock();
    for (const BasicBlock* block : Reach({llvm::succ_begin(fork), llvm::succ_end(fork)}, join)) {
      if (!divided_.insert(block).second) continue;
      for (const Instruction& instruction : *block) Mark(&instruction);
    }
    if (join == nullptr) return;
    for (const llvm::PHINode& phi : join->phis()) Mark(&phi);
  }

  const llvm::PostDominatorTree& joins_;
  llvm::DenseSet<const llvm::Value*> divergent_;
  std::deque<const llvm::Value*> pending_;
  Blocks divided_;
  Blocks exits_;
};

Blocks Subtrees(const llvm::DomTreeNode* root, const Blocks& tops) {
  Blocks found;
  for (const llvm::DomTreeNode* node : llvm::depth_first(root)) {
    if (tops.contains(node->getBlock()) ||
        (node != root && found.contains(node->getIDom()->getBlock()))) {
      found.insert(node->getBlock());
    }
  }
  return found;
}

// The blocks that a lane runs if and only if it runs one of `blocks`, and in no other loop.
Blocks RunTogether(const llvm::Function& function, const Blocks& blocks,
                   const llvm::DominatorTree& dominators, const llvm::PostDominatorTree& joins,
                   const llvm::LoopInfo& loops) {
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function);
  if (llvm::containsIrreducibleCFG<const BasicBlock*>(order, loops)) return blocks;
  llvm::DenseMap<const BasicBlock*, const BasicBlock*> leaders;
  llvm::DenseSet<std::pair<const BasicBlock*, const llvm::Loop*>> places;
  for (const BasicBlock* block : order) {
    const BasicBlock* leader = leaders.try_emplace(block, block).first->second;
    const BasicBlock* next = joins[block]->getIDom()->getBlock();
    if (next != nullptr && dominators.dominates(block, next)) leaders[next] = leader;
    if (!blocks.contains(block)) continue;
    places.insert({leader, nullptr});
    for (const llvm::Loop* loop = loops.getLoopFor(block); loop; loop = loop->getParentLoop()) {
      // With two ways back, it may be two loops.
      if (loop->getLoopLatch() != nullptr) places.insert({leader, loop});
    }
  }
  Blocks found = blocks;
  for (const BasicBlock* block : order) {
    if (places.contains({leaders[block], loops.getLoopFor(block)})) found.insert(block);
  }
  // Just the lanes of the next round take a loop's only way back.
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    const BasicBlock* latch = loop->getLoopLatch();
    if (latch != nullptr && found.contains(loop->getHeader())) found.insert(latch);
  }
  return found;
}

}  // namespace

Convergence::Convergence(llvm::Function& function, const Blocks& products)
    : dominators_(function), loops_(dominators_) {
  const llvm::PostDominatorTree joins(function);
  const Divergence divergence(function, joins);
  divided_ = divergence.divided();
  for (const Instruction& instruction : llvm::instructions(function)) {
    if (!divergence.divergent().contains(&instruction)) uniform_[&instruction] = true;
  }
  std::vector<const BasicBlock*> after_exits;
  for (const BasicBlock* block : divergence.exits())
    llvm::append_range(after_exits, successors(block));
  after_exits_ = Reach(std::exchange(after_exits, {}));
  for (const BasicBlock* block : Reach({products.begin(), products.end()})) {
    if (divergence.exits().contains(block)) llvm::append_range(after_exits, successors(block));
  }
  thinned_ = Reach(std::move(after_exits));
  whole_ = RunTogether(function, products, dominators_, joins, loops_);
  for (const llvm::DomTreeNode* root :
       {std::as_const(dominators_).getRootNode(), joins.getRootNode()}) {
    for (const BasicBlock* block : Subtrees(root, products)) {
      if (block != nullptr && IsSteady(block)) whole_.insert(block);
    }
  }
}

bool Convergence::RequireAllLanes(const llvm::Function& function, const Blocks& products) {
  const auto has_all = [&](const BasicBlock* block) {
    return IsUndivided(block) && !after_exits_.contains(block);
  };
  if (!llvm::all_of(products, has_all)) return false;
  thinned_ = after_exits_;
  for (const BasicBlock& block : function) {
    if (!has_all(&block)) whole_.erase(&block);
  }
  return true;
}

}  // namespace ptxd::lower::matrix
