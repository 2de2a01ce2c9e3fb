#include "translator/lower/schedule/dependence.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

#include "translator/lower/schedule/effects.h"

namespace ptxd::lower::schedule {
namespace {

using Kind = ptx::Operand::Kind;
using FlowRule = llvm::function_ref<Flow(const FlowGraph&, const ptx::Instruction&)>;

// Post-dominators of the live blocks. Block b is node b + 1, and node 0 is the common end. A loop
// that only dead paths leave ends where it would repeat.
Tree PostDominators(llvm::LLVMContext& context, const FlowGraph& graph, const BlockSet& live) {
  std::vector<Nodes> reversed(graph.size() + 1);
  for (uint32_t b = 0; b < graph.size(); ++b) {
    if (!live[b]) continue;
    for (const uint32_t from : graph.blocks[b].predecessors) reversed[b + 1].push_back(from + 1);
  }
  const auto outermost = [&](uint32_t b) {
    uint32_t cycle = graph.cycles.innermost[b];
    while (cycle != kNone && graph.cycles.outer[cycle] != kNone) cycle = graph.cycles.outer[cycle];
    return cycle != kNone ? cycle : b;
  };
  BlockSet goes_on(graph.size());
  for (uint32_t b = 0; b < graph.size(); ++b) {
    for (const uint32_t to : graph.blocks[b].successors) {
      if (live[to] && outermost(to) != outermost(b)) goes_on[outermost(b)] = true;
    }
  }
  for (uint32_t b = 0; b < graph.size(); ++b) {
    if (!live[b] || goes_on[outermost(b)]) continue;
    if (graph.cycles.innermost[b] == kNone ||
        llvm::is_contained(graph.blocks[b].successors, outermost(b))) {
      reversed[0].push_back(b + 1);
    }
  }
  return Skeleton(context, reversed).Dominators();
}

// One function's nodes in the graph of values.
struct Part {
  const FlowGraph& graph;
  BlockSet live;
  Tree post_dominators;
  // For each node of that tree, itself or an ancestor, with only controlled blocks in between.
  std::vector<uint32_t> skip;
  // Its first node. Those of the blocks' branches come first.
  uint32_t first;

  uint32_t Branch(uint32_t block) const { return first + block; }
  uint32_t Control(uint32_t block) const { return first + graph.size() + block; }
  uint32_t Carry() const { return first + 2 * graph.size(); }
  uint32_t Memory() const { return Carry() + 1; }
  uint32_t Register(uint32_t index) const { return Memory() + 1 + index; }

  uint32_t FirstUncontrolled(uint32_t node) {
    while (skip[node] != node) node = skip[node] = skip[skip[node]];
    return node;
  }
};

class Solver {
 public:
  Solver(const Program& program, InstructionTest matters, FlowRule flow) : flow_(flow) {
    for (const FlowGraph& graph : program.graphs) {
      BlockSet live = graph.Find(matters);
      for (uint32_t b = 0; b < graph.size(); ++b) live[b] = live[b] || graph.blocks[b].returns;
      live = graph.Leading(std::move(live), [](uint32_t, uint32_t) { return true; });
      part_of_[&graph.function] = parts_.size();
      parts_.push_back({.graph = graph,
                        .live = live,
                        .post_dominators = PostDominators(program.context, graph, live),
                        .skip = std::vector<uint32_t>(graph.size() + 1),
                        .first = NewNodes(2 * graph.size() + 2 + graph.function.registers.size())});
      std::iota(parts_.back().skip.begin(), parts_.back().skip.end(), 0);
    }
    for (const Part& part : parts_) AddFunction(part);
  }

  std::vector<FunctionDependence> Solve() {
    while (!pending_.empty()) {
      const uint32_t node = pending_.back();
      pending_.pop_back();
      for (uint32_t e = first_edge_[node]; e != kNone; e = edges_[e].next) Mark(edges_[e].to);
      auto after = std::ranges::upper_bound(parts_, node, {}, &Part::first);
      if (after == parts_.begin()) continue;
      Part& part = *--after;
      if (node - part.first < part.graph.size()) Split(part, node - part.first);
    }
    std::vector<FunctionDependence> result;
    for (const Part& part : parts_) {
      const auto at = [&](uint32_t node) { return marked_.begin() + node; };
      result.push_back({.splits = BlockSet(at(part.Branch(0)), at(part.Control(0))),
                        .controlled = BlockSet(at(part.Control(0)), at(part.Carry()))});
    }
    return result;
  }

 private:
  struct Edge {
    uint32_t to;
    uint32_t next;
  };

  uint32_t NewNodes(size_t count) {
    const size_t first = marked_.size();
    marked_.resize(first + count);
    first_edge_.resize(first + count, kNone);
    return first;
  }

  void Link(uint32_t from, uint32_t to) {
    if (from == kNone || to == kNone) return;
    edges_.push_back({to, first_edge_[from]});
    first_edge_[from] = edges_.size() - 1;
  }

  void Mark(uint32_t node) {
    if (marked_[node]) return;
    marked_[node] = true;
    pending_.push_back(node);
  }

