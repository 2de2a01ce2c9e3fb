// The few things that ptxd asks of ROCm's code object manager. An error's text is comgr's log.
// comgr runs one action at a time, and ends the process on a fatal error in LLVM.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include <span>
#include <string>
#include <string_view>

#include "proto/target.h"

namespace ptxd::backend {

// These take the module as it is: see optimize.h.
llvm::Expected<std::string> GenerateObject(const llvm::Module& module, const Target& target);
llvm::Expected<std::string> GenerateAssembly(const llvm::Module& module, const Target& target);

// Relocatable objects to a code object.
llvm::Expected<std::string> LinkObjects(std::span<const std::string_view> objects,
                                        const Target& target);

}  // namespace ptxd::backend
