#include "translator/passes/twins.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>
#include <vector>

#include "translator/passes/markers.h"

namespace ptxd::passes {
namespace {

namespace intrinsic = llvm::Intrinsic;

void AddTwinsTo(llvm::Function& kernel) {
  std::map<intrinsic::ID, std::vector<llvm::Instruction*>> reads;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    const intrinsic::ID id = call != nullptr ? call->getIntrinsicID() : intrinsic::not_intrinsic;
    if (id == intrinsic::amdgcn_workitem_id_x || id == intrinsic::amdgcn_workitem_id_y ||
        id == intrinsic::amdgcn_workitem_id_z) {
      reads[id].push_back(&instruction);
    }
  }
  llvm::IRBuilder<> b(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  llvm::Value* is_own = b.CreateIntrinsic(intrinsic::amdgcn_init_whole_wave, {});
  llvm::Value* own = b.CreateIntrinsic(intrinsic::amdgcn_ballot, {b.getInt64Ty()}, {is_own});
  llvm::Value* all = b.getInt32(~0U);
  llvm::Value* lane = b.CreateIntrinsic(intrinsic::amdgcn_mbcnt_lo, {}, {all, b.getInt32(0)});
  lane = b.CreateIntrinsic(intrinsic::amdgcn_mbcnt_hi, {}, {all, lane});
  llvm::Value* source = b.CreateShl(b.CreateSelect(is_own, lane, b.CreateAnd(lane, 31)), 2);
  std::vector<std::pair<llvm::Instruction*, llvm::Value*>> copies;
  for (const auto& [id, calls] : reads) {
    llvm::Value* copy =
        b.CreateIntrinsic(intrinsic::amdgcn_ds_bpermute, {}, {source, b.CreateIntrinsic(id, {})});
    copy = b.CreateAnd(copy, 1023);
    for (llvm::Instruction* call : calls) copies.emplace_back(call, copy);
  }
  // A warp that lacks threads can take part in no product, and gets no more.
  llvm::Value* stays = b.CreateOr(is_own, b.CreateICmpEQ(own, b.getInt64(UINT32_MAX)));
  llvm::Instruction* end =
      llvm::SplitBlockAndInsertIfThen(b.CreateNot(stays), b.GetInsertPoint(), true);
  llvm::ReplaceInstWithInst(end, llvm::ReturnInst::Create(kernel.getContext()));
  for (const auto& [call, copy] : copies) {
    call->replaceAllUsesWith(copy);
    call->eraseFromParent();
  }
}

}  // namespace

void AddTwins(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.hasFnAttribute(kNeedsWholeWaves)) AddTwinsTo(function);
  }
}

}  // namespace ptxd::passes
