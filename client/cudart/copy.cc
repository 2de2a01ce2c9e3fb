// Every copy is the driver's 3D copy, and every fill its 2D fill.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "client/cudart/calls.h"
#include "client/cudart/entry.h"
#include "client/cudart/registry.h"
#include "client/cudart/texture.h"

extern "C" {
decltype(cuMemcpy3D_v2) cuMemcpy3D_v2_ptds;
decltype(cuMemsetD2D8_v2) cuMemsetD2D8_v2_ptds;
}

namespace ptxd::cudart {
namespace {

CUmemorytype TypeOf(cudaMemcpyKind kind, cudaMemcpyKind with_device) {
  if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
  return kind == with_device || kind == cudaMemcpyDeviceToDevice ? CU_MEMORYTYPE_DEVICE
                                                                 : CU_MEMORYTYPE_HOST;
}

CUresult ToBox(const cudaMemcpy3DParms* copy, CUDA_MEMCPY3D* box) {
  if (copy->kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  const auto& [width, height, depth] = copy->extent;
  const bool has_rows = height != 0 && depth != 0 && (height > 1 || depth > 1);
  if (has_rows && ((copy->srcArray == nullptr && copy->srcPtr.pitch < width) ||
                   (copy->dstArray == nullptr && copy->dstPtr.pitch < width))) {
    return cudaErrorInvalidPitchValue;
  }
  *box = {.srcXInBytes = copy->srcPos.x,
          .srcY = copy->srcPos.y,
          .srcZ = copy->srcPos.z,
          .srcMemoryType = TypeOf(copy->kind, cudaMemcpyDeviceToHost),
          .srcHost = copy->srcPtr.ptr,
          .srcDevice = ToAddress(copy->srcPtr.ptr),
          .srcArray = copy->srcArray,
          .srcPitch = copy->srcPtr.pitch,
          .srcHeight = copy->srcPtr.ysize,
          .dstXInBytes = copy->dstPos.x,
          .dstY = copy->dstPos.y,
          .dstZ = copy->dstPos.z,
          .dstMemoryType = TypeOf(copy->kind, cudaMemcpyHostToDevice),
          .dstHost = const_cast<void*>(copy->dstPtr.ptr),
          .dstDevice = ToAddress(copy->dstPtr.ptr),
          .dstArray = copy->dstArray,
          .dstPitch = copy->dstPtr.pitch,
          .dstHeight = copy->dstPtr.ysize,
          .WidthInBytes = width,
          .Height = height,
          .Depth = depth};
  for (auto [array, type] :
       {std::pair(box->srcArray, &box->srcMemoryType), {box->dstArray, &box->dstMemoryType}}) {
    if (array == nullptr) continue;
    if (*type == CU_MEMORYTYPE_HOST) return cudaErrorInvalidMemcpyDirection;
    *type = CU_MEMORYTYPE_ARRAY;
  }
  return CUDA_SUCCESS;
}

CUresult CopyBox(const CUDA_MEMCPY3D& box, CUstream stream) {
  if (box.WidthInBytes == 0 || box.Height == 0 || box.Depth == 0) return CUDA_SUCCESS;
  if (stream != kSynchronous) return cuMemcpy3DAsync_v2(&box, stream);
  return thread_state.per_thread ? cuMemcpy3D_v2_ptds(&box) : cuMemcpy3D_v2(&box);
}

// A synchronous copy between devices is ordered with the work of both.
CUresult CopyBetween(int to_device, int from_device, const cudaMemcpy3DParms& copy,
                     CUstream stream) {
  for (const int device : {to_device, from_device}) {
    CUcontext context;
    PTXD_TRY(PrimaryContext(device, &context));
    if (stream == kSynchronous) PTXD_TRY(cuCtxSynchronize_v2(context));
  }
  PTXD_TRY(Memcpy3D(&copy, stream));
  return stream == kSynchronous ? cuStreamSynchronize(ResolveStream(nullptr)) : CUDA_SUCCESS;
}

}  // namespace

CUresult FindPart(const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                  cudaMemcpyKind wrong, void** part) {
  CUdeviceptr address = 0;
  size_t whole = 0;
  PTXD_TRY(FindSymbol(symbol, &address, &whole));
  PTXD_REQUIRE(offset <= whole && size <= whole - offset);
  if (kind == cudaMemcpyHostToHost || kind == wrong) return cudaErrorInvalidMemcpyDirection;
  return Put(part, reinterpret_cast<void*>(address + offset));
}

CUresult ScaleCopy(cudaMemcpy3DParms& copy, bool to_bytes) {
  size_t texel = 0;
  const auto scale = [&](size_t& count) {
    count = to_bytes ? std::min(count, SIZE_MAX / texel) * texel : count / texel;
  };
  for (auto [array, x] :
       {std::pair(copy.srcArray, &copy.srcPos.x), {copy.dstArray, &copy.dstPos.x}}) {
    if (array == nullptr) continue;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    PTXD_TRY(cuArray3DGetDescriptor_v2(&shape, static_cast<CUarray>(array)));
    PTXD_REQUIRE(texel == 0 || texel == TexelBytes(shape));
    texel = TexelBytes(shape);
    scale(*x);
  }
  if (texel != 0) scale(copy.extent.width);
  return CUDA_SUCCESS;
}

CUresult ToDriverCopy(const cudaMemcpy3DParms* copy, CUDA_MEMCPY3D* box) {
  PTXD_REQUIRE(copy != nullptr);
  PTXD_REQUIRE((copy->srcArray == nullptr || copy->srcPtr.ptr == nullptr) &&
               (copy->dstArray == nullptr || copy->dstPtr.ptr == nullptr));
  cudaMemcpy3DParms in_bytes = *copy;
  PTXD_TRY(ScaleCopy(in_bytes, true));
  return ToBox(&in_bytes, box);
}

CUresult CopyBytes(const cudaMemcpy3DParms& copy, CUstream stream) {
  CUDA_MEMCPY3D box;
  PTXD_TRY(ToBox(&copy, &box));
  return CopyBox(box, stream);
}

CUresult Memcpy3D(const cudaMemcpy3DParms* copy, CUstream stream) {
  CUDA_MEMCPY3D box;
  PTXD_TRY(ToDriverCopy(copy, &box));
  return CopyBox(box, stream);
}

CUresult Memcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                  size_t height, cudaMemcpyKind kind, CUstream stream) {
  const cudaMemcpy3DParms copy{.srcPtr = {from, from_pitch},
                               .dstPtr = {to, to_pitch},
                               .extent = {width, height, 1},
                               .kind = kind};
  return Memcpy3D(&copy, stream);
}

CUresult Memcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind, CUstream stream) {
  return Memcpy2D(to, size, from, size, size, 1, kind, stream);
}

