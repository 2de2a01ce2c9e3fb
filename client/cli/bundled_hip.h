// The HIP runtime that `./dev dist --with-hip` puts in the tree.
#pragma once

#include <string>

namespace ptxd::client {

// Sets the variables that choose it, for this process and the programs that it starts. Does nothing
// if PTXD_HIP_LIBRARY is set or the system has a HIP of its own, which may know newer GPUs. The
// process must have one thread.
void UseBundledHipIfNeeded(const std::string& root);

}  // namespace ptxd::client
