// The control flow of a PTX function.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstdint>
#include <span>
#include <vector>

#include "translator/lower/schedule/definitions.h"
#include "translator/lower/schedule/skeleton.h"
#include "translator/ptx/module.h"

namespace ptxd::lower::schedule {

// A barrier or a call is alone in its block, and its guard is a branch of the block before.
struct Block {
  std::span<const ptx::Instruction> code;
  // The instruction whose guard, or index, chooses the successor. If there are two, the first is
  // for a guard that holds.
  const ptx::Instruction* branch = nullptr;
  Nodes successors;
  Nodes predecessors;
  // The empty block through which a device function returns.
  bool returns = false;
};

using BlockSet = std::vector<bool>;

struct FlowGraph {
  FlowGraph(llvm::LLVMContext& context, const ptx::Function& function,
            const Definitions& definitions);

  uint32_t size() const { return blocks.size(); }
  // The blocks with an instruction that satisfies the test.
  BlockSet Find(llvm::function_ref<bool(const ptx::Instruction&)> test) const;
  // Adds the blocks that lead to the set by edges that `follows(from, to)` admits.
  BlockSet Leading(BlockSet set, llvm::function_ref<bool(uint32_t, uint32_t)> follows) const;
  // Whether the block's only way in is the branch of its dominator.
  bool StartsArm(uint32_t block) const;
  // Such a cycle may be two loops, one in the other, that share their header.
  bool HasSeveralLatches(uint32_t header) const;

  const ptx::Function& function;
  const Definitions& definitions;
  // Those that can run, in reverse postorder: only an edge that closes a cycle leads backwards.
  std::vector<Block> blocks;
  // For each instruction. kNone if it cannot run.
  std::vector<uint32_t> block_of;
  Tree dominators;
  Cycles cycles;

  uint32_t BlockOf(const ptx::Instruction& in) const {
    return block_of[&in - function.body.data()];
  }
};

}  // namespace ptxd::lower::schedule
