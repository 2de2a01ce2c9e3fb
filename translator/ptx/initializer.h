// The initial values of global and constant variables.
#pragma once

#include "translator/ptx/context.h"
#include "translator/ptx/declaration.h"

namespace ptxd::ptx {

// Reads what follows `=` into the entity's variable, and sets its size if the declaration has none.
void ParseInitializer(Context& context, const Declaration& declaration, Entity& entity);

// For an address that is held in fewer than 64 bits.
Diagnostic NarrowAddress(Location location, std::string_view of_what);

}  // namespace ptxd::ptx
