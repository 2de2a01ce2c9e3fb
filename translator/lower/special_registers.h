#pragma once

#include "translator/lower/emitter.h"
#include "translator/ptx/table.h"

namespace ptxd::lower {

// The register's value, as an integer as wide as its type.
llvm::Value* ReadSpecialRegister(Emitter& e, const ptx::SpecialRegister& special);

}  // namespace ptxd::lower
