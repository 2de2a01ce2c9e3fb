#include "translator/lower/schedule/divergence.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <numeric>
#include <string_view>

#include "translator/lower/schedule/effects.h"

namespace ptxd::lower::schedule {
namespace {

constexpr uint32_t kThreads = 1024;
constexpr int kMaxSteps = 4;

// A value in each thread of the largest linear block.
using ByThread = std::vector<uint32_t>;

// Both numbers are below 2^31, so the type's sign plays no part.
std::optional<uint32_t> Apply(std::string_view operation, uint32_t a, uint32_t b) {
  if (operation == "and") return a & b;
  if (operation == "shr" && b < 32) return a >> b;
  if (operation == "div" && b != 0) return a / b;
  if (operation == "rem" && b != 0) return a % b;
  if (operation == "eq") return a == b;
  if (operation == "ne") return a != b;
  if (operation == "lt" || operation == "lo") return a < b;
  if (operation == "le" || operation == "ls") return a <= b;
  if (operation == "gt" || operation == "hi") return a > b;
  if (operation == "ge" || operation == "hs") return a >= b;
  return std::nullopt;
}

// Follows a chain of operations with a constant back to %tid.x.
std::optional<ByThread> Evaluate(const Definitions& definitions, const ptx::Instruction* in,
                                 int steps = kMaxSteps) {
  if (in == nullptr || steps == 0 || in->operands.size() < 2) return std::nullopt;
  if (in->opcode() == "mov" && SpecialName((*in)[1]) == "tid.x") {
    ByThread ids(kThreads);
    std::iota(ids.begin(), ids.end(), 0);
    return ids;
  }
  const bool compares = in->opcode() == "setp" && in->spelling->modifiers.size() == 1;
  const size_t first = compares ? 2 : 1;
  if (in->operands.size() < first + 2 || ptx::IsFloat((*in)[first].type)) return std::nullopt;
  const std::string_view operation = compares ? in->spelling->modifiers[0] : in->opcode();
  const std::optional<uint32_t> constant = definitions.Constant((*in)[first + 1]);
  if (!constant || !Apply(operation, 0, *constant)) return std::nullopt;
  if (*constant > INT32_MAX && operation != "and") return std::nullopt;
  std::optional<ByThread> values =
      Evaluate(definitions, definitions.Origin((*in)[first]), steps - 1);
  if (!values) return std::nullopt;
  for (uint32_t& value : *values) value = Apply(operation, value, *constant).value_or(0);
  return values;
}

// An address in local memory stands for the thread's own data.
bool NamesThread(const ptx::Operand& operand) {
  if (operand.kind == ptx::Operand::Kind::kVariable) {
    return operand.variable->space == ptx::Space::kLocal;
  }
  const std::string_view name = SpecialName(operand);
  return name.starts_with("tid.") || name.starts_with("lane") || name == "warpid";
}

// The lanes of a wave load together, so even a volatile load gives them all one value.
Flow FlowInWave(const FlowGraph& /*graph*/, const ptx::Instruction& in) {
  const std::string_view opcode = in.opcode();
  if (IsBarrier(in)) return BarrierCount(in).is_present() ? Flow::kSource : Flow::kNothing;
  const bool keeps_uniform =
      (opcode == "shfl" && !in[1].is_present()) || (opcode == "vote" && !in.Mentions("ballot"));
  const bool is_source =
      (CrossesLanes(in) && !keeps_uniform) || opcode == "atom" || opcode == "alloca" ||
      opcode.starts_with("mbarrier.arrive") ||
      (opcode == "call" && Callee(in) != nullptr && Callee(in)->builtin != ptx::Builtin::kNone) ||
      llvm::any_of(in.operands, [](const ptx::Operand& operand) {
        return llvm::any_of(operand.elements(), NamesThread);
      });
  return is_source ? Flow::kSource : Flow::kOperands;
}

bool IsSameInWarp(const Program& program, const Definitions& definitions,
                  const ptx::Instruction& in) {
  const std::string_view opcode = in.opcode();
  if (IsBarrier(in) || (opcode == "mov" && SpecialName(in[1]) == "warpid")) return true;
  if (const ptx::Operand* mask = MemberMask(in); mask && definitions.Constant(*mask) == ~0U) {
    return opcode == "vote" || opcode == "redux" ||
           (in.Mentions("idx") && definitions.Constant(in[3]) && definitions.Constant(in[4]) == 31);
  }
  const auto values = program.is_linear ? Evaluate(definitions, &in) : std::nullopt;
  if (!values) return false;
  for (uint32_t thread = 0; thread < kThreads; ++thread) {
    if ((*values)[thread] != (*values)[thread & ~31]) return false;
  }
  return true;
}

}  // namespace

std::vector<FunctionDependence> DivergenceInWave(const Program& program, InstructionTest matters) {
  return FindDependence(program, matters, FlowInWave);
}

std::vector<FunctionDependence> DivergenceInWarp(const Program& program, InstructionTest matters) {
  return FindDependence(program, matters, [&](const FlowGraph& graph, const ptx::Instruction& in) {
    return IsSameInWarp(program, graph.definitions, in) ? Flow::kNothing : FlowInWave(graph, in);
  });
}

std::vector<FunctionDependence> DivergenceByNumber(const Program& program,
                                                   InstructionTest matters) {
  // The instructions that compute from nothing else, and whether the thread's number plays a part.
  llvm::DenseMap<const ptx::Instruction*, bool> fixed;
  for (const FlowGraph& graph : program.graphs) {
    for (const Block& block : graph.blocks) {
      for (const ptx::Instruction& in : block.code) {
        bool varies = false;
        const auto is_fixed = [&](const ptx::Operand& source) {
          const auto origin = fixed.find(graph.definitions.Origin(source));
          const std::string_view name = SpecialName(source);
          const bool is_number = !name.empty() && NamesThread(source);
          varies |= is_number || (origin != fixed.end() && origin->second);
          return is_number || origin != fixed.end() || name.starts_with("ntid.") ||
                 source.kind == ptx::Operand::Kind::kImmediate || !source.is_present();
        };
        if (in.opcode() != "ld" && in.opcode() != "atom" && !IsBarrier(in) &&
            llvm::all_of(in.operands.subspan(Destinations(in).size()), is_fixed)) {
          fixed[&in] = varies;
        }
      }
    }
  }
  return FindDependence(program, matters, [&](const FlowGraph&, const ptx::Instruction& in) {
    const bool gives_predicate = !in.operands.empty() && in[0].type == ptx::Type::kPred;
    if (!gives_predicate || IsBarrier(in)) return Flow::kNothing;
    if (fixed.lookup(&in)) return Flow::kSource;
    return in.opcode() == "setp" ? Flow::kNothing : Flow::kOperands;
  });
}

std::optional<std::bitset<32>> WarpsEntering(const Program& program, const FlowGraph& graph,
                                             uint32_t arm) {
  if (!graph.StartsArm(arm)) return std::nullopt;
  const Block& from = graph.blocks[graph.dominators.parent[arm]];
  if (!program.is_linear || !from.branch->guard || from.successors.size() != 2) return std::nullopt;
  const ptx::Operand guard{.kind = ptx::Operand::Kind::kRegister, .index = *from.branch->guard};
  const std::optional<ByThread> holds =
      Evaluate(graph.definitions, graph.definitions.Origin(guard));
  if (!holds) return std::nullopt;
  const bool wanted = (from.successors[0] == arm) != from.branch->guard_negated;
  std::bitset<32> warps;
  for (uint32_t thread = 0; thread < kThreads; ++thread) {
    if (((*holds)[thread] != 0) == wanted) warps.set(thread / 32);
  }
  return warps;
}

}  // namespace ptxd::lower::schedule
