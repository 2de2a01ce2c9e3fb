// The kernels and variables that a program registers as it starts. Registering only takes note: a
// fatbin is read when something in it is first used.
#pragma once

#include <cstddef>

#include "client/cudart/types.h"

namespace ptxd::cudart {

// In the current context. `symbol` is the variable's address on the host.
CUresult FindSymbol(const void* symbol, CUdeviceptr* address, size_t* size);

// What the program calls the kernel by, or null if it did not register it.
const void* HostFunctionOf(CUkernel kernel);

}  // namespace ptxd::cudart
