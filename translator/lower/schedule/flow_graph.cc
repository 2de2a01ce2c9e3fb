#include "translator/lower/schedule/flow_graph.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "translator/lower/schedule/effects.h"

namespace ptxd::lower::schedule {
namespace {

bool Jumps(const ptx::Instruction& in) {
  const std::string_view opcode = in.opcode();
  return opcode == "bra" || opcode == "brx.idx" || opcode == "ret" || opcode == "exit" ||
         opcode == "trap";
}

bool StandsAlone(const ptx::Instruction& in) { return IsBarrier(in) || in.opcode() == "call"; }

// In the order of the text, between an empty entry and the blocks for returning and for ending.
std::vector<Block> Divide(const ptx::Function& function) {
  const std::span<const ptx::Instruction> body = function.body;
  std::vector<bool> starts(body.size() + 1);
  for (const uint32_t label : function.labels) starts[label] = true;
  starts[0] = starts[body.size()] = true;
  for (size_t i = 0; i < body.size(); ++i) {
    if (StandsAlone(body[i])) starts[i] = starts[i + 1] = true;
    if (Jumps(body[i])) starts[i + 1] = true;
  }

  std::vector<Block> blocks = {{.successors = {1}}};
  std::vector<uint32_t> block_at(body.size() + 1);
  for (size_t begin = 0, end = 1; begin < body.size(); begin = end++) {
    while (!starts[end]) ++end;
    const auto index = static_cast<uint32_t>(blocks.size());
    block_at[begin] = index;
    if (body[begin].guard && StandsAlone(body[begin])) {
      blocks.push_back({.branch = &body[begin], .successors = {index + 1, index + 2}});
    }
    blocks.push_back({.code = body.subspan(begin, end - begin)});
  }
  const auto returning = static_cast<uint32_t>(blocks.size());
  block_at[body.size()] = returning;
  blocks.push_back({.returns = !function.is_kernel});
  blocks.emplace_back();

  for (uint32_t i = 0; i < returning; ++i) {
    Block& block = blocks[i];
    if (block.code.empty()) continue;
    const ptx::Instruction& last = block.code.back();
    if (Jumps(last) && last.operands.empty()) {
      block.successors.push_back(last.opcode() == "ret" ? returning : returning + 1);
    } else if (Jumps(last)) {
      for (const ptx::Operand& label : last.operands.back().elements()) {
        block.successors.push_back(block_at[function.labels[label.index]]);
      }
    }
    if (!Jumps(last) || last.guard) block.successors.push_back(i + 1);
    if (block.successors.size() > 1) block.branch = &last;
  }
  return blocks;
}

std::vector<uint32_t> ReversePostorder(const std::vector<Block>& blocks) {
  std::vector<uint32_t> order;
  BlockSet seen(blocks.size());
  std::vector<std::pair<uint32_t, size_t>> path = {{0, 0}};
  while (!path.empty()) {
    auto& [block, followed] = path.back();
    if (followed == blocks[block].successors.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const uint32_t next = blocks[block].successors[followed++]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace

FlowGraph::FlowGraph(llvm::LLVMContext& context, const ptx::Function& function,
                     const Definitions& definitions)
    : function(function), definitions(definitions), block_of(function.body.size(), kNone) {
  std::vector<Block> unordered = Divide(function);
  std::vector<uint32_t> position(unordered.size());
  for (const uint32_t block : ReversePostorder(unordered)) {
    position[block] = size();
    blocks.push_back(std::move(unordered[block]));
  }
  std::vector<Nodes> successors;
  for (uint32_t i = 0; i < size(); ++i) {
    for (uint32_t& successor : blocks[i].successors) {
      successor = position[successor];
      blocks[successor].predecessors.push_back(i);
    }
    successors.push_back(blocks[i].successors);
    for (const ptx::Instruction& in : blocks[i].code) block_of[&in - function.body.data()] = i;
  }
  const Skeleton skeleton(context, successors);
  dominators = skeleton.Dominators();
  cycles = skeleton.FindCycles();
}

BlockSet FlowGraph::Find(llvm::function_ref<bool(const ptx::Instruction&)> test) const {
  BlockSet found;
  for (const Block& block : blocks) found.push_back(llvm::any_of(block.code, test));
  return found;
}

BlockSet FlowGraph::Leading(BlockSet set,
                            llvm::function_ref<bool(uint32_t, uint32_t)> follows) const {
  std::vector<uint32_t> pending;
  for (uint32_t block = 0; block < size(); ++block) {
    if (set[block]) pending.push_back(block);
  }
  while (!pending.empty()) {
    const uint32_t to = pending.back();
    pending.pop_back();
    for (const uint32_t from : blocks[to].predecessors) {
      if (set[from] || !follows(from, to)) continue;
      set[from] = true;
      pending.push_back(from);
    }
  }
  return set;
}

bool FlowGraph::StartsArm(uint32_t block) const {
  const auto enters = [&](uint32_t from) { return !dominators.Covers(block, from); };
  return block != 0 && blocks[dominators.parent[block]].branch != nullptr &&
         llvm::count_if(blocks[block].predecessors, enters) == 1;
}

bool FlowGraph::HasSeveralLatches(uint32_t header) const {
  const auto is_latch = [&](uint32_t from) { return cycles.Holds(header, from); };
  return llvm::count_if(blocks[header].predecessors, is_latch) > 1;
}

}  // namespace ptxd::lower::schedule
