// The kinds of instruction that matter to the order in which threads run. A call is none of them.
#pragma once

#include "translator/ptx/module.h"

namespace ptxd::lower::schedule {

// bar and barrier, in any form.
bool IsBarrier(const ptx::Instruction& in);
// One with no thread count.
bool IsFullBarrier(const ptx::Instruction& in);
// One that the lanes of a warp may reach by different instructions.
bool IsUnalignedBarrier(const ptx::Instruction& in);
const ptx::Operand& BarrierId(const ptx::Instruction& barrier);
// May be absent.
const ptx::Operand& BarrierCount(const ptx::Instruction& barrier);

// The member mask, if the instruction waits for the lanes in one.
const ptx::Operand* MemberMask(const ptx::Instruction& in);
// Whether its result depends on other lanes of the warp, or on the lane's position among them.
bool CrossesLanes(const ptx::Instruction& in);

// Whether a load or store may address shared or local memory.
bool MayBeInBlock(const ptx::Instruction& in);
// Whether it changes memory that other threads see.
bool Publishes(const ptx::Instruction& in);
// Whether it is meant to see what another thread writes meanwhile.
bool Observes(const ptx::Instruction& in);

}  // namespace ptxd::lower::schedule
