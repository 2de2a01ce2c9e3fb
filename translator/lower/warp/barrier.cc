#include "translator/lower/warp/barrier.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <string_view>

#include "translator/lower/warp/geometry.h"
#include "translator/lower/warp/primitives.h"
#include "translator/lower/warp/site.h"

namespace ptxd::lower {
namespace {

llvm::SyncScope::ID BlockScope(Emitter& e) {
  return e.getContext().getOrInsertSyncScopeID("workgroup");
}

// The hardware counts waves, and leaves out those that have ended.
void HardwareBarrier(Emitter& e) {
  e.CreateFence(llvm::AtomicOrdering::Release, BlockScope(e));
  e.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_barrier, {});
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
  return (e.unit().counted_barriers & candidates) != 0;
}

const ptx::Operand& IdOf(const ptx::Instruction& in) { return in[in.destinations().size()]; }
const ptx::Operand& CountOf(const ptx::Instruction& in) { return in[in.destinations().size() + 1]; }

llvm::Value* VotesOfWarp(Emitter& e, llvm::Value* vote) {
  return e.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, Ballot(e, vote));
}

// The sources are the id, the count of threads, and a vote if there is one.
Values Arrive(Emitter& e, const Values& sources) {
  llvm::Value* votes = sources.size() > 2 ? VotesOfWarp(e, sources[2]) : e.getInt32(-1);
  e.CreateFence(llvm::AtomicOrdering::Release, BlockScope(e));
  e.If(IsFirstActiveLane(e), [&] {
    e.CallRuntime("__ptxd_barrier_arrive", e.getVoidTy(),
                  {sources[0], WarpId(e), sources[1], votes});
  });
  e.CreateIntrinsic(llvm::Intrinsic::amdgcn_wave_barrier, {});
  return {};
}

void Wait(Emitter& e, llvm::Value* id) {
  e.DoWhile([&] {
    llvm::Value* waits = e.CallRuntime("__ptxd_barrier_holds", e.getInt32Ty(), {id, WarpId(e)});
    return e.CreateIsNotNull(SameInWarp(e, passes::Mark(e, passes::Marker::kPoll, waits)));
  });
  e.CreateFence(llvm::AtomicOrdering::Acquire, BlockScope(e));
}

// Gives the number of threads that voted. `vote` is null unless this is a bar.red.
llvm::Value* Synchronize(Emitter& e, const ptx::Instruction& in, bool waits, llvm::Value* vote) {
  e.Ignore({"cta", "aligned"});
  llvm::Value* id = e.ReadKnown(IdOf(in));
  Site site{.kind = vote != nullptr ? "vote" : "plain",
            .is_aligned = in.Has(ptx::Effect::kAligned)};
  Values sources;
  if (vote != nullptr) sources.push_back(vote);
  if (!IsCounted(e, id)) {
    site.marker = passes::Marker::kBlockSite;
    const Values sum = AtSite(e, site, sources, [&](const Values& votes) -> Values {
      if (!votes.empty()) return {HardwareSum(e, VotesOfWarp(e, votes[0]))};
      HardwareBarrier(e);
      return {};
    });
    return sum.empty() ? nullptr : sum[0];
  }
  llvm::Value* threads = CountOf(in).is_present() ? e.ReadKnown(CountOf(in)) : e.getInt32(0);
  sources.insert(sources.begin(), {id, threads});
  AtSite(e, site, sources, [&](const Values& given) { return Arrive(e, given); });
  if (waits) Wait(e, id);
  if (vote == nullptr) return nullptr;
  return SameInWarp(e, e.CallRuntime("__ptxd_barrier_sum", e.getInt32Ty(), {WarpId(e)}));
}

}  // namespace

// All uses of a barrier must agree on where it is kept, so an id in a register may be any.
uint16_t CountedBarriers(const ptx::Unit& unit) {
  uint16_t counted = 0;
  bool has_unknown_id = false;
  for (const ptx::Function* function :
       llvm::concat<const ptx::Function* const>(unit.kernels, unit.functions)) {
    if (!function->diagnostics.empty()) continue;
    std::optional<Constants> constants;
    for (const ptx::Instruction& in : function->body) {
      if (!in.Has(ptx::Effect::kBarrier)) continue;
      if (!constants) constants.emplace(*function);
      const std::optional<uint32_t> id = constants->of(IdOf(in));
      has_unknown_id |= !id;
      if (CountOf(in).is_present()) counted |= 1 << id.value_or(0) % 16;
    }
  }
  return counted != 0 && has_unknown_id ? UINT16_MAX : counted;
}

void EmitBarrierSetUp(Emitter& e) {
  if (e.unit().counted_barriers == 0) return;
  e.If(e.CreateIsNull(FlatThreadId(e)),
       [&] { e.CallRuntime("__ptxd_barrier_set_up", e.getVoidTy(), {ThreadsInBlock(e)}); });
  HardwareBarrier(e);
}

void EmitBarrierExit(Emitter& e) {
  if (e.unit().counted_barriers == 0) return;
  e.CreateFence(llvm::AtomicOrdering::Release, BlockScope(e));
  e.CallRuntime("__ptxd_barrier_end_thread", e.getVoidTy(), {WarpId(e), ThreadsInBlock(e)});
}

void EmitBarrierWaveExit(Emitter& e) {
  if (e.unit().counted_barriers == 0) return;
  e.CallRuntime("__ptxd_barrier_end_warp", e.getVoidTy(), {WarpId(e)});
  if (e.unit().layout != WarpLayout::kPaired) return;
  e.CallRuntime("__ptxd_barrier_end_warp", e.getVoidTy(), {e.CreateXor(WarpId(e), 1)});
}

void LowerBarrier(Emitter& e, const ptx::Instruction& in) {
  Synchronize(e, in, e.OneOf({"sync", "arrive"}) == "sync", nullptr);
}

// `.and` counts the threads that object, so that those which have ended play no part.
void LowerBarrierReduce(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"red"});
  const std::string_view operation = e.OneOf({"popc", "and", "or"});
  llvm::Value* vote = e.Read(in[3]);
  llvm::Value* sum = Synchronize(e, in, true, operation == "and" ? e.CreateNot(vote) : vote);
  e.Write(in[0], operation == "popc"  ? sum
                 : operation == "and" ? e.CreateIsNull(sum)
                                      : e.CreateIsNotNull(sum));
}

}  // namespace ptxd::lower
