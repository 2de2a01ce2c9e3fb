// Module-scope variables: their definitions, and the tables through which code reaches them.
#pragma once

#include <string_view>

#include "translator/lower/unit_context.h"

namespace ptxd::lower {

// A unit that imports variables leaves one symbol undefined, which starts with this.
inline constexpr std::string_view kImportTablePrefix = "ptxd.imports.";

void DeclareImports(UnitContext& unit);

// For the resident unit, after its functions are declared.
void DefineVariables(UnitContext& unit);

}  // namespace ptxd::lower
