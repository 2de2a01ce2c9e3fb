#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// Calls the handler that the instruction's row names.
void Dispatch(Emitter& e, const ptx::Instruction& in);

}  // namespace ptxd::lower
