// PTX's state spaces, addresses and memory model in AMDGPU's terms.
//
// A global or constant address is the same number as its generic address. A shared address is an
// offset into LDS, and a local one an offset into scratch.
#pragma once

#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/AtomicOrdering.h>

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// Consumes the instruction's next state space. Generic if there is none.
ptx::Space ConsumeSpace(Emitter& e);

// The generic address, as i64, of an i64 address in `space`.
llvm::Value* ToGeneric(Emitter& e, llvm::Value* address, ptx::Space space);

// An `addr` operand as a pointer into the AMDGPU address space that serves `space`. Where that is
// generic and the operand names a variable, the pointer is into the variable's space.
llvm::Value* Pointer(Emitter& e, const ptx::Operand& address, ptx::Space space);

// Consumes .relaxed, .acquire, .release or .acq_rel.
llvm::AtomicOrdering ConsumeOrder(Emitter& e, llvm::AtomicOrdering otherwise);
// Consumes .cta, .cluster, .gpu or .sys. `otherwise` is one of those words.
llvm::SyncScope::ID ConsumeScope(Emitter& e, std::string_view otherwise);

// Consumes cache operators, eviction priorities and prefetch sizes, which change no result.
void IgnoreCacheHints(Emitter& e);

// Makes each register's value a pointer once, where it is defined. With a copy in each guarded
// access, LLVM's value numbering takes time quadratic in their count.
void SharePointers(llvm::Function& function);

}  // namespace ptxd::lower
