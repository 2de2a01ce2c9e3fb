#include "translator/passes/scheduler.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <utility>
#include <vector>

#include "translator/passes/markers.h"
#include "translator/passes/segments.h"
#include "translator/passes/slots.h"

namespace ptxd::passes {
namespace {

using llvm::AllocaInst;
using llvm::BasicBlock;
using llvm::CallInst;
using llvm::Value;

// A lane's state is the index of its next segment, or their count once it has ended. While it waits
// at that segment's site, the high bits are those of the site's kind.
constexpr unsigned kIndexBits = 16;
constexpr uint32_t kIndexMask = (1U << kIndexBits) - 1;
// For the kinds that have one site.
constexpr uint32_t kLoneKind = 1;
// Lanes that only gather go on after this many rounds, whatever the others do.
constexpr uint32_t kPatience = 256;

class Scheduler {
 public:
  Scheduler(llvm::Function& kernel, unsigned wave_size, Segments segments)
      : b_(kernel.getContext()),
        kernel_(kernel),
        lanes_(b_.getIntNTy(wave_size)),
        segments_(std::move(segments)),
        slots_(kernel, segments_.all) {
    for (const Segment& segment : segments_.all) {
      if (segment.site != nullptr) kinds_[segment.site->getCalledFunction()].push_back(&segment);
    }
    kinds_.remove_if([](const auto& kind) { return kind.second.size() == 1; });
  }

  void Run() {
    const std::vector<BasicBlock*> program(llvm::make_pointer_range(kernel_).begin(),
                                           llvm::make_pointer_range(kernel_).end());
    start_ = NewBlock();
    for (size_t i = 0; i < segments_.all.size(); ++i) ends_.push_back(NewBlock());
    for (BasicBlock* block : program) RedirectExits(*block);
    EmitLoop();
    slots_.Finish();
  }

 private:
  BasicBlock* NewBlock() { return BasicBlock::Create(b_.getContext(), "", &kernel_); }
  Value* Load(AllocaInst* variable) {
    return b_.CreateLoad(variable->getAllocatedType(), variable);
  }
  Value* Ballot(Value* holds) {
    return b_.CreateIntrinsic(llvm::Intrinsic::amdgcn_ballot, {lanes_}, {holds});
  }
  Value* Here() { return Ballot(b_.getTrue()); }
  Value* Nobody(Value* holds) { return b_.CreateIsNull(Ballot(holds)); }
  Value* StateIs(uint32_t state) { return b_.CreateICmpEQ(Load(state_), b_.getInt32(state)); }

  uint32_t KindOf(const CallInst& site) const {
    const auto* kind = kinds_.find(site.getCalledFunction());
    return kind == kinds_.end() ? kLoneKind : kLoneKind + 1 + (kind - kinds_.begin());
  }

  uint32_t StateBefore(uint32_t index) const {
    const CallInst* site = segments_.all[index].site;
    return site == nullptr ? index : index | KindOf(*site) << kIndexBits;
  }

  // Makes each edge to a head save the lane's values and state, and leave the segment.
  void RedirectExits(BasicBlock& block) {
    const auto own = segments_.index_of.find(&block);
    BasicBlock* end = own != segments_.index_of.end() ? ends_[own->second] : start_;
    // A trap, too, must not be put off until the loop ends.
    if (end != start_ && llvm::succ_empty(&block)) {
      block.getTerminator()->eraseFromParent();
      b_.SetInsertPoint(&block);
      b_.CreateStore(b_.getInt32(segments_.all.size()), state_);
      b_.CreateBr(end);
      return;
    }
    for (BasicBlock* next :
         llvm::SmallSetVector<BasicBlock*, 2>(llvm::succ_begin(&block), llvm::succ_end(&block))) {
      const auto index = segments_.index_of.find(next);
      if (index == segments_.index_of.end() || segments_.all[index->second].head != next) continue;
      b_.SetInsertPoint(NewBlock());
      block.getTerminator()->replaceSuccessorWith(next, b_.GetInsertBlock());
      slots_.Save(b_, &block, segments_.all[index->second]);
      b_.CreateStore(b_.getInt32(StateBefore(index->second)), state_);
      b_.CreateBr(end);
    }
  }

