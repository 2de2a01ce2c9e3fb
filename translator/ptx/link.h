// Settles what each name stands for, within a module and across the parts of a linked source.
#pragma once

#include <vector>

#include "translator/ptx/context.h"

namespace ptxd::ptx {

// Points operands and initialisers at definitions, gives diagnostics to the functions that use what
// has none, and lists the module's kernels. Returns the global and constant variables, with unique
// names. Errors go to the module's diagnostics.
std::vector<const Variable*> Link(Context& context);

}  // namespace ptxd::ptx
