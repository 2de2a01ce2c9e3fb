// Puts the wrappers of client/compilers around NVIDIA's compilers, wherever those lie.
#pragma once

#include "client/loader/process.h"

namespace ptxd::loader {

// If this process is nvcc, ptxas or nvlink, replaces it with the wrapper.
void WrapCompilerProgram();

// If the library is NVRTC or nvJitLink, makes its exports lead to the wrappers.
void WrapCompilerLibrary(const Object& library);

// Moves each cache that the environment names to a folder within it, unless that has been done. So
// a script under `run` may set those variables too.
void SeparateCaches();

}  // namespace ptxd::loader
