// Variables of the types `.texref`, `.samplerref` and `.surfref`. Each is a global variable that
// holds a descriptor (proto/texture.h), so its address is a handle.
#pragma once

#include "translator/ptx/context.h"

namespace ptxd::ptx {

// Gives the variable its first descriptor, with the fields of the `= {...}` that may follow.
void InitializeOpaque(Context& context, const Declaration& declaration, Variable& variable);

}  // namespace ptxd::ptx
