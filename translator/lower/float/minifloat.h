#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// Two codes of a packed type such as e4m3x2, each in an i16, as an f16x2.
llvm::Value* DecodeMinifloats(Emitter& e, llvm::Value* codes, ptx::Type type);

}  // namespace ptxd::lower
