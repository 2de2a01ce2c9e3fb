#include "translator/passes/single_calls.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "translator/passes/calls.h"

namespace ptxd::passes {

void InlineSingleCalls(llvm::Module& module) {
  const Calls calls(module);
  for (llvm::Function* function : llvm::reverse(calls.order())) {
    if (!function->hasLocalLinkage() || !function->hasOneUse() || function->hasAddressTaken() ||
        function->hasFnAttribute(llvm::Attribute::NoInline) || calls.IsRecursive(*function)) {
      continue;
    }
    auto& call = *llvm::cast<llvm::CallBase>(function->user_back());
    llvm::InlineFunctionInfo info;
    // Each level of a recursion would hold the callee's frame.
    if (!calls.IsRecursive(*call.getFunction()) && llvm::InlineFunction(call, info).isSuccess())
      function->eraseFromParent();
  }
}

}  // namespace ptxd::passes
