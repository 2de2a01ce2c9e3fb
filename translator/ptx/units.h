// Divides a linked module into the units that are compiled and cached.
#pragma once

#include <vector>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

// Gives each of the module's kernels a unit or diagnostics. `definitions` are its global and
// constant variables. Past a limit, the module gets a diagnostic.
void DivideIntoUnits(Module& module, const std::vector<const Variable*>& definitions);

}  // namespace ptxd::ptx
