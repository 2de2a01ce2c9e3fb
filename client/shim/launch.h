// From a launch as CUDA describes it to one that HIP takes, for streams and for graphs' nodes.
#pragma once

#include <cstdint>

#include "client/shim/api/cuda_structs.h"
#include "client/shim/module.h"

namespace ptxd::shim {

// What differs from CUDA's launch. The grid, and the block's y and z, are the same.
struct PreparedLaunch {
  // The form of the kernel that runs. Its parameters may be more than the program's.
  const Code* code = nullptr;
  HipFunction function = nullptr;
  unsigned block_x = 0;
  unsigned shared_bytes = 0;
  // The last parameter, if `code` overflows.
  ptxd_overflow_parameter overflow{};
};

// Loads the function and checks the launch. `context` has been entered, and the stream is not read.
CUresult PrepareLaunch(Context& context, CUfunction handle, const CUlaunchConfig& config,
                       PreparedLaunch* launch);

// `parameters` and `extra` are as for cuLaunchKernel. `packed` has `launch.code->parameter_bytes`.
CUresult PackParameters(const PreparedLaunch& launch, void** parameters, void** extra,
                        char* packed);

}  // namespace ptxd::shim
