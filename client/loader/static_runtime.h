// Gives our runtime to a program or library that has NVIDIA's linked in.
#pragma once

#include "client/loader/process.h"

namespace ptxd::loader {

// Writes a jump over each of the runtime's public functions, in memory. A copy that is stripped or
// too old is left alone: the driver shim says what to do, if it is ever called.
void RedirectStaticRuntime(const Object& object);

}  // namespace ptxd::loader
