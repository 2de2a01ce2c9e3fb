#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// Publishes the thread's writes, and tells the mbarrier at `address`, in shared memory, that so
// many bytes have been copied.
void CompleteTransaction(Emitter& e, const ptx::Operand& address, llvm::Value* bytes);

}  // namespace ptxd::lower
