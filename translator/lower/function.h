// One PTX function to one LLVM function.
#pragma once

#include "proto/object_info.h"
#include "translator/lower/unit_context.h"

namespace ptxd::lower {

// Both add to unit.functions. Declare all of a unit's functions before defining any.
KernelInfo DeclareKernel(UnitContext& unit, const ptx::Function& kernel);
void DeclareFunction(UnitContext& unit, const ptx::Function& function);

void DefineFunction(UnitContext& unit, const ptx::Function& function);

}  // namespace ptxd::lower
