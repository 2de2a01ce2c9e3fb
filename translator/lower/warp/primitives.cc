#include "translator/lower/warp/primitives.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <optional>

#include "translator/passes/markers.h"

namespace ptxd::lower {
namespace {

// DPP controls. Those below 0x100 permute each group of four lanes.
constexpr unsigned kRowRotateRight = 0x120;
constexpr unsigned kRowMirror = 0x140;
constexpr unsigned kRowHalfMirror = 0x141;
constexpr unsigned kRowShare = 0x150;
constexpr unsigned kRowXor = 0x160;

bool IsPaired(const Emitter& e) { return e.unit().has_upper_half(); }

llvm::Value* Dpp(Emitter& e, llvm::Value* bits, unsigned control) {
  llvm::Value* all = e.getInt32(15);
  return e.CreateIntrinsic(llvm::Intrinsic::amdgcn_update_dpp, {e.getInt32Ty()},
                           {e.getInt32(0), bits, e.getInt32(control), all, all, e.getTrue()});
}

std::optional<unsigned> DppControl(const Target& target, unsigned keep, unsigned flip) {
  if (keep >= 28 && flip < 4) {
    unsigned control = 0;
    for (unsigned lane = 0; lane < 4; ++lane) control |= ((lane & keep) ^ flip) << (2 * lane);
    return control;
  }
  if (flip >= 16) return std::nullopt;
  if (target.has_row_permutes && keep == 31) return kRowXor + flip;
  if (target.has_row_permutes && keep == 16) return kRowShare + flip;
  if (keep == 31 && flip == 7) return kRowHalfMirror;
  if (keep == 31 && flip == 8) return kRowRotateRight + 8;
  if (keep == 31 && flip == 15) return kRowMirror;
  return std::nullopt;
}

llvm::Value* SwizzleBits(Emitter& e, llvm::Value* bits, unsigned keep, unsigned flip) {
  if (keep == 31 && flip == 0) return bits;
  if (const auto control = DppControl(e.target(), keep, flip)) return Dpp(e, bits, *control);
  if (keep == 31 && e.target().has_row_permutes) {
    // One hexadecimal digit for each lane of a row names its source in the other row.
    const uint32_t digits = 0x11111111 * (flip & 15);
    return e.CreateIntrinsic(llvm::Intrinsic::amdgcn_permlanex16, {e.getInt32Ty()},
                             {e.getInt32(0), bits, e.getInt32(0x76543210 ^ digits),
                              e.getInt32(0xfedcba98 ^ digits), e.getFalse(), e.getTrue()});
  }
  // ds_swizzle works in groups of 32 lanes, which are the warps.
  return e.CreateIntrinsic(llvm::Intrinsic::amdgcn_ds_swizzle, {},
                           {bits, e.getInt32(keep | flip << 10)});
}

}  // namespace

llvm::Value* LaneInWave(Emitter& e) {
  llvm::Value* all = e.getInt32(~0U);
  llvm::Value* low = e.CreateIntrinsic(llvm::Intrinsic::amdgcn_mbcnt_lo, {}, {all, e.getInt32(0)});
  return IsPaired(e) ? e.CreateIntrinsic(llvm::Intrinsic::amdgcn_mbcnt_hi, {}, {all, low}) : low;
}

llvm::Value* LaneId(Emitter& e) {
  return IsPaired(e) ? e.CreateAnd(LaneInWave(e), 31) : LaneInWave(e);
}

llvm::Value* SameInWarp(Emitter& e, llvm::Value* value) {
  return passes::Mark(e, passes::Marker::kSameInWarp, value);
}

llvm::Value* Ballot(Emitter& e, llvm::Value* predicate) {
  llvm::Value* wave = e.CreateIntrinsic(llvm::Intrinsic::amdgcn_ballot,
                                        {e.getIntNTy(e.target().wave_size)}, {predicate});
  if (!IsPaired(e)) return e.CreateTrunc(wave, e.getInt32Ty());
  wave = e.CreateLShr(wave, e.CreateZExt(e.CreateAnd(LaneInWave(e), 32), e.getInt64Ty()));
  return SameInWarp(e, e.CreateTrunc(wave, e.getInt32Ty()));
}

llvm::Value* ActiveLanes(Emitter& e) { return Ballot(e, e.getTrue()); }

llvm::Value* LowestLane(Emitter& e, llvm::Value* mask) {
  return e.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, mask, e.getTrue());
}

llvm::Value* IsFirstActiveLane(Emitter& e) {
  llvm::Value* first = LowestLane(e, ActiveLanes(e));
  return e.CreateICmpEQ(LaneId(e), first);
}

llvm::Value* ReadLane(Emitter& e, llvm::Value* value, llvm::Value* lane) {
  llvm::Value* bits = e.CreateBitCast(value, e.getInt32Ty());
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(lane)) {
    bits = IsPaired(e) ? SameInWarp(e, SwizzleBits(e, bits, 0, constant->getZExtValue()))
                       : e.CreateIntrinsic(llvm::Intrinsic::amdgcn_readlane, {e.getInt32Ty()},
                                           {bits, lane});
  } else {
    if (IsPaired(e)) lane = e.CreateOr(e.CreateAnd(LaneInWave(e), 32), lane);
    bits = e.CreateIntrinsic(llvm::Intrinsic::amdgcn_ds_bpermute, {}, {e.CreateShl(lane, 2), bits});
  }
  return e.CreateBitCast(bits, value->getType());
}

llvm::Value* Swizzle(Emitter& e, llvm::Value* value, unsigned keep, unsigned set, unsigned flip) {
  llvm::Value* bits = e.CreateBitCast(value, e.getInt32Ty());
  return e.CreateBitCast(SwizzleBits(e, bits, keep & ~set, flip ^ set), value->getType());
}

llvm::Value* ReadLaneInRow(Emitter& e, llvm::Value* value, int offset) {
  if (offset == 0) return value;
  const unsigned control = offset > 0 ? kRowShiftLeft + offset : kRowShiftRight - offset;
  return e.CreateBitCast(Dpp(e, e.CreateBitCast(value, e.getInt32Ty()), control), value->getType());
}

void SyncWarp(Emitter& e) {
  const llvm::SyncScope::ID wave = e.getContext().getOrInsertSyncScopeID("wavefront");
  e.CreateFence(llvm::AtomicOrdering::Release, wave);
  e.CreateIntrinsic(llvm::Intrinsic::amdgcn_wave_barrier, {});
  e.CreateFence(llvm::AtomicOrdering::Acquire, wave);
}

}  // namespace ptxd::lower
