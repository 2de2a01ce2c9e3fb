// The statements of a function.
#pragma once

#include "translator/ptx/function_builder.h"

namespace ptxd::ptx {

// From the opening brace to the closing one.
void ParseBody(FunctionBuilder& builder);

}  // namespace ptxd::ptx
