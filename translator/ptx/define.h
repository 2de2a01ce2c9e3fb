// Declarations as statements: they make the module's functions and variables, and name them.
#pragma once

#include "translator/ptx/context.h"
#include "translator/ptx/function_builder.h"

namespace ptxd::ptx {

// A function or variables, from the linkage on. `enclosing` is null at module scope.
void ParseDefinition(Context& context, FunctionBuilder* enclosing);

// After `.alias`.
void ParseAlias(Context& context);

}  // namespace ptxd::ptx
