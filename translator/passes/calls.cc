#include "translator/passes/calls.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include <optional>

namespace ptxd::passes {
namespace {

constexpr llvm::StringLiteral kSimple = "ptxd-simple";

// The functions that a pointer is chosen from, if a short search finds them all.
std::optional<Calls::Callees> Choices(const llvm::CallBase& call) {
  constexpr size_t kMostSteps = 64;
  Calls::Callees functions;
  llvm::SmallSetVector<llvm::Value*, 8> seen;
  seen.insert(call.getCalledOperand());
  for (size_t i = 0; i < seen.size(); ++i) {
    llvm::Value* value = seen[i];
    const unsigned opcode = llvm::Operator::getOpcode(value);
    if (i == kMostSteps) return std::nullopt;
    if (auto* function = llvm::dyn_cast<llvm::Function>(value)) {
      if (function->getFunctionType() == call.getFunctionType()) functions.push_back(function);
    } else if (opcode == llvm::Instruction::IntToPtr || opcode == llvm::Instruction::PtrToInt ||
               opcode == llvm::Instruction::PHI || opcode == llvm::Instruction::Select) {
      seen.insert_range(llvm::drop_begin(llvm::cast<llvm::User>(value)->operand_values(),
                                         opcode == llvm::Instruction::Select ? 1 : 0));
    } else if (!llvm::isa<llvm::UndefValue>(value)) {
      return std::nullopt;
    }
  }
  return functions;
}

}  // namespace

Calls::Calls(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.hasAddressTaken()) {
      address_taken_[function.getFunctionType()].push_back(&function);
    }
  }
  llvm::CallGraph graph(module);
  for (llvm::Function& function : module) {
    llvm::SmallSetVector<llvm::Function*, 8> callees;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      callees.insert_range(CalleesOf(instruction));
    }
    for (llvm::Function* callee : callees) {
      callers_[callee].push_back(&function);
      if (callee->hasAddressTaken()) graph[&function]->addCalledFunction(nullptr, graph[callee]);
    }
  }
  for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
    for (const llvm::CallGraphNode* node : *group) {
      llvm::Function* function = node->getFunction();
      if (function == nullptr || function->isDeclaration()) continue;
      order_.push_back(function);
      if (group.hasCycle()) recursive_.insert(function);
    }
  }
}

Calls::Callees Calls::CalleesOf(const llvm::Instruction& instruction) const {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr || call->isInlineAsm()) return {};
  llvm::Function* callee = call->getCalledFunction();
  if (callee == nullptr)
    return Choices(*call).value_or(address_taken_.lookup(call->getFunctionType()));
  return callee->isDeclaration() ? Callees() : Callees{callee};
}

void Calls::MarkSimple(llvm::CallBase& call) {
  call.addFnAttr(llvm::Attribute::get(call.getContext(), kSimple));
}

bool Calls::IsSimple(const llvm::CallBase& call) { return call.hasFnAttr(kSimple); }

Calls::Bits Calls::Gather(llvm::function_ref<uint64_t(llvm::Function&)> own) const {
  Bits bits;
  for (llvm::Function* function : order_) bits[function] = own(*function);
  for (std::vector<llvm::Function*> pending(order_.rbegin(), order_.rend()); !pending.empty();) {
    const llvm::Function* callee = pending.back();
    pending.pop_back();
    const uint64_t added = bits.lookup(callee);
    for (llvm::Function* caller : callers_.lookup(callee)) {
      if ((added & ~bits[caller]) != 0) pending.push_back(caller);
      bits[caller] |= added;
    }
  }
  return bits;
}

uint64_t Calls::Lookup(const Bits& bits, const llvm::Instruction& call) const {
  uint64_t all = 0;
  for (const llvm::Function* callee : CalleesOf(call)) all |= bits.lookup(callee);
  return all;
}

}  // namespace ptxd::passes