  // The arguments and results of calls travel in variables of the parameter space.
  uint32_t NodeOf(const Part& part, const ptx::Operand& operand) {
    if (operand.kind == Kind::kRegister) return part.Register(operand.index);
    if (operand.kind != Kind::kVariable || operand.variable->space != ptx::Space::kParam) {
      return kNone;
    }
    const auto [entry, is_new] = parameters_.try_emplace(operand.variable);
    if (is_new) entry->second = NewNodes(1);
    return entry->second;
  }

  void AddFunction(const Part& part) {
    const FlowGraph& graph = part.graph;
    if (!graph.function.is_kernel) {
      for (const ptx::Operand& parameter : graph.function.parameters) {
        Link(any_argument_, NodeOf(part, parameter));
      }
      for (const ptx::Operand& result : graph.function.results) {
        Link(NodeOf(part, result), any_result_);
      }
    }
    for (uint32_t b = 0; b < graph.size(); ++b) {
      if (!part.live[b]) continue;
      for (const ptx::Instruction& in : graph.blocks[b].code) AddInstruction(part, b, in);
      const ptx::Instruction* branch = graph.blocks[b].branch;
      if (branch == nullptr) continue;
      Link(part.Control(b), part.Branch(b));
      if (branch->guard) Link(part.Register(*branch->guard), part.Branch(b));
      if (branch->opcode() == "brx.idx") Link(NodeOf(part, (*branch)[0]), part.Branch(b));
    }
  }

  void AddInstruction(const Part& part, uint32_t block, const ptx::Instruction& in) {
    const std::string_view opcode = in.opcode();
    const uint32_t node = NewNodes(1);
    Link(part.Control(block), node);
    if (in.guard) Link(part.Register(*in.guard), node);
    const bool sets_parameter = opcode == "st" && in[0].kind == Kind::kVariable;
    if (opcode == "st" && MayBeInBlock(in)) Link(node, part.Memory());
    const size_t destinations = sets_parameter ? 1 : Destinations(in).size();
    for (const ptx::Operand& operand : in.operands.first(destinations)) {
      for (const ptx::Operand& element : operand.elements()) Link(node, NodeOf(part, element));
    }
    if (in.Mentions("cc") || opcode.ends_with(".cc")) Link(node, part.Carry());
    const Flow flow = flow_(part.graph, in);
    if (flow == Flow::kSource) Mark(node);
    if (opcode == "call") return AddCall(part, node, in);
    if (flow == Flow::kNothing) return;
    if (flow == Flow::kOperandsAndMemory) Link(part.Memory(), node);
    if (opcode.starts_with("addc") || opcode.starts_with("subc") || opcode.starts_with("madc")) {
      Link(part.Carry(), node);
    }
    for (const ptx::Operand& operand : in.operands.subspan(destinations)) {
      for (const ptx::Operand& element : operand.elements()) Link(NodeOf(part, element), node);
    }
  }

  void AddCall(const Part& part, uint32_t node, const ptx::Instruction& call) {
    const std::span<const ptx::Operand> arguments = call[2].elements();
    if (Callee(call) == nullptr) {
      Link(NodeOf(part, call[1]), node);
      Link(any_result_, node);
      for (const ptx::Operand& argument : arguments) Link(NodeOf(part, argument), any_argument_);
    } else if (const auto found = part_of_.find(Callee(call)); found != part_of_.end()) {
      const Part& callee = parts_[found->second];
      const ptx::Function& function = callee.graph.function;
      for (const ptx::Operand& result : function.results) Link(NodeOf(callee, result), node);
      for (const auto [argument, parameter] : llvm::zip(arguments, function.parameters)) {
        Link(NodeOf(part, argument), NodeOf(callee, parameter));
      }
    }
  }

  // The branch controls the post-dominators of its successors, up to its own.
  void Split(Part& part, uint32_t block) {
    const Tree& tree = part.post_dominators;
    Nodes successors = part.graph.blocks[block].successors;
    llvm::erase_if(successors, [&](uint32_t to) { return !part.live[to]; });
    if (llvm::all_equal(successors)) return;
    for (const uint32_t to : successors) {
      for (uint32_t node = part.FirstUncontrolled(to + 1);
           tree.depth[node] >= tree.depth[block + 1]; node = part.FirstUncontrolled(node)) {
        Mark(part.Control(node - 1));
        part.skip[node] = tree.parent[node];
      }
    }
  }

  FlowRule flow_;
  std::vector<Part> parts_;
  llvm::DenseMap<const ptx::Function*, size_t> part_of_;
  llvm::DenseMap<const ptx::Variable*, uint32_t> parameters_;
  std::vector<bool> marked_;
  std::vector<uint32_t> first_edge_;
  std::vector<Edge> edges_;
  std::vector<uint32_t> pending_;
  // What indirect calls pass and get.
  uint32_t any_argument_ = NewNodes(1);
  uint32_t any_result_ = NewNodes(1);
};

}  // namespace

std::vector<FunctionDependence> FindDependence(const Program& program, InstructionTest matters,
                                               FlowRule flow) {
  return Solver(program, matters, flow).Solve();
}

}  // namespace ptxd::lower::schedule
