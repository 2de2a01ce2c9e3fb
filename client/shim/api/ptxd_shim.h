// What libcuda.so.1 exports beyond CUDA's API, for our other libraries.
#pragma once

#include "client/shim/api/cuda_types.h"

extern "C" {

// Gives HIP's stream for any CUDA stream, and HIP's number for its device, which it makes this
// thread's device in HIP. Null is the legacy stream. It takes no lock.
CUresult ptxdShimEnterStream(CUstream stream, void** hip_stream, int* hip_device);

// Calls `function`, which must not call CUDA, while HIP is capturing no stream: HIP refuses
// synchronous copies and fills at other times. Call ptxdShimEnterStream anew afterwards. Returns
// CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, without the call, if another thread keeps HIP capturing.
CUresult ptxdShimCallOutsideCapture(void (*function)(void*), void* data);

}  // extern "C"
