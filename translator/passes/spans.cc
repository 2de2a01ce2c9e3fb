#include "translator/passes/spans.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>

#include <vector>

namespace ptxd::passes {

using llvm::BasicBlock;
using llvm::Cycle;

Spans::Spans(llvm::Function& function, const Blocks& waits,
             llvm::function_ref<Stretch(const llvm::Instruction&)> stretch_of)
    : waits_(waits) {
  cycles_.compute(function);
  // What comes just before a trap is lost with the kernel.
  Blocks doomed;
  for (const BasicBlock* block : llvm::post_order(&function)) {
    Stretch& own = own_[block];
    if (!llvm::isa<llvm::ReturnInst>(block->getTerminator()) &&
        llvm::all_of(llvm::successors(block),
                     [&](const BasicBlock* next) { return doomed.contains(next); })) {
      doomed.insert(block);
      continue;
    }
    for (const llvm::Instruction& instruction : *block) own = own.Then(stretch_of(instruction));
    if (waits.contains(block)) own.deeds |= kAwaitsWrites;
  }
  LookAhead(function);

  for (const BasicBlock& block : function) {
    if ((ahead_.lookup(&block) & (kHasSite | kAwaitsWrites)) == 0) continue;
    node_of_[&block] = &nodes_.emplace_back(Node{.own = own_.at(&block)});
    if (const Cycle* cycle = cycles_.getCycle(&block);
        cycle != nullptr && cycle->getHeader() == &block) {
      node_of_[cycle] = &nodes_.emplace_back(Node{.ends_round = true});
    }
  }
  for (const BasicBlock& block : function) {
    Node* node = node_of_.lookup(&block);
    if (node == nullptr) continue;
    for (const BasicBlock* next : llvm::successors(&block)) Connect(*node, block, *next);
    if (const Cycle* cycle = cycles_.getCycle(&block);
        cycle != nullptr && cycle->getHeader() == &block) {
      AddRound(*cycle, *node_of_.at(cycle));
    }
  }
  FindJoins();
}

void Spans::LookAhead(llvm::Function& function) {
  const llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function);
  for (llvm::SetVector<const BasicBlock*> pending(order.begin(), order.end()); !pending.empty();) {
    const BasicBlock* block = pending.pop_back_val();
    Deeds later = 0;
    // Nothing is known of what a caller does next.
    if (llvm::isa<llvm::ReturnInst>(block->getTerminator())) {
      later = function.hasKernelCallingConv() ? kEnds : ~Deeds{0};
    }
    for (const BasicBlock* next : llvm::successors(block)) later |= ahead_.lookup(next);
    const Stretch own = own_.lookup(block);
    if ((own.deeds & kPublishes) != 0 && (later & kEnds) != 0) later |= kPublishesAndEnds;
    const Deeds deeds = own.Then({later}).deeds;
    if (std::exchange(ahead_[block], deeds) != deeds)
      pending.insert_range(llvm::predecessors(block));
  }
}

// The cycle whose next round the edge starts, or null.
const Cycle* Spans::RepeatedBy(const BasicBlock& from, const BasicBlock& to) const {
  const Cycle* cycle = cycles_.getCycle(&to);
  return cycle != nullptr && cycle->getHeader() == &to && cycle->contains(&from) ? cycle : nullptr;
}

Spans::Node* Spans::Target(const BasicBlock& from, const BasicBlock& to) const {
  const Cycle* cycle = RepeatedBy(from, to);
  return cycle != nullptr ? node_of_.lookup(cycle) : node_of_.lookup(&to);
}

Deeds Spans::Aside(const BasicBlock& to) const {
  return (ahead_.lookup(&to) & kPublishes) != 0 ? kPublishesAside : 0;
}

void Spans::Connect(Node& node, const BasicBlock& from, const BasicBlock& to) {
  Node* target = Target(from, to);
  if (target == nullptr) {
    node.aside |= Aside(to);
    return;
  }
  node.next.push_back(target);
  target->previous.push_back(&node);
}

// The end of a round stands for all later rounds, and leads to the cycle's exits.
void Spans::AddRound(const Cycle& cycle, Node& end) {
  Deeds& deeds = end.own.deeds;
  if (waits_.contains(cycle.getHeader())) deeds |= kWaits;
  for (const BasicBlock* block : cycle.blocks()) {
    deeds |= own_.at(block).deeds & kAwaitsWrites;
    for (const BasicBlock* next : llvm::successors(block)) {
      if (!cycle.contains(next)) Connect(end, *block, *next);
    }
  }
  llvm::SetVector<const BasicBlock*> reached;
  reached.insert(cycle.getHeader());
  for (size_t i = 0; i < reached.size(); ++i) {
    const BasicBlock* block = reached[i];
    const Stretch& own = own_.at(block);
    deeds |= own.deeds;
    if (!own.is_open) continue;
    for (const BasicBlock* next : llvm::successors(block)) {
      if (!cycle.contains(next)) continue;
      if (waits_.contains(next) && RepeatedBy(*block, *next) != nullptr) deeds |= kWaits;
      reached.insert(next);
    }
  }
}

void Spans::FindJoins() {
  const auto depth = [](const Node* node) { return node == nullptr ? 0 : node->depth; };
  llvm::DenseMap<const Node*, size_t> unseen;
  std::vector<Node*> ready;
  for (Node& node : nodes_) {
    unseen[&node] = node.next.size();
    if (node.next.empty()) ready.push_back(&node);
  }
  while (!ready.empty()) {
    Node& node = *ready.back();
    ready.pop_back();
    if (!node.next.empty()) node.join = node.next[0];
    for (const Node* other : node.next) {
      while (node.join != other) {
        const Node*& deeper = depth(node.join) > depth(other) ? node.join : other;
        deeper = deeper->join;
      }
    }
    // LLVM may make two loops of one with two ways back, so lanes need not join for the next round.
    while (node.join != nullptr && node.join->ends_round) node.join = node.join->join;
    node.depth = depth(node.join) + 1;
    Stretch paths{node.aside, node.next.empty()};
    for (const Node* next : node.next) paths = paths.Or(Between(next, node.join));
    node.span = node.own.Then(paths);
    for (Node* previous : node.previous) {
      if (--unseen[previous] == 0) ready.push_back(previous);
    }
  }
}

Stretch Spans::Between(const Node* from, const Node* join) {
  Stretch stretch;
  for (; from != join; from = from->join) stretch = stretch.Then(from->span);
  return stretch;
}

llvm::SmallVector<Spans::Path, 2> Spans::PathsFrom(const BasicBlock& fork) const {
  llvm::SmallVector<Path, 2> paths;
  const Node* node = node_of_.lookup(&fork);
  if (node == nullptr) return paths;
  for (const BasicBlock* next :
       llvm::SmallSetVector<const BasicBlock*, 2>(llvm::succ_begin(&fork), llvm::succ_end(&fork))) {
    const Node* target = Target(fork, *next);
    paths.push_back({.apart = target != nullptr ? Between(target, node->join).deeds : Aside(*next),
                     .ahead = ahead_.lookup(next),
                     .is_ending = target == nullptr});
  }
  return paths;
}

}  // namespace ptxd::passes
