// The functions of a unit, with the calls between them.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/LLVMContext.h>

#include <deque>
#include <string_view>

#include "translator/lower/schedule/definitions.h"
#include "translator/lower/schedule/flow_graph.h"
#include "translator/ptx/module.h"

namespace ptxd::lower::schedule {

using InstructionTest = llvm::function_ref<bool(const ptx::Instruction&)>;

struct Program {
  Program(const ptx::Unit& unit, UnitDefinitions& definitions);

  // For the graphs' skeletons.
  mutable llvm::LLVMContext context;
  std::deque<FlowGraph> graphs;
  // Whether blocks have one dimension: they must, or no code could tell their rows apart.
  bool is_linear = true;
};

// A test that also holds for the calls that may lead to an instruction that passes it.
class ThroughCalls {
 public:
  // Keeps `test`, which must outlive it.
  ThroughCalls(const Program& program, InstructionTest test);
  bool operator()(const ptx::Instruction& in) const;

 private:
  InstructionTest test_;
  // Null stands for the target of an indirect call, which may be any device function.
  llvm::DenseSet<const ptx::Function*> callees_;
};

// Null if the call is indirect.
const ptx::Function* Callee(const ptx::Instruction& call);

// The name of the special register that the operand reads, or nothing.
std::string_view SpecialName(const ptx::Operand& operand);

}  // namespace ptxd::lower::schedule
