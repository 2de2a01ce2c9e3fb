#include "translator/lower/schedule/spins.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "translator/lower/schedule/dependence.h"
#include "translator/lower/schedule/effects.h"

namespace ptxd::lower::schedule {
namespace {

using Kind = ptx::Operand::Kind;
using InstructionSet = llvm::DenseSet<const ptx::Instruction*>;

// Bounds each search for the origin of a value. Giving up makes a loop count as a spin.
constexpr size_t kMaxSearch = 64;

bool InCycle(const FlowGraph& graph, uint32_t cycle, const ptx::Instruction& in) {
  return graph.BlockOf(in) != kNone && graph.cycles.Holds(cycle, graph.BlockOf(in));
}

bool Copies(const ptx::Instruction& in) { return in.opcode() == "mov"; }

// Whether `found` holds for an operand that flows into `start` within the cycle, by way of
// instructions that `passes` admits.
bool Traces(const FlowGraph& graph, uint32_t cycle, const ptx::Operand& start,
            InstructionTest passes, llvm::function_ref<bool(const ptx::Operand&)> found) {
  std::vector<const ptx::Operand*> operands = {&start};
  for (size_t i = 0; i < operands.size() && i < kMaxSearch; ++i) {
    if (graph.definitions.of(*operands[i]).size() > kMaxSearch) return false;
    if (found(*operands[i])) return true;
    for (const ptx::Instruction* writer : graph.definitions.of(*operands[i])) {
      if (!InCycle(graph, cycle, *writer) || !passes(*writer)) continue;
      for (const ptx::Operand& source : writer->operands.subspan(Destinations(*writer).size())) {
        if (source.kind == Kind::kRegister) operands.push_back(&source);
      }
    }
  }
  return false;
}

// What the predicate is once `atomic` has swapped, if comparing its result settles that.
std::optional<bool> AfterSwap(const FlowGraph& graph, uint32_t cycle,
                              const ptx::Instruction& atomic, const ptx::Operand& predicate,
                              int steps = 3) {
  const ptx::Instruction* in = graph.definitions.Origin(predicate);
  if (in == nullptr || steps == 0 || predicate.negated) return std::nullopt;
  if (in->opcode() == "and" || in->opcode() == "or") {
    const bool decisive = in->opcode() == "or";
    for (const ptx::Operand& source : in->operands.subspan(1)) {
      if (AfterSwap(graph, cycle, atomic, source, steps - 1) == decisive) return decisive;
    }
    return std::nullopt;
  }
  if (in->opcode() != "setp" || in->operands.size() != 4) return std::nullopt;
  const auto is_result = [&](const ptx::Operand& value) {
    return llvm::is_contained(graph.definitions.of(value), &atomic);
  };
  const auto compared = in->operands.subspan(2);
  const auto is_register = [](const ptx::Operand& value) { return value.kind == Kind::kRegister; };
  const auto holds_result = [&](const ptx::Operand& value) {
    return Traces(graph, cycle, value, Copies, is_result);
  };
  if (!llvm::all_of(compared, is_register) || llvm::none_of(compared, holds_result)) {
    return std::nullopt;
  }
  if (in->Mentions("ne") || in->Mentions("neu")) return false;
  return in->Mentions("eq") ? std::optional(true) : std::nullopt;
}

// Looks at the first branch after the atomic.
bool SwapEndsLoop(const FlowGraph& graph, uint32_t cycle, const ptx::Instruction& atomic) {
  const Block& block = graph.blocks[graph.BlockOf(atomic)];
  if (block.successors.size() != 2 || !block.branch->guard) return false;
  const std::optional<bool> holds =
      AfterSwap(graph, cycle, atomic, {.kind = Kind::kRegister, .index = *block.branch->guard});
  return holds &&
         !graph.cycles.Holds(cycle, block.successors[*holds == block.branch->guard_negated]);
}

// A compare-and-swap that expects what was last read fails only if another has succeeded.
bool Retries(const FlowGraph& graph, uint32_t cycle, const ptx::Instruction& atomic) {
  const auto was_read = [&](const ptx::Operand& value) {
    return llvm::any_of(graph.definitions.of(value), [&](const ptx::Instruction* in) {
      return InCycle(graph, cycle, *in) && (in->opcode() == "atom" || in->opcode() == "ld") &&
             SameAddress(graph.definitions, *in, atomic);
    });
  };
  return atomic.Mentions("cas") && Traces(graph, cycle, atomic[2], Copies, was_read) &&
         SwapEndsLoop(graph, cycle, atomic);
}

bool MovesOn(const FlowGraph& graph, uint32_t cycle, const ptx::Instruction& atomic) {
  const auto is_carried = [&](const ptx::Operand& value) {
    const auto inside = [&](const ptx::Instruction* in) { return InCycle(graph, cycle, *in); };
    const auto writers = graph.definitions.of(value);
    return llvm::any_of(writers, inside) && !llvm::all_of(writers, inside);
  };
  return Traces(graph, cycle, atomic[1], [](const ptx::Instruction&) { return true; }, is_carried);
}

// Adding zero is a read, and an addition that the loop takes back is an attempt on a semaphore.
bool TakesTicket(const FlowGraph& graph, const ptx::Instruction& atomic,
                 const std::vector<const ptx::Instruction*>& atomics_of_cycle) {
  if (!atomic.Mentions("add") && !atomic.Mentions("inc")) return false;
  const ptx::Instruction* origin = graph.definitions.Origin(atomic[2]);
  const ptx::Operand& amount =
      origin != nullptr && origin->opcode() == "mov" ? (*origin)[1] : atomic[2];
  if (amount.kind == Kind::kImmediate && amount.value == 0) return false;
  return atomics_of_cycle.size() <= kMaxSearch &&
         llvm::none_of(atomics_of_cycle, [&](const ptx::Instruction* other) {
           return other != &atomic && SameAddress(graph.definitions, atomic, *other);
         });
}

// Adds the function's polls, and the instructions with which a loop gets on by itself.
void Classify(const FlowGraph& graph, InstructionSet& polls, InstructionSet& progress) {
  std::map<uint32_t, std::vector<const ptx::Instruction*>> atomics;
  BlockSet refreshes(graph.size());
  for (uint32_t b = 0; b < graph.size(); ++b) {
    const uint32_t cycle = graph.cycles.innermost[b];
    for (const ptx::Instruction& in : graph.blocks[b].code) {
      const std::string_view opcode = in.opcode();
      if (cycle == kNone) break;
      if (opcode == "atom" || opcode == "red") atomics[cycle].push_back(&in);
      if (opcode == "membar" || opcode == "fence" || opcode == "nanosleep") refreshes[cycle] = true;
    }
  }
  for (uint32_t b = 0; b < graph.size(); ++b) {
    const uint32_t cycle = graph.cycles.innermost[b];
    for (const ptx::Instruction& in : graph.blocks[b].code) {
      if (IsFullBarrier(in)) {
        progress.insert(&in);
      } else if (cycle == kNone) {
        if (Observes(in)) polls.insert(&in);
      } else if (in.opcode() == "atom" &&
                 (Retries(graph, cycle, in) || MovesOn(graph, cycle, in))) {
        progress.insert(&in);
      } else if (in.opcode() == "atom") {
        if (!TakesTicket(graph, in, atomics[cycle])) polls.insert(&in);
      } else if (Observes(in) ||
                 (refreshes[cycle] && in.opcode() == "ld" && !in.Mentions("param"))) {
        polls.insert(&in);
      }
    }
  }
}

// The headers of the cycles that cannot go round without passing one of the blocks.
BlockSet CyclesPassing(const FlowGraph& graph, const BlockSet& blocks) {
  std::vector<uint32_t> nearest(graph.size(), kNone);
  for (uint32_t b = 1; b < graph.size(); ++b) {
    nearest[b] = blocks[b] ? b : nearest[graph.dominators.parent[b]];
  }
  BlockSet passing(graph.size());
  for (uint32_t header = 0; header < graph.size(); ++header) {
    passing[header] = llvm::all_of(graph.blocks[header].predecessors, [&](uint32_t from) {
      return !graph.cycles.Holds(header, from) ||
             (nearest[from] != kNone && graph.cycles.innermost[nearest[from]] == header);
    });
  }
  return passing;
}

}  // namespace

bool SameAddress(const Definitions& definitions, const ptx::Instruction& a,
                 const ptx::Instruction& b) {
  const auto address = [&](const ptx::Instruction& in) {
    ptx::Operand operand = in[Destinations(in).size()];
    const uint64_t offset = std::exchange(operand.value, 0);
    for (size_t i = 0; i < kMaxSearch; ++i) {
      const ptx::Instruction* origin = definitions.Origin(operand);
      if (origin == nullptr || (origin->opcode() != "mov" && origin->opcode() != "cvta")) break;
      if ((*origin)[1].kind != Kind::kRegister && (*origin)[1].kind != Kind::kVariable) break;
      operand = (*origin)[1];
    }
    const ptx::Instruction* origin = definitions.Origin(operand);
    return std::tuple(operand.kind == Kind::kVariable ? operand.variable : nullptr, origin,
                      origin == nullptr ? operand.index : 0, operand.value + offset);
  };
  return a.operands.size() > Destinations(a).size() && b.operands.size() > Destinations(b).size() &&
         address(a) == address(b);
}

std::vector<Spin> FindSpins(const Program& program) {
  InstructionSet polls;
  InstructionSet progress;
  for (const FlowGraph& graph : program.graphs) Classify(graph, polls, progress);
  if (polls.empty()) return {};
  const auto is_poll = [&](const ptx::Instruction& in) { return polls.contains(&in); };
  const ThroughCalls may_poll(program, is_poll);
  const std::vector<FunctionDependence> dependence =
      FindDependence(program, may_poll, [&](const FlowGraph&, const ptx::Instruction& in) {
        if (may_poll(in)) return Flow::kSource;
        return in.opcode() == "ld" && MayBeInBlock(in) ? Flow::kOperandsAndMemory : Flow::kOperands;
      });

  std::vector<Spin> spins;
  for (uint32_t g = 0; g < program.graphs.size(); ++g) {
    const FlowGraph& graph = program.graphs[g];
    const Cycles& cycles = graph.cycles;
    const BlockSet gets_on = CyclesPassing(
        graph, graph.Find([&](const ptx::Instruction& in) { return progress.contains(&in); }));
    BlockSet may_nest(graph.size());
    BlockSet waits(graph.size());
    for (uint32_t b = 0; b < graph.size(); ++b) {
      may_nest[b] = graph.HasSeveralLatches(b);
      if (!dependence[g].splits[b]) continue;
      for (uint32_t c = cycles.innermost[b]; c != kNone; c = cycles.outer[c]) {
        const auto leaves = [&](uint32_t to) { return !cycles.Holds(c, to); };
        if (may_nest[c] || llvm::any_of(graph.blocks[b].successors, leaves)) waits[c] = !gets_on[c];
      }
    }
    std::map<uint32_t, std::vector<const ptx::Instruction*>> polls_of;
    for (uint32_t b = 0; b < graph.size(); ++b) {
      for (const ptx::Instruction& in : graph.blocks[b].code) {
        if (!may_poll(in)) continue;
        for (uint32_t c = cycles.innermost[b]; c != kNone; c = cycles.outer[c]) {
          if (waits[c]) polls_of[c].push_back(&in);
        }
      }
    }
    for (auto& [cycle, found] : polls_of) spins.push_back({g, cycle, std::move(found)});
  }
  return spins;
}

std::vector<const ptx::Instruction*> BranchesBefore(const Program& program,
                                                    std::span<const Spin> spins) {
  std::map<uint32_t, BlockSet> headers;
  for (const Spin& spin : spins) {
    headers[spin.graph].resize(program.graphs[spin.graph].size());
    headers[spin.graph][spin.cycle] = true;
  }
  std::vector<const ptx::Instruction*> branches;
  for (auto& [g, set] : headers) {
    const FlowGraph& graph = program.graphs[g];
    const BlockSet stops = graph.Find(IsFullBarrier);
    set = graph.Leading(std::move(set), [&](uint32_t from, uint32_t) { return !stops[from]; });
    for (uint32_t b = 0; b < graph.size(); ++b) {
      if (set[b] && graph.blocks[b].branch != nullptr) branches.push_back(graph.blocks[b].branch);
    }
  }
  return branches;
}

}  // namespace ptxd::lower::schedule
