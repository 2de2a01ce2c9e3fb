// As calls.h, for arrays, textures and surfaces.
#pragma once

#include <cstddef>

#include "client/cudart/types.h"

namespace ptxd::cudart {

// Not entry points. In array.cc.
cudaChannelFormatDesc ToRuntimeFormat(CUarray_format format, unsigned channels);
CUresult ToDriverFormat(const cudaChannelFormatDesc& given, CUarray_format* format,
                        unsigned* channels);
size_t TexelBytes(const CUDA_ARRAY3D_DESCRIPTOR& shape);

// Arrays, in array.cc.
CUresult Malloc3DArray(CUarray* array, const cudaChannelFormatDesc* format, cudaExtent extent,
                       unsigned flags);
CUresult MallocArray(CUarray* array, const cudaChannelFormatDesc* format, size_t width,
                     size_t height, unsigned flags);
CUresult MallocMipmappedArray(CUmipmappedArray* mipmap, const cudaChannelFormatDesc* format,
                              cudaExtent extent, unsigned levels, unsigned flags);
CUresult FreeArray(CUarray array);
CUresult FreeMipmappedArray(CUmipmappedArray mipmap);
CUresult ArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags,
                      CUarray array);
CUresult GetChannelDesc(cudaChannelFormatDesc* format, CUarray array);
CUresult Memcpy2DToArray(CUarray to, size_t x, size_t y, const void* from, size_t pitch,
                         size_t width, size_t height, cudaMemcpyKind kind, CUstream stream);
CUresult Memcpy2DFromArray(void* to, size_t pitch, CUarray from, size_t x, size_t y, size_t width,
                           size_t height, cudaMemcpyKind kind, CUstream stream);
CUresult Memcpy2DArrayToArray(CUarray to, size_t to_x, size_t to_y, CUarray from, size_t from_x,
                              size_t from_y, size_t width, size_t height, cudaMemcpyKind kind);
CUresult MemcpyToArray(CUarray to, size_t x, size_t y, const void* from, size_t size,
                       cudaMemcpyKind kind, CUstream stream);
CUresult MemcpyFromArray(void* to, CUarray from, size_t x, size_t y, size_t size,
                         cudaMemcpyKind kind, CUstream stream);
CUresult MemcpyArrayToArray(CUarray to, size_t to_x, size_t to_y, CUarray from, size_t from_x,
                            size_t from_y, size_t size, cudaMemcpyKind kind);

// Objects, in texture.cc.
CUresult CreateTextureObject(CUtexObject* out, const cudaResourceDesc* resource,
                             const cudaTextureDesc* sampling, const cudaResourceViewDesc* view);
CUresult GetTextureObjectResourceDesc(cudaResourceDesc* out, CUtexObject texture);
CUresult GetTextureObjectTextureDesc(cudaTextureDesc* out, CUtexObject texture);
CUresult GetTextureObjectResourceViewDesc(cudaResourceViewDesc* out, CUtexObject texture);
CUresult CreateSurfaceObject(CUsurfObject* out, const cudaResourceDesc* resource);
CUresult GetSurfaceObjectResourceDesc(cudaResourceDesc* out, CUsurfObject surface);
CUresult DeviceGetTexture1DLinearMaxWidth(size_t* width, const cudaChannelFormatDesc* format,
                                          int device);

}  // namespace ptxd::cudart
