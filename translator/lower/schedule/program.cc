#include "translator/lower/schedule/program.h"

#include <llvm/ADT/DenseMap.h>

#include <vector>

#include "translator/ptx/table.h"

namespace ptxd::lower::schedule {
namespace {

bool ReadsRow(const ptx::Function& function) {
  for (const ptx::Instruction& in : function.body) {
    for (const ptx::Operand& operand : in.operands) {
      for (const ptx::Operand& element : operand.elements()) {
        const std::string_view name = SpecialName(element);
        if (name == "tid.y" || name == "tid.z" || name == "warpid") return true;
      }
    }
  }
  return false;
}

}  // namespace

const ptx::Function* Callee(const ptx::Instruction& call) {
  return call[1].kind == ptx::Operand::Kind::kFunction ? call[1].function : nullptr;
}

std::string_view SpecialName(const ptx::Operand& operand) {
  if (operand.kind != ptx::Operand::Kind::kSpecialRegister) return {};
  return ptx::SpecialRegisters()[operand.index].name;
}

Program::Program(const ptx::Unit& unit, UnitDefinitions& definitions) {
  bool must_be_linear = true;
  for (const auto* functions : {&unit.kernels, &unit.functions}) {
    for (const ptx::Function* function : *functions) {
      if (!function->diagnostics.empty()) continue;
      graphs.emplace_back(context, *function, definitions.of(*function));
      is_linear &= !ReadsRow(*function);
      const auto [x, y, z] = function->required_block;
      must_be_linear &= !function->is_kernel || (y == 1 && z == 1);
    }
  }
  is_linear |= must_be_linear;
}

ThroughCalls::ThroughCalls(const Program& program, InstructionTest test) : test_(test) {
  llvm::DenseMap<const ptx::Function*, std::vector<const ptx::Function*>> callers;
  std::vector<const ptx::Function*> pending;
  for (const FlowGraph& graph : program.graphs) {
    if (graph.function.is_kernel) continue;
    callers[&graph.function].push_back(nullptr);
    for (const ptx::Instruction& in : graph.function.body) {
      if (in.opcode() == "call") callers[Callee(in)].push_back(&graph.function);
      if (test(in)) pending.push_back(&graph.function);
    }
  }
  while (!pending.empty()) {
    const ptx::Function* function = pending.back();
    pending.pop_back();
    if (!callees_.insert(function).second) continue;
    for (const ptx::Function* caller : callers[function]) pending.push_back(caller);
  }
}

bool ThroughCalls::operator()(const ptx::Instruction& in) const {
  return in.opcode() == "call" ? callees_.contains(Callee(in)) : test_(in);
}

}  // namespace ptxd::lower::schedule
