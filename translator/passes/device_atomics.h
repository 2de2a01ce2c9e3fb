// Some GPUs have atomics that work on their own memory only, so LLVM makes loops of them.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Target/TargetMachine.h>

#include <cstdint>
#include <vector>

namespace ptxd::passes {

// Whether UseDeviceAtomics would change the kernel.
bool GainsFromDeviceAtomics(llvm::Function& kernel, const llvm::TargetMachine& machine);

// Replaces the kernel by its device form, and gives the offsets of the pointers whose ranges that
// takes. Which pointer an address comes from is a guess, so the form checks each address.
std::vector<uint32_t> UseDeviceAtomics(llvm::Function& kernel, const llvm::TargetMachine& machine,
                                       unsigned wave_size);

}  // namespace ptxd::passes
