#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "translator/lower/control/convention.h"
#include "translator/lower/emitter.h"
#include "translator/lower/object_module.h"
#include "translator/lower/special_registers.h"
#include "translator/lower/warp/barrier.h"

namespace ptxd::lower {
namespace {

std::span<const ptx::Operand> ListOf(const ptx::Operand& operand) {
  return operand.is_present() ? operand.elements() : std::span<const ptx::Operand>();
}

// The function in translator/runtime, and the words of each parameter and of the result.
struct BuiltinSignature {
  std::string_view name;
  std::vector<unsigned> parameters;
  unsigned result;
};

BuiltinSignature SignatureOf(ptx::Builtin builtin, size_t words) {
  switch (builtin) {
    case ptx::Builtin::kVprintf:
      return {"__ptxd_vprintf", {2, 2}, 1};
    case ptx::Builtin::kAssertFail:
      return {"__ptxd_assertfail", {2, 2, 1, 2, 2}, 0};
    case ptx::Builtin::kMalloc:
      if (words == 4) return {"__ptxd_aligned_malloc", {2, 2}, 2};
      return {"__ptxd_malloc", {2}, 2};
    case ptx::Builtin::kFree:
    case ptx::Builtin::kNone:
      return {"__ptxd_free", {2}, 0};
  }
}

// The checker has matched the call to the builtin's signature.
void CallBuiltin(Emitter& e, ptx::Builtin builtin, std::span<const ptx::Operand> results,
                 llvm::ArrayRef<llvm::Value*> words) {
  const BuiltinSignature signature = SignatureOf(builtin, words.size());
  Values arguments;
  for (const unsigned count : signature.parameters) {
    if (words.size() < count) {
      e.Refuse("the call does not fit the function's parameters");
      return;
    }
    llvm::Value* value = words[0];
    if (count == 2) {
      value = e.CreateOr(e.CreateZExt(value, e.getInt64Ty()),
                         e.CreateShl(e.CreateZExt(words[1], e.getInt64Ty()), 32));
    }
    arguments.push_back(value);
    words = words.drop_front(count);
  }
  if (builtin == ptx::Builtin::kAssertFail) {
    for (const auto* name : {"ctaid.x", "ctaid.y", "ctaid.z", "tid.x", "tid.y", "tid.z"}) {
      arguments.push_back(ReadSpecialRegister(e, {.name = name, .type = ptx::Type::kU32}));
    }
    arguments.append({LoadersVariable(e.unit().module, kAssertFlagSymbol),
                      LoadersVariable(e.unit().module, kAssertTextSymbol),
                      e.getInt32(kAssertTextBytes)});
    EmitBarrierWaveExit(e);
  }
  llvm::Type* type = signature.result == 0 ? e.getVoidTy() : e.getIntNTy(32 * signature.result);
  llvm::Value* result = e.CallRuntime(signature.name, type, arguments);
  Values result_words;
  for (unsigned i = 0; i < signature.result; ++i) {
    result_words.push_back(e.CreateTrunc(e.CreateLShr(result, 32 * i), e.getInt32Ty()));
  }
  WriteWords(e, results, result_words);
}

}  // namespace

void LowerCall(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"uni"});
  const auto results = ListOf(in[0]);
  const auto arguments = ListOf(in[2]);
  Values words = ReadWords(e, arguments);
  llvm::FunctionType* type = DeviceFunctionType(e.unit(), arguments, results);

  llvm::Value* callee = nullptr;
  if (in[1].kind != ptx::Operand::Kind::kFunction) {
    callee = e.CreateIntToPtr(e.ReadBits(in[1]), e.getPtrTy());
  } else if (in[1].function->builtin != ptx::Builtin::kNone) {
    CallBuiltin(e, in[1].function->builtin, results, words);
    return;
  } else {
    llvm::Function* function = e.unit().functions.at(in[1].function);
    if (function->getFunctionType() != type) {
      e.Refuse("the call does not fit the function's parameters");
      return;
    }
    callee = function;
  }

  if (const auto& shared = e.unit().unit.thread_variables; !shared.empty()) {
    words.push_back(e.AddressOf(*shared.front()));
  }
  llvm::CallInst* call = e.CreateCall(type, callee, words);
  call->setConvergent();
  if (call->getType()->isVoidTy()) return;
  Values returned;
  for (unsigned i = 0; i < call->getType()->getArrayNumElements(); ++i) {
    returned.push_back(e.CreateExtractValue(call, i));
  }
  if (e.unit().functions_exit) {
    e.If(e.CreateIsNotNull(returned.pop_back_val()), [&] { e.Jump(e.exit_block()); });
  }
  WriteWords(e, results, returned);
}

}  // namespace ptxd::lower
