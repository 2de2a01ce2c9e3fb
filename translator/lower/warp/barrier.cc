#include "translator/lower/warp/barrier.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <string_view>

#include "translator/lower/warp/geometry.h"
#include "translator/lower/warp/meeting.h"
#include "translator/lower/warp/primitives.h"

namespace ptxd::lower {
namespace {

llvm::SyncScope::ID BlockScope(Emitter& e) {
  return e.getContext().getOrInsertSyncScopeID("workgroup");
}

// The hardware counts waves, and leaves out those that have ended.
void HardwareBarrier(Emitter& e) {
  e.CreateFence(llvm::AtomicOrdering::Release, BlockScope(e));
  e.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_barrier, {}, {});
  e.CreateFence(llvm::AtomicOrdering::Acquire, BlockScope(e));
}

// The sum is how much a counter grows between two barriers, so the counter needs no first value.
llvm::Value* HardwareSum(Emitter& e, llvm::Value* warp_votes) {
  constexpr std::string_view kName = "__ptxd_barrier_votes";
  llvm::Type* i32 = e.getInt32Ty();
  llvm::GlobalVariable* counter = e.unit().module.getNamedGlobal(kName);
  if (counter == nullptr) {
    counter = new llvm::GlobalVariable(
        e.unit().module, i32, false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(i32),
        kName, nullptr, llvm::GlobalValue::NotThreadLocal, kLdsSpace);
  }
  llvm::Value* before = e.CreateLoad(i32, counter, /*isVolatile=*/true);
  HardwareBarrier(e);
  e.If(IsFirstActiveLane(e), [&] {
    e.CreateAtomicRMW(llvm::AtomicRMWInst::Add, counter, warp_votes, llvm::Align(4),
                      llvm::AtomicOrdering::Monotonic, BlockScope(e));
  });
  HardwareBarrier(e);
  return e.CreateSub(e.CreateLoad(i32, counter, /*isVolatile=*/true), before);
}

bool IsCounted(const Emitter& e, llvm::Value* id) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(id);
  const unsigned candidates = constant != nullptr ? 1U << (constant->getZExtValue() & 15) : ~0U;
  return (e.unit().warp_plan->counted_barriers & candidates) != 0;
}

// One lane acts for its warp, and the others wait for it where the paths join.
void ForWarp(Emitter& e, llvm::function_ref<void()> body) {
  e.If(IsFirstActiveLane(e), body);
  e.CreateIntrinsic(llvm::Intrinsic::amdgcn_wave_barrier, {}, {});
}

// `threads` and `warp_votes` may be null.
void Arrive(Emitter& e, llvm::Value* id, llvm::Value* threads, llvm::Value* warp_votes) {
  e.CreateFence(llvm::AtomicOrdering::Release, BlockScope(e));
  ForWarp(e, [&] {
    e.CallRuntime("__ptxd_barrier_arrive", e.getVoidTy(),
                  {id, WarpId(e), threads != nullptr ? threads : e.getInt32(0),
                   warp_votes != nullptr ? warp_votes : e.getInt32(-1)});
  });
}

void Wait(Emitter& e, llvm::Value* id) {
  ForWarp(e, [&] { e.CallRuntime("__ptxd_barrier_wait", e.getVoidTy(), {id, WarpId(e)}); });
  e.CreateFence(llvm::AtomicOrdering::Acquire, BlockScope(e));
}

llvm::Value* CountedSum(Emitter& e, llvm::Value* id, llvm::Value* threads,
                        llvm::Value* warp_votes) {
  Arrive(e, id, threads, warp_votes);
  Wait(e, id);
  return e.CallRuntime("__ptxd_barrier_sum", e.getInt32Ty(), {WarpId(e)});
}

}  // namespace

void EmitBarrierSetUp(Emitter& e) {
  if (e.unit().warp_plan->counted_barriers == 0) return;
  e.If(e.CreateIsNull(FlatThreadId(e)),
       [&] { e.CallRuntime("__ptxd_barrier_set_up", e.getVoidTy(), {ThreadsInBlock(e)}); });
  HardwareBarrier(e);
}

void EmitBarrierExit(Emitter& e) {
  if (e.unit().warp_plan->counted_barriers == 0) return;
  e.CreateFence(llvm::AtomicOrdering::Release, BlockScope(e));
  ForWarp(e, [&] { e.CallRuntime("__ptxd_barrier_exit", e.getVoidTy(), {WarpId(e)}); });
}

void EmitBarrierWaveExit(Emitter& e) {
  if (e.unit().warp_plan->counted_barriers == 0) return;
  e.CallRuntime("__ptxd_barrier_exit", e.getVoidTy(), {WarpId(e)});
  if (e.unit().layout != WarpLayout::kPaired) return;
  e.CallRuntime("__ptxd_barrier_exit", e.getVoidTy(), {e.CreateXor(WarpId(e), 1)});
}

void LowerBarrier(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"cta", "aligned"});
  const bool waits = e.OneOf({"sync", "arrive"}) == "sync";
  Meet(e, in, 0, [&](const Values& sources) {
    if (IsCounted(e, sources[0])) {
      Arrive(e, sources[0], sources[1], nullptr);
      if (waits) Wait(e, sources[0]);
    } else {
      HardwareBarrier(e);
    }
    return Values{};
  });
}

// `.and` counts the threads that object, so that those which have ended play no part.
void LowerBarrierReduce(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"cta", "aligned", "red"});
  const std::string_view operation = e.OneOf({"popc", "and", "or"});
  llvm::Value* sum = Meet(e, in, 1, [&](const Values& sources) -> Values {
    llvm::Value* vote = operation == "and" ? e.CreateNot(sources[2]) : sources[2];
    llvm::Value* votes = e.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, Ballot(e, vote));
    return {IsCounted(e, sources[0]) ? CountedSum(e, sources[0], sources[1], votes)
                                     : HardwareSum(e, votes)};
  })[0];
  e.Write(in[0], operation == "popc"  ? sum
                 : operation == "and" ? e.CreateIsNull(sum)
                                      : e.CreateIsNotNull(sum));
}

}  // namespace ptxd::lower
