#include "translator/passes/segments.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "translator/passes/markers.h"

namespace ptxd::passes {
namespace {

using llvm::BasicBlock;
using llvm::Cycle;
using llvm::Instruction;
// The blocks that must start a segment, whatever leads to them.
using Heads = llvm::DenseMap<const BasicBlock*, Segment>;

// After an aligned site the whole warp is here, so what waits only for the warp need not stop.
void SplitAtSites(llvm::Function& function, Blocks& region, Heads& heads) {
  std::vector<llvm::CallInst*> sites;
  for (BasicBlock& block : function) {
    bool is_together = false;
    for (Instruction& instruction : block) {
      if (!region.contains(&block) || !IsSite(instruction)) continue;
      auto& site = llvm::cast<llvm::CallInst>(instruction);
      if (!is_together || MarkerOf(site) == Marker::kBlockSite) sites.push_back(&site);
      is_together |= IsAligned(site);
    }
  }
  // From the last, so that each instruction moves once.
  for (llvm::CallInst* site : llvm::reverse(sites)) {
    BasicBlock* head = site->getParent()->splitBasicBlock(site);
    region.insert(head);
    heads[head].site = site;
  }
  for (llvm::CallInst* site : sites) {
    for (llvm::Use& argument : site->args()) {
      auto* phi = llvm::PHINode::Create(argument->getType(), 1, "", site->getIterator());
      phi->addIncoming(argument, site->getParent()->getSinglePredecessor());
      argument.set(phi);
    }
  }
}

// A cycle with a site or a wait is broken: each of its rounds is one of the scheduler's. Any other
// stays whole, behind a block of its own.
void SplitAtCycles(llvm::Function& function, Blocks& region, const Blocks& waits, Heads& heads) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  llvm::DenseSet<const Cycle*> broken;
  bool has_waits = false;
  std::vector<const Cycle*> all;
  for (BasicBlock& block : function) {
    const Cycle* cycle = cycles.getCycle(&block);
    if (cycle == nullptr || !region.contains(&block)) continue;
    if (cycle->getHeader() == &block) all.push_back(cycle);
    has_waits |= waits.contains(&block);
    if (!waits.contains(&block) && !heads.contains(&block) && cycle->isReducible()) continue;
    while (cycle != nullptr && broken.insert(cycle).second) cycle = cycle->getParentCycle();
  }
  for (const Cycle* cycle : all) {
    const Cycle* outer = cycle->getParentCycle();
    if (broken.contains(cycle)) {
      for (const BasicBlock* entry : cycle->getEntries()) heads.try_emplace(entry);
    } else if (outer == nullptr || broken.contains(outer)) {
      llvm::SmallSetVector<BasicBlock*, 2> outside;
      for (BasicBlock* from : llvm::predecessors(cycle->getHeader())) {
        if (!cycle->contains(from)) outside.insert(from);
      }
      BasicBlock* before =
          llvm::SplitBlockPredecessors(cycle->getHeader(), outside.getArrayRef(), "");
      region.insert(before);
      if (has_waits && (outer == nullptr || !waits.contains(outer->getHeader())))
        heads[before].gathers = true;
    }
  }
}

void FindValues(llvm::Function& function, Segments& segments) {
  const llvm::DominatorTree dominators(function);
  BasicBlock* common = nullptr;
  for (Segment& segment : segments.all) {
    for (llvm::PHINode& phi : segment.head->phis()) segment.values.push_back(&phi);
    for (BasicBlock* from : llvm::predecessors(segment.head)) {
      if (segments.index_of.contains(from)) continue;
      common = common == nullptr ? from : dominators.findNearestCommonDominator(common, from);
    }
  }
  for (Instruction& value : llvm::instructions(function)) {
    const BasicBlock* home = value.getParent();
    if (dominators.dominates(home, common)) continue;
    llvm::SmallSetVector<const BasicBlock*, 16> live_into;
    const auto add = [&](const BasicBlock* block) {
      if (block != home) live_into.insert(block);
    };
    for (const llvm::Use& use : value.uses()) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
      add(phi != nullptr ? phi->getIncomingBlock(use)
                         : llvm::cast<Instruction>(use.getUser())->getParent());
    }
    for (size_t i = 0; i < live_into.size(); ++i) {
      const BasicBlock* block = live_into[i];
      const auto index = segments.index_of.find(block);
      if (index != segments.index_of.end() && segments.all[index->second].head == block) {
        segments.all[index->second].values.push_back(&value);
      }
      llvm::for_each(llvm::predecessors(block), add);
    }
  }
}

}  // namespace

Blocks RegionAfter(llvm::ArrayRef<BasicBlock*> forks) {
  llvm::df_iterator_default_set<BasicBlock*> seen;
  Blocks region;
  for (BasicBlock* fork : forks) {
    for (BasicBlock* next : llvm::successors(fork))
      region.insert_range(llvm::depth_first_ext(next, seen));
  }
  return region;
}

Segments MakeSegments(llvm::Function& function, Blocks region, const Blocks& waits) {
  Heads heads;
  SplitAtSites(function, region, heads);
  SplitAtCycles(function, region, waits, heads);
  Segments segments;
  for (BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
    if (!region.contains(block)) continue;
    const unsigned own = segments.all.size();
    llvm::SmallSetVector<unsigned, 2> sources;
    for (const BasicBlock* from : llvm::predecessors(block)) {
      const auto index = segments.index_of.find(from);
      if (index != segments.index_of.end()) sources.insert(index->second);
      if (!region.contains(from)) sources.insert(own);
    }
    const bool is_head = heads.contains(block) || sources.size() != 1 || sources[0] == own;
    segments.index_of[block] = is_head ? own : sources[0];
    if (is_head) segments.all.emplace_back(heads.lookup(block)).head = block;
  }
  FindValues(function, segments);
  return segments;
}

}  // namespace ptxd::passes
