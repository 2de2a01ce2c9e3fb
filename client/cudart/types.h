// The types of the CUDA runtime API that differ from the driver API's, as its manual gives them.
// Its streams, events, flags and attributes are the driver's.
#pragma once

#include <cstddef>

#include "client/shim/api/cuda_graph_types.h"
#include "client/shim/api/cuda_structs.h"
#include "client/shim/api/cuda_textures.h"
#include "client/shim/api/cuda_types.h"

// The runtime numbers its errors as the driver does, and has more.
#define PTXD_RUNTIME_ERROR(name, value, ...) inline constexpr CUresult name{value};
#include "client/cudart/errors.inc"
#undef PTXD_RUNTIME_ERROR

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};

enum cudaMemcpyKind : unsigned {
  cudaMemcpyHostToHost = 0,
  cudaMemcpyHostToDevice = 1,
  cudaMemcpyDeviceToHost = 2,
  cudaMemcpyDeviceToDevice = 3,
  cudaMemcpyDefault = 4,
};

enum cudaMemoryType : int {
  cudaMemoryTypeUnregistered = 0,
  cudaMemoryTypeHost = 1,
  cudaMemoryTypeDevice = 2,
  cudaMemoryTypeManaged = 3,
};

struct cudaPos {
  size_t x, y, z;
};

struct cudaExtent {
  size_t width, height, depth;
};

struct cudaPitchedPtr {
  const void* ptr;
  size_t pitch, xsize, ysize;
};

struct cudaMemcpy3DParms {
  void* srcArray;
  cudaPos srcPos;
  cudaPitchedPtr srcPtr;
  void* dstArray;
  cudaPos dstPos;
  cudaPitchedPtr dstPtr;
  cudaExtent extent;
  cudaMemcpyKind kind;
};

struct cudaMemcpy3DPeerParms {
  void* srcArray;
  cudaPos srcPos;
  cudaPitchedPtr srcPtr;
  int srcDevice;
  void* dstArray;
  cudaPos dstPos;
  cudaPitchedPtr dstPtr;
  int dstDevice;
  cudaExtent extent;
};

struct cudaKernelNodeParams {
  const void* func;
  dim3 gridDim, blockDim;
  unsigned sharedMemBytes;
  void** kernelParams;
  void** extra;
};

// For the types that it does not name, and for an allocation, it is the driver's.
struct cudaGraphNodeParams {
  CUgraphNodeType type;
  int reserved0[3];
  union {
    int64_t reserved1[29];
    cudaKernelNodeParams kernel;
    struct {
      int flags[4];
      cudaMemcpy3DParms copyParams;
    } memcpy;
    CUDA_MEM_ALLOC_NODE_PARAMS alloc;
  };
  int64_t reserved2;
};

struct cudaChannelFormatDesc {
  int x, y, z, w, f;
};

// CUDA 13 adds a field of flags, which must be zero.
struct cudaResourceDesc {
  CUresourcetype resType;
  union {
    CUarray array;
    CUmipmappedArray mipmap;
    // Linear memory has only a width, which is in bytes.
    struct {
      CUdeviceptr devPtr;
      cudaChannelFormatDesc desc;
      size_t width, height, pitchInBytes;
    } memory;
  } res;
};

enum cudaTextureReadMode : unsigned {
  cudaReadModeElementType = 0,
  cudaReadModeNormalizedFloat = 1
};

struct cudaTextureDesc {
  CUaddress_mode addressMode[3];
  CUfilter_mode filterMode;
  cudaTextureReadMode readMode;
  int sRGB;
  float borderColor[4];
  int normalizedCoords;
  unsigned maxAnisotropy;
  CUfilter_mode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  int disableTrilinearOptimization, seamlessCubemap;
};

// CUDA 13 adds reserved fields, as the driver's has.
struct cudaResourceViewDesc {
  CUresourceViewFormat format;
  size_t width, height, depth;
  unsigned firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer;
};

// This and the next leave out the reserved fields at their end.
struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
};

struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA;
  int maxDynamicSharedSizeBytes, preferredShmemCarveout;
  int cluster[6];
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  CUstream stream;
  CUlaunchAttribute* attrs;
  unsigned numAttrs;
};
