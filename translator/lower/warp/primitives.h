// A warp's view of the wave that holds it. All of it is right in every layout, and in device
// functions too. Lane numbers and masks are i32, and speak of the 32 lanes of the own warp.
#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// Controls of DPP, to which the distance is added.
inline constexpr unsigned kRowShiftLeft = 0x100;
inline constexpr unsigned kRowShiftRight = 0x110;

// 0 to 31.
llvm::Value* LaneId(Emitter& e);
// The hardware's lane: 0 to 63 if the wave has an upper half, and otherwise LaneId.
llvm::Value* LaneInWave(Emitter& e);

// Tells the passes that the active lanes of a warp agree on the value, and returns it.
llvm::Value* SameInWarp(Emitter& e, llvm::Value* value);

// The active lanes in which the i1 holds.
llvm::Value* Ballot(Emitter& e, llvm::Value* predicate);
llvm::Value* ActiveLanes(Emitter& e);
// The lowest lane of a mask that is not empty.
llvm::Value* LowestLane(Emitter& e, llvm::Value* mask);
// Holds in one active lane of each warp.
llvm::Value* IsFirstActiveLane(Emitter& e);

// These take and return a value of any 32-bit type. An inactive lane gives zero, except to a
// ReadLane with a constant lane, where it gives an arbitrary number.

// The value of a lane below 32, which each thread may choose for itself.
llvm::Value* ReadLane(Emitter& e, llvm::Value* value, llvm::Value* lane);
// The value of lane ((LaneId & keep) | set) ^ flip, by the cheapest means that the target has.
llvm::Value* Swizzle(Emitter& e, llvm::Value* value, unsigned keep, unsigned set, unsigned flip);
inline llvm::Value* ReadLaneXor(Emitter& e, llvm::Value* value, unsigned flip) {
  return Swizzle(e, value, 31, 0, flip);
}
// The value of lane LaneId + offset, or an arbitrary number if that is outside the thread's group
// of 16 lanes. The offset is from -15 to 15.
llvm::Value* ReadLaneInRow(Emitter& e, llvm::Value* value, int offset);

// Orders the memory accesses of the active lanes, as bar.warp.sync does.
void SyncWarp(Emitter& e);

}  // namespace ptxd::lower
