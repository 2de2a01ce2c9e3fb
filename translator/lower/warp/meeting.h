// A wave runs the arms of a branch one after the other, so lanes in different arms never execute
// an instruction together. Where they must, the instructions share one block: each jumps to it and
// is jumped back to. The lanes gather there, and LLVM copies no block with a convergent call.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "translator/lower/emitter.h"
#include "translator/lower/warp/plan.h"

namespace ptxd::lower {

// Emits `body`, in the shared block if the instruction has one, and returns its results. `body`
// gets the operands from `first_source` on, as integers: constants where the PTX shows them to be,
// and null where they are left out. It must use no other value of the thread.
Values Meet(Emitter& e, const ptx::Instruction& in, size_t first_source,
            llvm::function_ref<Values(const Values& sources)> body);

// Lets the other lanes of the wave run on to the same meeting.
void Yield(Emitter& e, Meeting& meeting);

}  // namespace ptxd::lower
