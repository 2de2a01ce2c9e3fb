// Gives a kernel a form for blocks with more shared memory than LDS holds.
//
// Shared and generic addresses keep their values, so all arithmetic on them stays right. Only an
// access looks at where its address lies, and past the end of LDS it goes to global memory. As the
// pass works on loads, stores and atomics, it covers every PTX instruction and the runtime too.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include <span>
#include <string>

namespace ptxd::passes {

// Call it before the runtime is linked.
void DeclareOverflowRuntime(llvm::Module& module);

// Adds a copy of each kernel, named with kOverflowSuffix, and of all that it may call.
llvm::Error AddOverflowForms(llvm::Module& module, std::span<const std::string> kernels,
                             uint32_t lds_bytes);

}  // namespace ptxd::passes
