#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

// Emits the pending products and loads of a function that is in SSA form. Only then does it show
// where fragments come from and go to, and so which changes of layout are needed at all.
void FinishMatrixCode(Emitter& e, llvm::Function& function);

}  // namespace ptxd::lower
