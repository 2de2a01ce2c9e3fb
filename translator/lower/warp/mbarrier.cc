// A launch has no clusters, so `.cluster` and `.shared::cluster` mean the block's own.
#include "translator/lower/warp/mbarrier.h"

#include "translator/lower/address.h"

namespace ptxd::lower {
namespace {

llvm::Value* Object(Emitter& e, const ptx::Operand& address) {
  e.Ignore({"cta", "cluster"});
  return e.CreateAddrSpaceCast(Pointer(e, address, ConsumeSpace(e)), e.getPtrTy(kLdsSpace));
}

void Fence(Emitter& e, llvm::AtomicOrdering order) {
  e.CreateFence(order, e.getContext().getOrInsertSyncScopeID("workgroup"));
}

llvm::Value* Update(Emitter& e, llvm::Value* object, llvm::Value* arrivals, llvm::Value* drops,
                    llvm::Value* bytes) {
  return e.CallRuntime("__ptxd_mbarrier_update", e.getInt64Ty(), {object, arrivals, drops, bytes});
}

}  // namespace

void CompleteTransaction(Emitter& e, const ptx::Operand& address, llvm::Value* bytes) {
  Fence(e, llvm::AtomicOrdering::Release);
  llvm::Value* zero = e.getInt32(0);
  Update(e, Pointer(e, address, ptx::Space::kShared), zero, zero, e.CreateNeg(bytes));
}

void LowerMbarrierInit(Emitter& e, const ptx::Instruction& in) {
  e.CallRuntime("__ptxd_mbarrier_init", e.getVoidTy(), {Object(e, in[0]), e.Read(in[1])});
}

// The object is an ordinary word of memory.
void LowerMbarrierInval(Emitter& e, const ptx::Instruction& /*in*/) { ConsumeSpace(e); }

void LowerMbarrierTransaction(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"relaxed"});
  llvm::Value* bytes = e.Read(in[1]);
  if (in.opcode() == "mbarrier.complete_tx") bytes = e.CreateNeg(bytes);
  Update(e, Object(e, in[0]), e.getInt32(0), e.getInt32(0), bytes);
}

void LowerMbarrierArrive(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"noComplete", "release"});
  llvm::Value* zero = e.getInt32(0);
  const bool expects_bytes = e.Has("expect_tx");
  llvm::Value* count = in[2].is_present() && !expects_bytes ? e.Read(in[2]) : e.getInt32(1);
  llvm::Value* bytes = expects_bytes ? e.Read(in[2]) : zero;
  llvm::Value* drops = in.opcode() == "mbarrier.arrive_drop" ? count : zero;
  if (!e.Has("relaxed")) Fence(e, llvm::AtomicOrdering::Release);
  e.Write(in[0], Update(e, Object(e, in[1]), count, drops, bytes));
}

// The copies are already complete. Without `.noinc` the arrival cancels its own increment.
void LowerMbarrierArriveAfterCopies(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* object = Object(e, in[0]);
  Fence(e, llvm::AtomicOrdering::Release);
  if (e.Has("noinc")) Update(e, object, e.getInt32(1), e.getInt32(0), e.getInt32(0));
}

// try_wait may return at once, as test_wait does.
void LowerMbarrierTest(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"acquire"});
  llvm::Value* parity = e.Read(in[2]);
  if (!e.Has("parity")) parity = e.CallRuntime("__ptxd_mbarrier_parity", e.getInt32Ty(), {parity});
  llvm::Value* passed =
      e.CallRuntime("__ptxd_mbarrier_has_passed", e.getInt32Ty(), {Object(e, in[1]), parity});
  if (!e.Has("relaxed")) Fence(e, llvm::AtomicOrdering::Acquire);
  e.Write(in[0], e.CreateIsNotNull(passed));
}

void LowerMbarrierPendingCount(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CallRuntime("__ptxd_mbarrier_pending", e.getInt32Ty(), {e.Read(in[1])}));
}

}  // namespace ptxd::lower
