// The launch as the PTX program sees it. Values are i32, and axes are 0 to 2.
#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

llvm::Value* ThreadId(Emitter& e, unsigned axis);
llvm::Value* BlockExtent(Emitter& e, unsigned axis);
llvm::Value* BlockId(Emitter& e, unsigned axis);
llvm::Value* GridExtent(Emitter& e, unsigned axis);

llvm::Value* FlatThreadId(Emitter& e);
llvm::Value* ThreadsInBlock(Emitter& e);
llvm::Value* WarpId(Emitter& e);

// As i1: whether this lane of a sparse wave holds a thread, or its twin.
llvm::Value* HoldsThread(Emitter& e);

// Loads a hidden argument of code object v5.
llvm::Value* HiddenArgument(Emitter& e, llvm::Type* type, unsigned offset);

}  // namespace ptxd::lower
