#include "translator/lower/warp/geometry.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <array>

#include "translator/lower/warp/primitives.h"

namespace ptxd::lower {
namespace {

constexpr unsigned kBlockCountOffset = 0;
constexpr unsigned kGroupSizeOffset = 12;

bool IsSparse(const Emitter& e) { return e.unit().layout == WarpLayout::kSparse; }

// Read in a branch, it would seem to differ between the lanes that took different ways.
llvm::Value* ReadAtEntry(Emitter& e, llvm::Intrinsic::ID id) {
  return llvm::IRBuilder<>(e.GetInsertBlock()->getParent()->getEntryBlock().getTerminator())
      .CreateIntrinsic(id, {});
}

llvm::Value* WorkItemId(Emitter& e, unsigned axis) {
  static constexpr std::array kIds = {llvm::Intrinsic::amdgcn_workitem_id_x,
                                      llvm::Intrinsic::amdgcn_workitem_id_y,
                                      llvm::Intrinsic::amdgcn_workitem_id_z};
  return e.CreateIntrinsic(kIds[axis], {});
}

llvm::Value* WorkGroupSize(Emitter& e, unsigned axis) {
  if (const uint32_t required = e.function().required_block[axis]) {
    return e.getInt32(axis == 0 && IsSparse(e) ? 2 * required : required);
  }
  return e.CreateZExt(HiddenArgument(e, e.getInt16Ty(), kGroupSizeOffset + 2 * axis),
                      e.getInt32Ty());
}

llvm::Value* FlatWorkItemId(Emitter& e) {
  llvm::Value* flat = WorkItemId(e, 2);
  for (const unsigned axis : {1U, 0U}) {
    llvm::Value* scaled = e.CreateMul(flat, WorkGroupSize(e, axis));
    flat = e.CreateAdd(scaled, WorkItemId(e, axis));
  }
  // The mask tells LLVM the range, which makes the divisions of a sparse ThreadId short.
  return e.CreateAnd(flat, 1023);
}

}  // namespace

llvm::Value* HiddenArgument(Emitter& e, llvm::Type* type, unsigned offset) {
  llvm::Value* base = ReadAtEntry(e, llvm::Intrinsic::amdgcn_implicitarg_ptr);
  llvm::LoadInst* load =
      e.CreateLoad(type, e.CreateConstInBoundsGEP1_64(e.getInt8Ty(), base, offset));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(e.getContext(), {}));
  return load;
}

llvm::Value* BlockExtent(Emitter& e, unsigned axis) {
  llvm::Value* size = WorkGroupSize(e, axis);
  return axis == 0 && IsSparse(e) ? e.CreateLShr(size, 1) : size;
}

llvm::Value* ThreadsInBlock(Emitter& e) {
  llvm::Value* threads = BlockExtent(e, 0);
  for (const unsigned axis : {1U, 2U}) threads = e.CreateMul(threads, BlockExtent(e, axis));
  return threads;
}

llvm::Value* FlatThreadId(Emitter& e) {
  llvm::Value* flat = FlatWorkItemId(e);
  if (!IsSparse(e)) return flat;
  llvm::Value* warp_start = e.CreateShl(e.CreateLShr(flat, 6), 5);
  return e.CreateOr(warp_start, e.CreateAnd(flat, 31));
}

llvm::Value* WarpId(Emitter& e) {
  return SameInWarp(e, e.CreateLShr(FlatWorkItemId(e), IsSparse(e) ? 6 : 5));
}

llvm::Value* HoldsThread(Emitter& e) {
  llvm::Value* thread = FlatThreadId(e);
  llvm::Value* exists = e.CreateICmpULT(thread, ThreadsInBlock(e));
  if (e.unit().allows_twins) return exists;
  return e.CreateAnd(e.CreateIsNull(e.CreateAnd(FlatWorkItemId(e), 32)), exists);
}

llvm::Value* ThreadId(Emitter& e, unsigned axis) {
  if (!IsSparse(e)) return WorkItemId(e, axis);
  llvm::Value* rest = FlatThreadId(e);
  for (unsigned lower = 0; lower < axis; ++lower) rest = e.CreateUDiv(rest, BlockExtent(e, lower));
  return axis == 2 ? rest : e.CreateURem(rest, BlockExtent(e, axis));
}

llvm::Value* BlockId(Emitter& e, unsigned axis) {
  static constexpr std::array kIds = {llvm::Intrinsic::amdgcn_workgroup_id_x,
                                      llvm::Intrinsic::amdgcn_workgroup_id_y,
                                      llvm::Intrinsic::amdgcn_workgroup_id_z};
  return ReadAtEntry(e, kIds[axis]);
}

llvm::Value* GridExtent(Emitter& e, unsigned axis) {
  return HiddenArgument(e, e.getInt32Ty(), kBlockCountOffset + 4 * axis);
}

}  // namespace ptxd::lower
