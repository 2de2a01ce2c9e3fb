// How the threads of a unit are laid out in waves, and what that asks of a kernel.
#pragma once

#include <optional>

#include "translator/lower/emitter.h"
#include "translator/lower/unit_context.h"

namespace ptxd::lower {

// Sets unit.layout, before anything is lowered. `forced` is kPaired, kSparse, or nothing for auto,
// and does not apply to wave32 targets. Adds a diagnostic if it cannot give right results.
void ChooseWarpLayout(UnitContext& unit, std::optional<WarpLayout> forced);

// Runs first in a kernel. It may leave through e.return_block(), which ends a lane at once.
void EmitKernelPrologue(Emitter& e);
// Runs when a thread of a kernel ends by `ret` or `exit`.
void EmitThreadExit(Emitter& e);
// They bracket each instruction and its guard, and let other lanes run where a lock needs that.
void EmitBeforeInstruction(Emitter& e, const ptx::Instruction& in);
void EmitAfterInstruction(Emitter& e, const ptx::Instruction& in);

}  // namespace ptxd::lower
