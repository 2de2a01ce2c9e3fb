#include "translator/passes/inline_sites.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>

#include <algorithm>
#include <vector>

#include "translator/passes/calls.h"
#include "translator/passes/markers.h"
#include "translator/passes/waits.h"

namespace ptxd::passes {

void InlineSites(llvm::Module& module) {
  const auto is_called = [](const llvm::Function& function) {
    return !function.isDeclaration() && !function.hasKernelCallingConv() && !IsSite(function);
  };
  if (llvm::none_of(module, is_called)) return;
  const Calls calls(module);
  const Blocks waits = FindWaits(calls);
  const Calls::Bits reaches = calls.Gather([&](llvm::Function& function) {
    return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
      return IsSite(instruction) || waits.contains(instruction.getParent());
    });
  });
  const auto is_inlined = [&](const llvm::Function* function) {
    return reaches.lookup(function) != 0 && is_called(*function) && !calls.IsRecursive(*function);
  };

  const uint64_t limit = std::max<uint64_t>(1 << 18, uint64_t{8} * module.getInstructionCount());
  llvm::DenseMap<const llvm::Function*, uint64_t> sizes;
  std::vector<llvm::CallBase*> indirect;
  for (llvm::Function* function : calls.order()) {
    uint64_t size = 0;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      ++size;
      for (const llvm::Function* callee : calls.CalleesOf(instruction)) {
        if (is_inlined(callee)) size += sizes.lookup(callee);
      }
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && call->isIndirectCall()) indirect.push_back(call);
    }
    if (size > limit) return;
    sizes[function] = size;
  }

  for (llvm::CallBase* call : indirect) {
    for (llvm::Function* callee : calls.CalleesOf(*call)) {
      if (reaches.lookup(callee) != 0) llvm::promoteCallWithIfThenElse(*call, callee);
    }
    Calls::MarkSimple(*call);
  }
  for (llvm::Function* function : calls.order()) {
    if (is_inlined(function)) function->addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

}  // namespace ptxd::passes