  // The lanes here that have the same mask, in one round for each mask.
  Value* Peers(Value* members) {
    if (llvm::isa<llvm::Constant>(members)) return Here();
    Value* here = Here();
    BasicBlock* before = b_.GetInsertBlock();
    BasicBlock* loop = NewBlock();
    b_.CreateBr(loop);
    b_.SetInsertPoint(loop);
    llvm::PHINode* unsettled = b_.CreatePHI(lanes_, 2);
    llvm::PHINode* known = b_.CreatePHI(lanes_, 2);
    Value* first = b_.CreateTrunc(
        b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, unsettled, b_.getTrue()), b_.getInt32Ty());
    Value* agrees = b_.CreateICmpEQ(
        members,
        b_.CreateIntrinsic(llvm::Intrinsic::amdgcn_readlane, {b_.getInt32Ty()}, {members, first}));
    Value* group = Ballot(agrees);
    Value* peers = b_.CreateSelect(agrees, group, known);
    Value* left = b_.CreateXor(unsettled, group);
    unsettled->addIncoming(here, before);
    unsettled->addIncoming(left, loop);
    known->addIncoming(here, before);
    known->addIncoming(peers, loop);
    BasicBlock* after = NewBlock();
    b_.CreateCondBr(b_.CreateIsNotNull(left), loop, after);
    b_.SetInsertPoint(after);
    return peers;
  }

  // Whether all live lanes that this one waits for are here.
  Value* IsComplete(const llvm::Function& kind, Value* members) {
    if (MarkerOf(kind) == Marker::kBlockSite) return b_.CreateICmpEQ(Here(), live_);
    Value* wanted = b_.CreateShl(b_.CreateZExt(members, lanes_), first_of_warp_);
    Value* absent = b_.CreateAnd(live_, b_.CreateNot(Peers(members)));
    return b_.CreateIsNull(b_.CreateAnd(wanted, absent));
  }

  // Runs a site for those lanes that wait at it, and whose members do too.
  void EmitSite(Value* waits, llvm::ArrayRef<const Segment*> segments, Value* is_forced) {
    llvm::Function& kind = *segments[0]->site->getCalledFunction();
    BasicBlock* test = NewBlock();
    BasicBlock* run = NewBlock();
    BasicBlock* after = NewBlock();
    b_.CreateCondBr(waits, test, after);
    b_.SetInsertPoint(test);
    const auto arguments = slots_.Arguments(b_, segments);
    Value* fires = IsComplete(kind, arguments[0]);
    if (MarkerOf(kind) == Marker::kWarpSite) fires = b_.CreateOr(fires, is_forced);
    b_.CreateCondBr(fires, run, after);
    b_.SetInsertPoint(run);
    slots_.SetResult(b_, b_.CreateCall(&kind, arguments));
    b_.CreateStore(b_.CreateAnd(Load(state_), kIndexMask), state_);
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }

  void EmitSegment(uint32_t index, Value* is_stuck, Value* is_time) {
    const Segment& segment = segments_.all[index];
    if (segment.site != nullptr) {
      EmitSite(StateIs(StateBefore(index)), &segment,
               KindOf(*segment.site) == kLoneKind ? is_stuck : b_.getFalse());
    }
    Value* runs = StateIs(index);
    if (segment.gathers)
      runs = b_.CreateAnd(runs, b_.CreateOr(b_.CreateICmpEQ(Ballot(runs), live_), is_time));
    BasicBlock* start = NewBlock();
    b_.CreateCondBr(runs, start, ends_[index]);
    b_.SetInsertPoint(start);
    slots_.Restore(b_, segment);
    b_.CreateBr(segment.head);
    b_.SetInsertPoint(ends_[index]);
  }

