// What the lanes on each path from a fork do while they are apart, and what they do at all.
//
// A wave runs the blocks of a loop's round, or of a function, once each and in some topological
// order, with all the lanes that come there. So lanes that part wait at the first block through
// which all their paths lead, and those that leave a loop wait for it to end.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/CycleInfo.h>

#include <cstdint>
#include <deque>

#include "translator/passes/waits.h"

namespace ptxd::passes {

using Deeds = uint64_t;

// It writes memory that another thread can read.
inline constexpr Deeds kPublishes = 1;
inline constexpr Deeds kEnds = 2;
inline constexpr Deeds kPublishesAndEnds = 4;
// It publishes on a path that leads to no site and no wait, which a wave may put off to its end.
inline constexpr Deeds kPublishesAside = 8;
inline constexpr Deeds kWaits = 16;
// It waits, or passes a barrier of the block. Unlike the others, this is seen past a gate.
inline constexpr Deeds kAwaitsWrites = 32;
inline constexpr Deeds kHasSite = 64;
// Each higher bit stands for some kinds of site, at which it waits for threads elsewhere.
inline constexpr Deeds kMeets = ~Deeds{127};

// Some code, up to the first gate on each path. No lane passes a gate while another is elsewhere.
struct Stretch {
  Deeds deeds = 0;
  // Whether a path has no gate.
  bool is_open = true;

  Stretch Then(const Stretch& next) const {
    return {deeds | (is_open ? next.deeds : next.deeds & (kAwaitsWrites | kHasSite)),
            is_open && next.is_open};
  }
  Stretch Or(const Stretch& other) const { return {deeds | other.deeds, is_open || other.is_open}; }
};

class Spans {
 public:
  struct Path {
    Deeds apart = 0;
    Deeds ahead = 0;
    // Whether it leads to no wait, and to no site that matters to these lanes.
    bool is_ending = false;
  };

  Spans(llvm::Function& function, const Blocks& waits,
        llvm::function_ref<Stretch(const llvm::Instruction&)> stretch_of);

  // One for each of the fork's successors.
  llvm::SmallVector<Path, 2> PathsFrom(const llvm::BasicBlock& fork) const;
  Deeds DeedsOf(const llvm::BasicBlock& block) const { return own_.lookup(&block).deeds; }
  const llvm::CycleInfo& cycles() const { return cycles_; }

 private:
  // A block, or the end of a cycle's round. With their edges they form an acyclic graph.
  struct Node {
    Stretch own;
    bool ends_round = false;
    llvm::SmallVector<Node*, 2> next;
    llvm::SmallVector<Node*, 2> previous;
    // Of its edges that are left out, as they lead to no site and no wait.
    Deeds aside = 0;
    const Node* join = nullptr;
    unsigned depth = 0;
    // From its start to its join.
    Stretch span;
  };

  void LookAhead(llvm::Function& function);
  const llvm::Cycle* RepeatedBy(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const;
  Node* Target(const llvm::BasicBlock& from, const llvm::BasicBlock& to) const;
  Deeds Aside(const llvm::BasicBlock& to) const;
  void Connect(Node& node, const llvm::BasicBlock& from, const llvm::BasicBlock& to);
  void AddRound(const llvm::Cycle& cycle, Node& end);
  void FindJoins();
  static Stretch Between(const Node* from, const Node* join);

  const Blocks& waits_;
  llvm::CycleInfo cycles_;
  llvm::DenseMap<const llvm::BasicBlock*, Stretch> own_;
  llvm::DenseMap<const llvm::BasicBlock*, Deeds> ahead_;
  std::deque<Node> nodes_;
  llvm::DenseMap<const void*, Node*> node_of_;
};

}  // namespace ptxd::passes
