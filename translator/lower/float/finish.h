#pragma once

#include <llvm/IR/Function.h>

namespace ptxd::lower {

// Settles what float instructions need of each other, which shows only once the function is in SSA
// form: it drops the flushes that the hardware does anyway, and keeps LLVM from fusing instructions
// that PTX rounds apart.
void FinishFloatCode(llvm::Function& function, bool flushes_f32);

}  // namespace ptxd::lower
