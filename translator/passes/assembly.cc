#include "translator/passes/assembly.h"

#include <llvm/IR/InlineAsm.h>

namespace ptxd::passes {

llvm::Value* Hide(llvm::IRBuilderBase& b, llvm::Value* value, Hiding hiding) {
  auto* type = llvm::FunctionType::get(value->getType(), {value->getType()}, false);
  auto* code = llvm::InlineAsm::get(type, "", hiding == Hiding::kInVector ? "=v,0" : "=s,0",
                                    hiding == Hiding::kInScalarOnce);
  llvm::CallInst* call = b.CreateCall(code, {value});
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

llvm::CallInst* EmitObstacle(llvm::IRBuilderBase& b, llvm::StringRef clobbers) {
  auto* type = llvm::FunctionType::get(b.getVoidTy(), false);
  llvm::CallInst* call = b.CreateCall(llvm::InlineAsm::get(type, "", clobbers, true));
  call->setDoesNotThrow();
  return call;
}

}  // namespace ptxd::passes
