#pragma once

#include "translator/ptx/module.h"

namespace ptxd::lower {

// PTX chooses flushing for each instruction, and AMD for a whole kernel. True if the unit is to run
// with the hardware flushing f32 denormals. Denormals of f16 and f64 are always kept.
bool ShouldFlushF32(const ptx::Unit& unit);

}  // namespace ptxd::lower
