// The runtime functions that are more than a driver function under another name. Each has the
// parameters of the one that entry_points.inc exports it as.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/cudart/types.h"

namespace ptxd::cudart {

// Devices, in device.cc.
CUresult GetDeviceCount(int* count);
CUresult GetDevice(int* device);
CUresult SetDevice(int device);
CUresult ChooseDevice(int* device, const void* properties);
CUresult SetValidDevices(const int* devices, int count);
CUresult InitDevice(int device, unsigned device_flags, unsigned flags);
CUresult GetDeviceFlags(unsigned* flags);
CUresult SetDeviceFlags(unsigned flags);
CUresult DeviceReset();
CUresult EnablePeerAccess(int peer, unsigned flags);
CUresult DisablePeerAccess(int peer);
// For the cudaDeviceProp of CUDA `kMajor`: 11, 12 or 13.
template <int kMajor>
CUresult GetDeviceProperties(void* properties, int device);

// Memory, in memory.cc.
CUresult Malloc(CUdeviceptr* address, size_t size);
CUresult MallocManaged(CUdeviceptr* address, size_t size, unsigned flags);
CUresult MallocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height);
CUresult Malloc3D(cudaPitchedPtr* memory, cudaExtent extent);
CUresult PointerGetAttributes(cudaPointerAttributes* attributes, CUdeviceptr address);
CUresult GetSymbolAddress(CUdeviceptr* address, const void* symbol);
CUresult GetSymbolSize(size_t* size, const void* symbol);

// Copies and fills, in copy.cc. Those with no stream get kSynchronous for it.
inline const auto kSynchronous = reinterpret_cast<CUstream>(-1);
CUresult Memcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind, CUstream stream);
CUresult Memcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                  size_t height, cudaMemcpyKind kind, CUstream stream);
CUresult Memcpy3D(const cudaMemcpy3DParms* copy, CUstream stream);
CUresult Memcpy3DPeer(const cudaMemcpy3DPeerParms* copy, CUstream stream);
CUresult MemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size,
                    CUstream stream);
CUresult MemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                        cudaMemcpyKind kind, CUstream stream);
CUresult MemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                          cudaMemcpyKind kind, CUstream stream);
CUresult Memset(CUdeviceptr to, int value, size_t size, CUstream stream);
CUresult Memset2D(CUdeviceptr to, size_t pitch, int value, size_t width, size_t height,
                  CUstream stream);
CUresult Memset3D(cudaPitchedPtr to, int value, cudaExtent extent, CUstream stream);

// Not entry points, but shared with graphs' nodes. The second gives the part of a variable that a
// copy names, and `wrong` is the direction that cannot have it.
CUresult ToDriverCopy(const cudaMemcpy3DParms* copy, CUDA_MEMCPY3D* box);
CUresult FindPart(const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                  cudaMemcpyKind wrong, void** part);

// As Memcpy3D, but widths and places in arrays count bytes.
CUresult CopyBytes(const cudaMemcpy3DParms& copy, CUstream stream);
// Turns the width and the places in arrays from texels into bytes, or back.
CUresult ScaleCopy(cudaMemcpy3DParms& copy, bool to_bytes);

// Kernels, in launch.cc.
CUresult PushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream);
CUresult PopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream);
CUresult LaunchKernel(CUfunction function, dim3 grid, dim3 block, void** parameters, size_t shared,
                      CUstream stream);
CUresult LaunchCooperativeKernel(CUfunction function, dim3 grid, dim3 block, void** parameters,
                                 size_t shared, CUstream stream);
CUresult LaunchKernelEx(const cudaLaunchConfig_t* config, CUfunction function, void** parameters);
CUresult FuncGetAttributes(cudaFuncAttributes* attributes, CUfunction function);
CUresult GetKernel(CUfunction* kernel, const void* host);
CUresult GetFuncBySymbol(CUfunction* function, const void* host);

}  // namespace ptxd::cudart