CUresult Memcpy3DPeer(const cudaMemcpy3DPeerParms* copy, CUstream stream) {
  PTXD_REQUIRE(copy != nullptr);
  return CopyBetween(copy->dstDevice, copy->srcDevice,
                     {copy->srcArray, copy->srcPos, copy->srcPtr, copy->dstArray, copy->dstPos,
                      copy->dstPtr, copy->extent, cudaMemcpyDeviceToDevice},
                     stream);
}

CUresult MemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size,
                    CUstream stream) {
  return CopyBetween(
      to_device, from_device,
      {.srcPtr = {from}, .dstPtr = {to}, .extent = {size, 1, 1}, .kind = cudaMemcpyDeviceToDevice},
      stream);
}

CUresult MemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                        cudaMemcpyKind kind, CUstream stream) {
  void* to = nullptr;
  PTXD_TRY(FindPart(symbol, size, offset, kind, cudaMemcpyDeviceToHost, &to));
  return Memcpy(to, from, size, kind, stream);
}

CUresult MemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                          cudaMemcpyKind kind, CUstream stream) {
  void* from = nullptr;
  PTXD_TRY(FindPart(symbol, size, offset, kind, cudaMemcpyHostToDevice, &from));
  return Memcpy(to, from, size, kind, stream);
}

CUresult Memset2D(CUdeviceptr to, size_t pitch, int value, size_t width, size_t height,
                  CUstream stream) {
  const auto byte = static_cast<uint8_t>(value);
  if (stream != kSynchronous) return cuMemsetD2D8Async(to, pitch, byte, width, height, stream);
  return (thread_state.per_thread ? cuMemsetD2D8_v2_ptds : cuMemsetD2D8_v2)(to, pitch, byte, width,
                                                                            height);
}

CUresult Memset(CUdeviceptr to, int value, size_t size, CUstream stream) {
  return Memset2D(to, size, value, size, 1, stream);
}

CUresult Memset3D(cudaPitchedPtr to, int value, cudaExtent extent, CUstream stream) {
  if (extent.width == 0 || extent.height == 0) return CUDA_SUCCESS;
  PTXD_REQUIRE(extent.depth <= 1 || (extent.height <= to.ysize && extent.width <= to.pitch));
  for (size_t z = 0; z < extent.depth; ++z) {
    PTXD_TRY(Memset2D(ToAddress(to.ptr) + z * to.ysize * to.pitch, to.pitch, value, extent.width,
                      extent.height, stream));
  }
  return CUDA_SUCCESS;
}

}  // namespace ptxd::cudart
