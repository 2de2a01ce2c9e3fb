// The part of the HIP runtime that the shim calls. All of it has one ABI in HIP 6 and 7.
#pragma once

#include <cstddef>
#include <string>

#include "client/shim/api/cuda_types.h"

namespace ptxd::shim {

enum class HipError : int { kSuccess = 0 };

using HipEvent = struct ihipEvent_t*;
using HipFunction = struct ihipModuleSymbol_t*;
using HipModule = struct ihipModule_t*;
using HipStream = struct ihipStream_t*;

inline HipStream HipStreamPerThread() { return reinterpret_cast<HipStream>(2); }
inline constexpr int kHipMemcpyDefault = 4;

// hipDeviceProp_tR0600.
struct HipProperties {
  char name[256];
  char uuid[16];
  char unused_luid[12];
  size_t total_memory;
  size_t shared_per_block;
  int unused_registers_and_warp[2];
  size_t unused_pitch;
  int unused_shape_limits[7];
  int clock_rate;
  size_t unused_memory_sizes[4];
  int unused_overlap;
  int multiprocessors;
  int unused_timeout;
  int integrated;
  int can_map_host_memory;
  int unused_mode_and_images[41];
  size_t unused_surface_alignment;
  int concurrent_kernels;
  int ecc_enabled;
  int pci_bus, pci_device, pci_domain;
  int unused_tcc;
  int async_engines;
  int unused_unified;
  int memory_clock_rate;
  int memory_bus_width;
  int l2_size;
  int unused_persisting_l2;
  int threads_per_multiprocessor;
  int unused_priorities_and_caches[3];
  size_t unused_shared_per_multiprocessor;
  int unused_registers_per_multiprocessor;
  int managed_memory;
  int unused_board[2];
  int host_native_atomics;
  int unused_ratio_and_pageable[2];
  int concurrent_managed_access;
  int unused_preemption_and_host_pointer[2];
  int cooperative_launch;
  char unused_features[468];
  char architecture[256];
  size_t unused_tail[7];
};
static_assert(offsetof(HipProperties, cooperative_launch) == 688);
static_assert(offsetof(HipProperties, architecture) == 1160 && sizeof(HipProperties) == 1472);

// X(name, parameters...) for each function. All return HipError.
#define PTXD_HIP_FUNCTIONS(X)                                                               \
  X(hipInit, unsigned)                                                                      \
  X(hipGetDeviceCount, int*)                                                                \
  X(hipGetDevicePropertiesR0600, HipProperties*, int)                                       \
  X(hipSetDevice, int)                                                                      \
  X(hipSetDeviceFlags, unsigned)                                                            \
  X(hipDeviceSynchronize)                                                                   \
  X(hipDeviceSetLimit, int, size_t)                                                         \
  X(hipDeviceGetStreamPriorityRange, int*, int*)                                            \
  X(hipDeviceCanAccessPeer, int*, int, int)                                                 \
  X(hipDeviceEnablePeerAccess, int, unsigned)                                               \
  X(hipModuleLoadData, HipModule*, const void*)                                             \
  X(hipModuleUnload, HipModule)                                                             \
  X(hipModuleGetFunction, HipFunction*, HipModule, const char*)                             \
  X(hipModuleGetGlobal, void**, size_t*, HipModule, const char*)                            \
  X(hipFuncGetAttribute, int*, int, HipFunction)                                            \
  X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, int*, HipFunction, int, size_t)     \
  X(hipModuleLaunchKernel, HipFunction, unsigned, unsigned, unsigned, unsigned, unsigned,   \
    unsigned, unsigned, HipStream, void**, void**)                                          \
  X(hipModuleLaunchCooperativeKernel, HipFunction, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, unsigned, unsigned, HipStream, void**)                                        \
  X(hipMemGetInfo, size_t*, size_t*)                                                        \
  X(hipMalloc, void**, size_t)                                                              \
  X(hipMallocManaged, void**, size_t, unsigned)                                             \
  X(hipMallocAsync, void**, size_t, HipStream)                                              \
  X(hipFree, void*)                                                                         \
  X(hipFreeAsync, void*, HipStream)                                                         \
  X(hipHostMalloc, void**, size_t, unsigned)                                                \
  X(hipHostFree, void*)                                                                     \
  X(hipHostRegister, void*, size_t, unsigned)                                               \
  X(hipHostUnregister, void*)                                                               \
  X(hipHostGetDevicePointer, void**, void*, unsigned)                                       \
  X(hipMemAdvise, const void*, size_t, int, int)                                            \
  X(hipMemPrefetchAsync, const void*, size_t, int, HipStream)                               \
  X(hipMemcpyAsync, void*, const void*, size_t, int, HipStream)                             \
  X(hipMemcpy2DAsync, void*, size_t, const void*, size_t, size_t, size_t, int, HipStream)   \
  X(hipMemsetD8Async, void*, unsigned char, size_t, HipStream)                              \
  X(hipMemsetD16Async, void*, unsigned short, size_t, HipStream)                            \
  X(hipMemsetD32Async, void*, int, size_t, HipStream)                                       \
  X(hipStreamCreateWithPriority, HipStream*, unsigned, int)                                 \
  X(hipStreamDestroy, HipStream)                                                            \
  X(hipStreamQuery, HipStream)                                                              \
  X(hipStreamSynchronize, HipStream)                                                        \
  X(hipStreamWaitEvent, HipStream, HipEvent, unsigned)                                      \
  X(hipStreamAddCallback, HipStream, void (*)(HipStream, HipError, void*), void*, unsigned) \
  X(hipThreadExchangeStreamCaptureMode, int*)                                               \
  X(hipEventCreateWithFlags, HipEvent*, unsigned)                                           \
  X(hipEventDestroy, HipEvent)                                                              \
  X(hipEventRecord, HipEvent, HipStream)                                                    \
  X(hipEventQuery, HipEvent)                                                                \
  X(hipEventSynchronize, HipEvent)                                                          \
  X(hipEventElapsedTime, float*, HipEvent, HipEvent)

struct Hip {
#define PTXD_HIP_MEMBER(name, ...) HipError (*name)(__VA_ARGS__) = nullptr;
  PTXD_HIP_FUNCTIONS(PTXD_HIP_MEMBER)
#undef PTXD_HIP_MEMBER
};

// Written once, by LoadHip.
extern Hip hip;

// Whether the process has loaded the library that LoadHip would.
bool HipIsLoaded();

// Loads $PTXD_HIP_LIBRARY, or else the system's HIP 7 or 6. Returns why it cannot, or nothing.
std::string LoadHip();

CUresult ToCuda(HipError error);

// While one lives, this thread may allocate, and wait for a stream that is not being captured,
// without breaking a capture. hipDeviceSynchronize breaks one even so.
class RelaxedCapture {
 public:
  RelaxedCapture() { hip.hipThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { hip.hipThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  int mode_ = 2;  // hipStreamCaptureModeRelaxed
};

inline void* ToPointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
inline CUdeviceptr ToAddress(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace ptxd::shim