  void EmitLoop() {
    b_.SetInsertPoint(start_);
    Value* all = b_.getInt32(~0U);
    first_of_warp_ = llvm::Constant::getNullValue(lanes_);
    if (lanes_->getBitWidth() == 64) {
      Value* lane = b_.CreateIntrinsic(llvm::Intrinsic::amdgcn_mbcnt_lo, {}, {all, b_.getInt32(0)});
      lane = b_.CreateIntrinsic(llvm::Intrinsic::amdgcn_mbcnt_hi, {}, {all, lane});
      first_of_warp_ = b_.CreateZExt(b_.CreateAnd(lane, 32), lanes_);
    }
    AllocaInst* before = slots_.Variable(b_.getInt32Ty());
    AllocaInst* rounds = slots_.Variable(b_.getInt32Ty());
    b_.CreateStore(all, before);
    b_.CreateStore(b_.getInt32(0), rounds);
    BasicBlock* round = NewBlock();
    b_.CreateBr(round);

    b_.SetInsertPoint(round);
    // A lane that has ended in the last round has moved too, so the lanes are compared as well.
    llvm::PHINode* lived = b_.CreatePHI(lanes_, 2);
    lived->addIncoming(llvm::Constant::getNullValue(lanes_), start_);
    live_ = Here();
    Value* state = Load(state_);
    Value* is_still = b_.CreateICmpEQ(Ballot(b_.CreateICmpEQ(state, Load(before))), lived);
    b_.CreateStore(state, before);
    // Programs name lanes in a mask that never come, and NVIDIA's GPUs let them. So when no lane
    // can run, the collectives do with those that are there.
    Value* is_stuck =
        b_.CreateAnd(is_still, Nobody(b_.CreateICmpULE(state, b_.getInt32(kIndexMask))));
    Value* count = b_.CreateAdd(Load(rounds), b_.getInt32(1));
    b_.CreateStore(count, rounds);
    Value* is_time = b_.CreateOr(is_still, b_.CreateIsNull(b_.CreateAnd(count, kPatience - 1)));

    for (const auto& [kind, segments] : kinds_) {
      EmitSite(b_.CreateICmpEQ(b_.CreateLShr(state, kIndexBits),
                               b_.getInt32(KindOf(*segments[0]->site))),
               segments, is_stuck);
    }
    for (uint32_t index = 0; index < segments_.all.size(); ++index)
      EmitSegment(index, is_stuck, is_time);
    lived->addIncoming(live_, b_.GetInsertBlock());
    BasicBlock* end = NewBlock();
    b_.CreateCondBr(StateIs(segments_.all.size()), end, round);
    b_.SetInsertPoint(end);
    b_.CreateRetVoid();
  }

  llvm::IRBuilder<> b_;
  llvm::Function& kernel_;
  llvm::IntegerType* lanes_;
  const Segments segments_;
  Slots slots_;
  AllocaInst* state_ = slots_.Variable(b_.getInt32Ty());
  // Those with several sites.
  llvm::MapVector<llvm::Function*, std::vector<const Segment*>> kinds_;
  BasicBlock* start_ = nullptr;
  // Where each segment leaves.
  std::vector<BasicBlock*> ends_;
  Value* first_of_warp_ = nullptr;
  // The lanes that had not ended when the round began.
  Value* live_ = nullptr;
};

}  // namespace

bool ScheduleLanes(const Hazards& hazards, unsigned wave_size) {
  for (const auto& [function, forks] : hazards.forks) {
    if (!function->hasKernelCallingConv()) return false;
    Blocks region = RegionAfter(forks.getArrayRef());
    const auto is_affected = [&](const llvm::Instruction* call) {
      return region.contains(call->getParent()) || (llvm::cast<CallInst>(call)->isIndirectCall() &&
                                                    llvm::is_contained(forks, call->getParent()));
    };
    if (llvm::any_of(hazards.calls, is_affected)) return false;
    Segments segments = MakeSegments(*function, std::move(region), hazards.waits);
    if (segments.all.size() >= kIndexMask) return false;
    Scheduler(*function, wave_size, std::move(segments)).Run();
  }
  return true;
}

}  // namespace ptxd::passes
