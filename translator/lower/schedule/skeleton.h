// LLVM's graph algorithms for a graph of numbered nodes, entered at node 0.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Function.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace ptxd::lower::schedule {

using Nodes = llvm::SmallVector<uint32_t, 2>;
inline constexpr uint32_t kNone = UINT32_MAX;

struct Tree {
  // kNone for the root, and for a node that it does not reach.
  std::vector<uint32_t> parent;
  std::vector<uint32_t> depth;
  // A node's interval holds those of its descendants.
  std::vector<uint32_t> enter;
  std::vector<uint32_t> leave;

  bool Covers(uint32_t ancestor, uint32_t node) const {
    return enter[ancestor] <= enter[node] && leave[node] <= leave[ancestor];
  }
};

// Nested cycles, irreducible ones included. Each is named by its header.
struct Cycles {
  // For each node, the innermost cycle that holds it, or kNone.
  std::vector<uint32_t> innermost;
  // For each header, the next cycle outwards, or kNone.
  std::vector<uint32_t> outer;
  // Node n + 1 stands for n, and is below its cycle's header, or a header below the next outwards.
  Tree nesting;

  bool Holds(uint32_t cycle, uint32_t node) const {
    return innermost[cycle] == cycle && nesting.Covers(cycle + 1, node + 1);
  }
};

class Skeleton {
 public:
  Skeleton(llvm::LLVMContext& context, const std::vector<Nodes>& successors);

  Tree Dominators() const;
  Cycles FindCycles() const;

 private:
  std::unique_ptr<llvm::Function> function_;
  std::vector<llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const llvm::BasicBlock*, uint32_t> numbers_;
};

}  // namespace ptxd::lower::schedule
