#include "translator/passes/stack_guard.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <string>
#include <vector>

#include "translator/passes/calls.h"

namespace ptxd::passes {
namespace {

constexpr unsigned kPrivateSegmentSizeOffset = 24;

llvm::Value* ReadScalar(llvm::IRBuilderBase& b, const std::string& operand) {
  auto* type = llvm::FunctionType::get(b.getInt32Ty(), false);
  return b.CreateCall(llvm::InlineAsm::get(type, "s_mov_b32 $0, " + operand, "=s", true));
}

// Frames are laid out last of all, so the assembler supplies the number. It covers the callees'
// own calls too, but for those that have a check.
llvm::Value* LargestFrame(llvm::IRBuilderBase& b, const Calls::Callees& callees) {
  std::string text = "max(0";
  for (const llvm::Function* callee : callees) {
    text += (llvm::Twine(callee->hasLocalLinkage() ? ", .L" : ", ") + callee->getName() +
             ".private_seg_size")
                .str();
  }
  return ReadScalar(b, text + ")");
}

void Guard(llvm::CallInst& call, const Calls::Callees& callees, const Target& target) {
  llvm::IRBuilder<> b(&call);
  llvm::Value* packet = b.CreateIntrinsic(llvm::Intrinsic::amdgcn_dispatch_ptr, {});
  llvm::Value* limit =
      b.CreateLoad(b.getInt32Ty(), b.CreatePtrAdd(packet, b.getInt64(kPrivateSegmentSizeOffset)));
  // llvm.stacksave would divide by the wave's size on every target. The barrier keeps the read
  // behind the prologue.
  b.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {}, {b.getInt32(0)});
  llvm::Value* used = ReadScalar(b, "s32");
  if (!target.has_flat_scratch) used = b.CreateUDiv(used, b.getInt32(target.wave_size));
  llvm::Value* overruns = b.CreateICmpUGT(b.CreateAdd(used, LargestFrame(b, callees)), limit);
  b.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(overruns, call.getIterator(), false));
  b.CreateIntrinsic(llvm::Intrinsic::trap, {});
}

}  // namespace

void GuardStack(llvm::Module& module, const Target& target) {
  const Calls calls(module);
  std::vector<llvm::CallInst*> unbounded;
  for (llvm::Function* function : calls.order()) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr) continue;
      const llvm::Function* callee = call->getCalledFunction();
      if (call->isIndirectCall() || (callee != nullptr && calls.IsRecursive(*callee)))
        unbounded.push_back(call);
    }
  }
  for (llvm::CallInst* call : unbounded) Guard(*call, calls.CalleesOf(*call), target);
}

}  // namespace ptxd::passes
