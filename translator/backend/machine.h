// LLVM's AMDGPU back end.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include <string>

#include "proto/target.h"

namespace llvm {
class TargetMachine;
}

namespace ptxd::backend {

// It lasts as long as the process. Its code runs whether xnack and sramecc are on or off.
llvm::TargetMachine& MachineFor(const Target& target);

// These use the module up, and do not optimise it: see optimize.h. An error's text is LLVM's.
llvm::Expected<std::string> GenerateObject(llvm::Module& module, const Target& target);
llvm::Expected<std::string> GenerateAssembly(llvm::Module& module, const Target& target);

}  // namespace ptxd::backend
