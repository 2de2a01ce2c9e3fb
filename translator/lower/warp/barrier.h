// Barriers of a block. One that waits for all threads is the hardware's. A barrier that may be
// given a thread count is kept in LDS, by translator/runtime/barrier.c.
#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// For UnitContext::counted_barriers.
uint16_t CountedBarriers(const ptx::Unit& unit);

// These emit nothing unless the unit has counted barriers.
void EmitBarrierSetUp(Emitter& e);
void EmitBarrierExit(Emitter& e);
// Before the whole wave ends at once.
void EmitBarrierWaveExit(Emitter& e);

}  // namespace ptxd::lower
