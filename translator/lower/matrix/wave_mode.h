#pragma once

#include "translator/lower/schedule/program.h"
#include "translator/lower/unit_context.h"

namespace ptxd::lower::matrix {

// Whether the unit has products that only a wave with one warp could give to MFMA, because two
// warps might reach them apart.
bool GainsFromSparse(const UnitContext& unit, const schedule::Program& program);

}  // namespace ptxd::lower::matrix
