#include "translator/lower/schedule/skeleton.h"

#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>

namespace ptxd::lower::schedule {

Skeleton::Skeleton(llvm::LLVMContext& context, const std::vector<Nodes>& successors) {
  llvm::IRBuilder<> b(context);
  function_.reset(llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), false),
                                         llvm::GlobalValue::InternalLinkage));
  for (uint32_t node = 0; node < successors.size(); ++node) {
    blocks_.push_back(llvm::BasicBlock::Create(context, "", function_.get()));
    numbers_[blocks_.back()] = node;
  }
  for (uint32_t node = 0; node < successors.size(); ++node) {
    b.SetInsertPoint(blocks_[node]);
    llvm::IndirectBrInst* branch =
        b.CreateIndirectBr(llvm::PoisonValue::get(b.getPtrTy()), successors[node].size());
    for (const uint32_t successor : successors[node]) branch->addDestination(blocks_[successor]);
  }
}

Tree Skeleton::Dominators() const {
  const llvm::DominatorTree dominators(*function_);
  dominators.updateDFSNumbers();
  const std::vector<uint32_t> unset(blocks_.size(), kNone);
  Tree tree{.parent = unset, .depth = unset, .enter = unset, .leave = unset};
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    const llvm::DomTreeNode* node = dominators.getNode(blocks_[i]);
    if (node == nullptr) continue;
    if (node->getIDom() != nullptr) tree.parent[i] = numbers_.at(node->getIDom()->getBlock());
    tree.depth[i] = node->getLevel();
    tree.enter[i] = node->getDFSNumIn();
    tree.leave[i] = node->getDFSNumOut();
  }
  return tree;
}

Cycles Skeleton::FindCycles() const {
  llvm::CycleInfo info;
  info.compute(*function_);
  const auto name = [&](const llvm::Cycle* cycle) {
    return cycle != nullptr ? numbers_.at(cycle->getHeader()) : kNone;
  };
  Cycles cycles;
  for (const llvm::BasicBlock* block : blocks_) {
    const llvm::Cycle* cycle = info.getCycle(block);
    cycles.innermost.push_back(name(cycle));
    cycles.outer.push_back(cycle != nullptr ? name(cycle->getParentCycle()) : kNone);
  }
  std::vector<Nodes> members(blocks_.size() + 1);
  for (uint32_t node = 0; node < blocks_.size(); ++node) {
    const uint32_t around =
        cycles.innermost[node] == node ? cycles.outer[node] : cycles.innermost[node];
    members[around == kNone ? 0 : around + 1].push_back(node + 1);
  }
  cycles.nesting = Skeleton(function_->getContext(), members).Dominators();
  return cycles;
}

}  // namespace ptxd::lower::schedule
