// The part of the HIP runtime that the shim calls. All of it has one ABI in HIP 6 and 7.
#pragma once

#include <cstddef>
#include <string>

#include "client/shim/api/cuda_graph_types.h"
#include "client/shim/api/cuda_types.h"
#include "client/shim/hip_structs.h"

namespace ptxd::shim {

enum class HipError : int { kSuccess = 0 };

using HipEvent = struct ihipEvent_t*;
using HipFunction = struct ihipModuleSymbol_t*;
using HipGraph = struct ihipGraph*;
using HipGraphExec = struct hipGraphExec*;
using HipNode = struct hipGraphNode*;
using HipPhysical = struct ihipMemGenericAllocationHandle*;
using HipPool = struct ihipMemPoolHandle_t*;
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

// With which each hipGraphAdd*Node starts.
#define PTXD_HIP_PLACE HipNode*, HipGraph, const HipNode*, size_t

// X(name, parameters...) for each function. All return HipError, and HIP 6.0 has them all.
#define PTXD_HIP_FUNCTIONS(X)                                                                  \
  X(hipInit, unsigned)                                                                         \
  X(hipGetDeviceCount, int*)                                                                   \
  X(hipGetDevicePropertiesR0600, HipProperties*, int)                                          \
  X(hipSetDevice, int)                                                                         \
  X(hipSetDeviceFlags, unsigned)                                                               \
  X(hipDeviceSynchronize)                                                                      \
  X(hipDeviceSetLimit, int, size_t)                                                            \
  X(hipDeviceGetStreamPriorityRange, int*, int*)                                               \
  X(hipDeviceCanAccessPeer, int*, int, int)                                                    \
  X(hipDeviceEnablePeerAccess, int, unsigned)                                                  \
  X(hipModuleLoadData, HipModule*, const void*)                                                \
  X(hipModuleUnload, HipModule)                                                                \
  X(hipModuleGetFunction, HipFunction*, HipModule, const char*)                                \
  X(hipModuleGetGlobal, void**, size_t*, HipModule, const char*)                               \
  X(hipFuncGetAttribute, int*, int, HipFunction)                                               \
  X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, int*, HipFunction, int, size_t)        \
  X(hipModuleLaunchKernel, HipFunction, unsigned, unsigned, unsigned, unsigned, unsigned,      \
    unsigned, unsigned, HipStream, void**, void**)                                             \
  X(hipModuleLaunchCooperativeKernel, HipFunction, unsigned, unsigned, unsigned, unsigned,     \
    unsigned, unsigned, unsigned, HipStream, void**)                                           \
  X(hipMemGetInfo, size_t*, size_t*)                                                           \
  X(hipMalloc, void**, size_t)                                                                 \
  X(hipMallocManaged, void**, size_t, unsigned)                                                \
  X(hipFree, void*)                                                                            \
  X(hipFreeAsync, void*, HipStream)                                                            \
  X(hipHostMalloc, void**, size_t, unsigned)                                                   \
  X(hipHostFree, void*)                                                                        \
  X(hipHostRegister, void*, size_t, unsigned)                                                  \
  X(hipHostUnregister, void*)                                                                  \
  X(hipHostGetDevicePointer, void**, void*, unsigned)                                          \
  X(hipMemAdvise, const void*, size_t, int, int)                                               \
  X(hipMemPrefetchAsync, const void*, size_t, int, HipStream)                                  \
  X(hipMemcpyAsync, void*, const void*, size_t, int, HipStream)                                \
  X(hipMemcpy2DAsync, void*, size_t, const void*, size_t, size_t, size_t, int, HipStream)      \
  X(hipMemsetD8Async, void*, unsigned char, size_t, HipStream)                                 \
  X(hipMemsetD16Async, void*, unsigned short, size_t, HipStream)                               \
  X(hipMemsetD32Async, void*, int, size_t, HipStream)                                          \
  X(hipStreamCreateWithPriority, HipStream*, unsigned, int)                                    \
  X(hipStreamDestroy, HipStream)                                                               \
  X(hipStreamQuery, HipStream)                                                                 \
  X(hipStreamSynchronize, HipStream)                                                           \
  X(hipStreamWaitEvent, HipStream, HipEvent, unsigned)                                         \
  X(hipStreamAddCallback, HipStream, void (*)(HipStream, HipError, void*), void*, unsigned)    \
  X(hipThreadExchangeStreamCaptureMode, int*)                                                  \
  X(hipEventCreateWithFlags, HipEvent*, unsigned)                                              \
  X(hipEventDestroy, HipEvent)                                                                 \
  X(hipEventRecord, HipEvent, HipStream)                                                       \
  X(hipEventQuery, HipEvent)                                                                   \
  X(hipEventSynchronize, HipEvent)                                                             \
  X(hipEventElapsedTime, float*, HipEvent, HipEvent)                                           \
  X(hipRuntimeGetVersion, int*)                                                                \
  X(hipDeviceGetAttribute, int*, int, int)                                                     \
  X(hipMemGetAddressRange, void**, size_t*, void*)                                             \
  X(hipMemRangeGetAttribute, void*, size_t, int, const void*, size_t)                          \
  X(hipDeviceGetDefaultMemPool, HipPool*, int)                                                 \
  X(hipMemPoolCreate, HipPool*, const CUmemPoolProps*)                                         \
  X(hipMemPoolDestroy, HipPool)                                                                \
  X(hipMemPoolTrimTo, HipPool, size_t)                                                         \
  X(hipMemPoolGetAttribute, HipPool, int, void*)                                               \
  X(hipMemPoolSetAttribute, HipPool, int, void*)                                               \
  X(hipMemPoolGetAccess, CUmemAccess_flags*, HipPool, CUmemLocation*)                          \
  X(hipMemPoolSetAccess, HipPool, const CUmemAccessDesc*, size_t)                              \
  X(hipMallocFromPoolAsync, void**, size_t, HipPool, HipStream)                                \
  X(hipMemPoolExportToShareableHandle, void*, HipPool, int, unsigned)                          \
  X(hipMemPoolImportFromShareableHandle, HipPool*, void*, int, unsigned)                       \
  X(hipMemPoolExportPointer, CUmemPoolPtrExportData*, void*)                                   \
  X(hipMemPoolImportPointer, void**, HipPool, CUmemPoolPtrExportData*)                         \
  X(hipMemAddressReserve, void**, size_t, size_t, void*, uint64_t)                             \
  X(hipMemAddressFree, void*, size_t)                                                          \
  X(hipMemCreate, HipPhysical*, size_t, const CUmemAllocationProp*, uint64_t)                  \
  X(hipMemRelease, HipPhysical)                                                                \
  X(hipMemExportToShareableHandle, void*, HipPhysical, int, uint64_t)                          \
  X(hipMemImportFromShareableHandle, HipPhysical*, void*, int)                                 \
  X(hipMemMap, void*, size_t, size_t, HipPhysical, uint64_t)                                   \
  X(hipMemUnmap, void*, size_t)                                                                \
  X(hipMemSetAccess, void*, size_t, const CUmemAccessDesc*, size_t)                            \
  X(hipIpcGetMemHandle, CUipcMemHandle*, void*)                                                \
  X(hipIpcOpenMemHandle, void**, CUipcMemHandle, unsigned)                                     \
  X(hipIpcCloseMemHandle, void*)                                                               \
  X(hipIpcGetEventHandle, CUipcEventHandle*, HipEvent)                                         \
  X(hipIpcOpenEventHandle, HipEvent*, CUipcEventHandle)                                        \
  X(hipStreamWaitValue32, HipStream, void*, uint32_t, unsigned, uint32_t)                      \
  X(hipStreamWaitValue64, HipStream, void*, uint64_t, unsigned, uint64_t)                      \
  X(hipStreamWriteValue32, HipStream, void*, uint32_t, unsigned)                               \
  X(hipStreamWriteValue64, HipStream, void*, uint64_t, unsigned)                               \
  X(hipStreamBeginCapture, HipStream, int)                                                     \
  X(hipStreamEndCapture, HipStream, HipGraph*)                                                 \
  X(hipGraphCreate, HipGraph*, unsigned)                                                       \
  X(hipGraphDestroy, HipGraph)                                                                 \
  X(hipGraphGetNodes, HipGraph, HipNode*, size_t*)                                             \
  X(hipGraphAddKernelNode, PTXD_HIP_PLACE, const HipKernelNode*)                               \
  X(hipGraphAddMemcpyNode, PTXD_HIP_PLACE, const HipCopyNode*)                                 \
  X(hipGraphAddMemcpyNode1D, PTXD_HIP_PLACE, void*, const void*, size_t, int)                  \
  X(hipGraphAddMemsetNode, PTXD_HIP_PLACE, const HipFillNode*)                                 \
  X(hipGraphAddHostNode, PTXD_HIP_PLACE, const CUDA_HOST_NODE_PARAMS*)                         \
  X(hipGraphAddEventRecordNode, PTXD_HIP_PLACE, HipEvent)                                      \
  X(hipGraphAddEventWaitNode, PTXD_HIP_PLACE, HipEvent)                                        \
  X(hipGraphAddChildGraphNode, PTXD_HIP_PLACE, HipGraph)                                       \
  X(hipGraphInstantiateWithFlags, HipGraphExec*, HipGraph, uint64_t)                           \
  X(hipGraphExecDestroy, HipGraphExec)                                                         \
  X(hipGraphExecKernelNodeSetParams, HipGraphExec, HipNode, const HipKernelNode*)              \
  X(hipGraphExecMemcpyNodeSetParams1D, HipGraphExec, HipNode, void*, const void*, size_t, int) \
  X(hipGraphNodeSetEnabled, HipGraphExec, HipNode, unsigned)                                   \
  X(hipGraphLaunch, HipGraphExec, HipStream)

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

enum class HipDeviceAttribute : int { kVirtualMemory = 89, kStreamWaitValue = 10013 };

// Zero if HIP does not know it.
int HipAttribute(HipDeviceAttribute attribute, int hip_ordinal);

bool HipIsAtLeast(int major, int minor);

CUresult ToCuda(HipError error);

// While one lives, this thread may allocate, and wait for a stream that is not being captured,
// without breaking a capture. hipDeviceSynchronize breaks one even so.
class RelaxedCapture {
 public:
  RelaxedCapture() { hip.hipThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { hip.hipThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

  int previous_mode() const { return mode_; }

 private:
  int mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

inline void* ToPointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
inline CUdeviceptr ToAddress(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace ptxd::shim
