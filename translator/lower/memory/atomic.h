#pragma once

#include <string_view>

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// Does what `red.relaxed.gpu` does, with an operand that is an integer as wide as the type.
void ReduceInto(Emitter& e, llvm::Value* pointer, ptx::Type type, std::string_view operation,
                llvm::Value* bits);

// Of 128 bits, in a way that no atomic exchange of them can undo.
void StoreWideAtomically(Emitter& e, llvm::Value* pointer, llvm::Value* value);

}  // namespace ptxd::lower
