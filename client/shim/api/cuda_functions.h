// The driver functions that the shim implements, in their newest form and under their exported
// names. Older and per-thread-stream forms come from entry_points.inc.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/shim/api/cuda_graphs.h"
#include "client/shim/api/cuda_sharing.h"
#include "client/shim/api/cuda_structs.h"
#include "client/shim/api/cuda_textures.h"
#include "client/shim/api/cuda_types.h"

extern "C" {

// Start.
CUresult cuInit(unsigned flags);
CUresult cuDriverGetVersion(int* version);

// Errors.
CUresult cuGetErrorName(CUresult code, const char** name);
CUresult cuGetErrorString(CUresult code, const char** description);

// Entry points.
CUresult cuGetExportTable(const void** table, const CUuuid* id);
CUresult cuGetProcAddress(const char* name, void** function, int version, uint64_t flags);
CUresult cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags,
                             CUdriverProcAddressQueryResult* status);

// Devices.
CUresult cuDeviceGetCount(int* count);
CUresult cuDeviceGet(CUdevice* out, int ordinal);
CUresult cuDeviceGetName(char* name, int size, CUdevice ordinal);
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice ordinal);
CUresult cuDeviceTotalMem_v2(size_t* size, CUdevice ordinal);
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal);
CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice ordinal);
CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice ordinal);
CUresult cuDeviceGetByPCIBusId(CUdevice* out, const char* id);
CUresult cuDeviceCanAccessPeer(int* can, CUdevice ordinal, CUdevice peer_ordinal);
CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice from,
                                 CUdevice to);

// Contexts.
CUresult cuDevicePrimaryCtxRetain(CUcontext* out, CUdevice ordinal);
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice ordinal);
CUresult cuDevicePrimaryCtxReset_v2(CUdevice ordinal);
CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags);
CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned* flags, int* active);
CUresult cuCtxCreate_v2(CUcontext* out, unsigned flags, CUdevice ordinal);
CUresult cuCtxCreate_v3(CUcontext* out, void* affinities, int affinity_count, unsigned flags,
                        CUdevice ordinal);
CUresult cuCtxCreate_v4(CUcontext* out, CUctxCreateParams* parameters, unsigned flags,
                        CUdevice ordinal);
CUresult cuCtxDestroy_v2(CUcontext context);
CUresult cuCtxDetach(CUcontext context);
CUresult cuCtxGetCurrent(CUcontext* out);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuCtxPushCurrent_v2(CUcontext context);
CUresult cuCtxPopCurrent_v2(CUcontext* out);
CUresult cuCtxGetDevice_v2(CUdevice* out, CUcontext handle);
CUresult cuCtxGetDevice(CUdevice* out);
CUresult cuCtxGetId(CUcontext handle, uint64_t* id);
CUresult cuCtxGetApiVersion(CUcontext handle, unsigned* version);
CUresult cuCtxGetFlags(unsigned* flags);
CUresult cuCtxSetFlags(unsigned flags);
CUresult cuCtxSynchronize_v2(CUcontext handle);
CUresult cuCtxSynchronize();
CUresult cuCtxGetLimit(size_t* out, CUlimit limit);
CUresult cuCtxSetLimit(CUlimit limit, size_t size);
CUresult cuCtxGetCacheConfig(CUfunc_cache* config);
CUresult cuCtxSetCacheConfig(CUfunc_cache config);
CUresult cuCtxGetSharedMemConfig(CUsharedconfig* config);
CUresult cuCtxSetSharedMemConfig(CUsharedconfig config);
CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest);
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags);
CUresult cuCtxDisablePeerAccess(CUcontext peer);
CUresult cuCtxAttach(CUcontext* out, unsigned flags);
CUresult cuCtxResetPersistingL2Cache();
CUresult cuProfilerStart();
CUresult cuProfilerStop();

// Modules and libraries.
CUresult cuModuleLoadDataEx(CUmodule* out, const void* image, unsigned option_count,
                            CUjit_option* options, void** values);
CUresult cuModuleLoadData(CUmodule* out, const void* image);
CUresult cuModuleLoadFatBinary(CUmodule* out, const void* image);
CUresult cuModuleLoad(CUmodule* out, const char* path);
CUresult cuModuleUnload(CUmodule module);
CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode);
CUresult cuModuleGetFunction(CUfunction* out, CUmodule module, const char* name);
CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module);
CUresult cuModuleEnumerateFunctions(CUfunction* out, unsigned room, CUmodule module);
CUresult cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* size, CUmodule module,
                              const char* name);
CUresult cuLibraryLoadData(CUlibrary* out, const void* image, CUjit_option* jit_options,
                           void** jit_values, unsigned jit_count, CUlibraryOption* options,
                           void** values, unsigned option_count);
CUresult cuLibraryLoadFromFile(CUlibrary* out, const char* path, CUjit_option* jit_options,
                               void** jit_values, unsigned jit_count, CUlibraryOption* options,
                               void** values, unsigned option_count);
CUresult cuLibraryUnload(CUlibrary library);
CUresult cuLibraryGetKernel(CUkernel* out, CUlibrary library, const char* name);
CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library);
CUresult cuLibraryEnumerateKernels(CUkernel* out, unsigned room, CUlibrary library);
CUresult cuLibraryGetModule(CUmodule* out, CUlibrary library);
CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library,
                            const char* name);
CUresult cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary library,
                             const char* name);

// Linking.
CUresult cuLinkCreate_v2(unsigned option_count, CUjit_option* options, void** values,
                         CUlinkState* out);
CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void* data, size_t size,
                          const char* name, unsigned option_count, CUjit_option* options,
                          void** values);
CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char* path,
                          unsigned option_count, CUjit_option* options, void** values);
CUresult cuLinkComplete(CUlinkState state, void** image, size_t* size);
CUresult cuLinkDestroy(CUlinkState state);

// Functions, kernels and occupancy.
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle);
CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value);
CUresult cuFuncSetBlockShape(CUfunction handle, int x, int y, int z);
CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config);
CUresult cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig config);
CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t* offset, size_t* size);
CUresult cuFuncGetModule(CUmodule* module, CUfunction function);
CUresult cuFuncGetName(const char** name, CUfunction function);
CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function);
CUresult cuFuncLoad(CUfunction handle);
CUresult cuKernelGetFunction(CUfunction* out, CUkernel kernel);
CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel);
CUresult cuKernelGetName(const char** name, CUkernel kernel);
CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice ordinal);
CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice ordinal);
CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice ordinal);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size);
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction handle,
                                                              int threads, size_t dynamic_shared,
                                                              unsigned flags);
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t dynamic_shared);
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid_size, int* block_size,
                                                   CUfunction handle, CUoccupancyB2DSize shared_for,
                                                   size_t dynamic_shared, int limit,
                                                   unsigned flags);
CUresult cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, CUfunction function,
                                          CUoccupancyB2DSize shared_for, size_t dynamic_shared,
                                          int limit);
CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* size, CUfunction handle, int wanted,
                                                 int threads);

// Launches.
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra);
CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** parameters);
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra);

// Allocation.
CUresult cuMemGetInfo_v2(size_t* free, size_t* total);
CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size);
CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                            unsigned element_size);
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags);
CUresult cuMemFree_v2(CUdeviceptr address);
CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream handle);
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle);
CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags);
CUresult cuMemAllocHost_v2(void** pointer, size_t size);
CUresult cuMemFreeHost(void* pointer);
CUresult cuMemHostRegister_v2(void* pointer, size_t size, unsigned flags);
CUresult cuMemHostUnregister(void* pointer);
CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned flags);
CUresult cuMemHostGetFlags(unsigned* flags, void* pointer);
CUresult cuMemGetAddressRange_v2(CUdeviceptr* start, size_t* size, CUdeviceptr address);

// Unified addressing.
CUresult cuPointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address);
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** outs,
                                CUdeviceptr address);
CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice ordinal);
CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice,
                        CUmemLocation location);
CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice ordinal, CUstream handle);
CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                               unsigned flags, CUstream stream);
CUresult cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, size_t size, unsigned flags);
CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute,
                               CUdeviceptr address);
CUresult cuMemRangeGetAttribute(void* out, size_t out_size, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t size);
CUresult cuMemRangeGetAttributes(void** outs, size_t* out_sizes, CUmem_range_attribute* attributes,
                                 size_t count, CUdeviceptr address, size_t size);

// Copies and fills.
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size);
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size);
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream);
CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size);
CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream);
CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size);
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);
CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size);
CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream);
CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D* copy);
CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D* copy);
CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* copy, CUstream stream);
CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D* copy);
CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* copy, CUstream stream);
CUresult cuMemsetD8_v2(CUdeviceptr to, uint8_t value, size_t count);
CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count, CUstream stream);
CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, uint8_t value, size_t count, size_t rows);
CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t value, size_t count, size_t rows,
                           CUstream stream);
CUresult cuMemsetD16_v2(CUdeviceptr to, uint16_t value, size_t count);
CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count, CUstream stream);
CUresult cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, uint16_t value, size_t count, size_t rows);
CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t value, size_t count, size_t rows,
                            CUstream stream);
CUresult cuMemsetD32_v2(CUdeviceptr to, uint32_t value, size_t count);
CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count, CUstream stream);
CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, uint32_t value, size_t count, size_t rows);
CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t value, size_t count, size_t rows,
                            CUstream stream);
CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D* copy);
CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D* copy, CUstream stream);
CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* starts, size_t attribute_count,
                            size_t* failed, CUstream stream);
CUresult cuMemcpyBatchAsync_v2(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                               CUmemcpyAttributes* attributes, size_t* starts,
                               size_t attribute_count, CUstream stream);

// Streams.
CUresult cuStreamCreateWithPriority(CUstream* out, unsigned flags, int priority);
CUresult cuStreamCreate(CUstream* out, unsigned flags);
CUresult cuStreamDestroy_v2(CUstream handle);
CUresult cuStreamQuery(CUstream handle);
CUresult cuStreamSynchronize(CUstream handle);
CUresult cuStreamGetFlags(CUstream handle, unsigned* flags);
CUresult cuStreamGetPriority(CUstream handle, int* priority);
CUresult cuStreamGetCtx(CUstream handle, CUcontext* context);
CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext* context, void** green_context);
CUresult cuStreamGetDevice(CUstream handle, CUdevice* device);
CUresult cuStreamGetId(CUstream handle, uint64_t* id);
CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data,
                             unsigned flags);
CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data);
CUresult cuStreamGetAttribute(CUstream handle, CUlaunchAttributeID id,
                              CUlaunchAttributeValue* value);
CUresult cuStreamSetAttribute(CUstream handle, CUlaunchAttributeID id,
                              const CUlaunchAttributeValue* value);
CUresult cuStreamCopyAttributes(CUstream to_handle, CUstream from_handle);

// Events.
CUresult cuEventCreate(CUevent* out, unsigned flags);
CUresult cuEventDestroy_v2(CUevent event);
CUresult cuEventRecord(CUevent event, CUstream handle);
CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags);
CUresult cuEventQuery(CUevent event);
CUresult cuEventSynchronize(CUevent event);
CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end);
CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags);

}  // extern "C"
