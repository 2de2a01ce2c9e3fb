// Texture and surface objects: the driver's, with their descriptions converted.
#include "client/cudart/texture.h"

#include <algorithm>

#include "client/cudart/entry.h"

namespace ptxd::cudart {
namespace {

CUresult ToDriverResource(const cudaResourceDesc* given, CUDA_RESOURCE_DESC* out) {
  PTXD_REQUIRE(given != nullptr && given->resType <= CU_RESOURCE_TYPE_PITCH2D);
  *out = {.resType = given->resType};
  if (given->resType == CU_RESOURCE_TYPE_ARRAY)
    return Put(&out->res.array.hArray, given->res.array);
  if (given->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    return Put(&out->res.mipmap.hMipmappedArray, given->res.mipmap);
  }
  const auto& memory = given->res.memory;
  auto& rows = out->res.pitch2D;
  rows = {.devPtr = memory.devPtr, .width = memory.width};
  if (given->resType == CU_RESOURCE_TYPE_PITCH2D) {
    rows.height = memory.height;
    rows.pitchInBytes = memory.pitchInBytes;
  }
  return ToDriverFormat(memory.desc, &rows.format, &rows.numChannels);
}

cudaResourceDesc ToRuntimeResource(const CUDA_RESOURCE_DESC& given) {
  if (given.resType == CU_RESOURCE_TYPE_ARRAY)
    return {given.resType, {.array = given.res.array.hArray}};
  if (given.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    return {given.resType, {.mipmap = given.res.mipmap.hMipmappedArray}};
  }
  const auto& rows = given.res.pitch2D;
  return {given.resType,
          {.memory = {rows.devPtr, ToRuntimeFormat(rows.format, rows.numChannels), rows.width,
                      rows.height, rows.pitchInBytes}}};
}

// The driver takes or refuses these mistakes without telling them apart.
CUresult CheckReadMode(const CUDA_RESOURCE_DESC& resource, const cudaTextureDesc& sampling) {
  CUDA_ARRAY3D_DESCRIPTOR shape{.Format = resource.res.linear.format};
  CUarray array = resource.res.array.hArray;
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    PTXD_TRY(cuMipmappedArrayGetLevel(&array, resource.res.mipmap.hMipmappedArray, 0));
  }
  if (resource.resType < CU_RESOURCE_TYPE_LINEAR)
    PTXD_TRY(cuArray3DGetDescriptor_v2(&shape, array));
  if (shape.Format > CU_AD_FORMAT_SIGNED_INT32) return CUDA_SUCCESS;
  if (sampling.readMode == cudaReadModeNormalizedFloat) {
    return ToRuntimeFormat(shape.Format, 1).x == 32 ? cudaErrorInvalidNormSetting : CUDA_SUCCESS;
  }
  const bool filters = sampling.filterMode == CU_TR_FILTER_MODE_LINEAR &&
                       resource.resType != CU_RESOURCE_TYPE_LINEAR;
  return filters ? cudaErrorInvalidFilterSetting : CUDA_SUCCESS;
}

}  // namespace

CUresult CreateTextureObject(CUtexObject* out, const cudaResourceDesc* resource,
                             const cudaTextureDesc* sampling, const cudaResourceViewDesc* view) {
  CUDA_RESOURCE_DESC memory;
  PTXD_TRY(ToDriverResource(resource, &memory));
  PTXD_REQUIRE(sampling != nullptr && sampling->readMode <= cudaReadModeNormalizedFloat);
  const cudaTextureDesc& s = *sampling;
  if (view == nullptr || view->format == CU_RES_VIEW_FORMAT_NONE)
    PTXD_TRY(CheckReadMode(memory, s));
  CUDA_TEXTURE_DESC how{
      .filterMode = s.filterMode,
      .flags = (s.readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0) |
               (s.normalizedCoords != 0 ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
               (s.sRGB != 0 ? CU_TRSF_SRGB : 0) |
               (s.disableTrilinearOptimization != 0 ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
               (s.seamlessCubemap != 0 ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
      .maxAnisotropy = s.maxAnisotropy,
      .mipmapFilterMode = s.mipmapFilterMode,
      .mipmapLevelBias = s.mipmapLevelBias,
      .minMipmapLevelClamp = s.minMipmapLevelClamp,
      .maxMipmapLevelClamp = s.maxMipmapLevelClamp};
  std::ranges::copy(s.addressMode, how.addressMode);
  std::ranges::copy(s.borderColor, how.borderColor);
  if (view == nullptr) return cuTexObjectCreate(out, &memory, &how, nullptr);
  const CUDA_RESOURCE_VIEW_DESC part{
      view->format,           view->width,           view->height,     view->depth,
      view->firstMipmapLevel, view->lastMipmapLevel, view->firstLayer, view->lastLayer};
  return cuTexObjectCreate(out, &memory, &how, &part);
}

CUresult GetTextureObjectResourceDesc(cudaResourceDesc* out, CUtexObject texture) {
  CUDA_RESOURCE_DESC resource;
  PTXD_TRY(cuTexObjectGetResourceDesc(&resource, texture));
  return Put(out, ToRuntimeResource(resource));
}

CUresult GetTextureObjectTextureDesc(cudaTextureDesc* out, CUtexObject texture) {
  CUDA_TEXTURE_DESC how;
  PTXD_TRY(cuTexObjectGetTextureDesc(&how, texture));
  const auto has = [&](unsigned flag) { return (how.flags & flag) != 0; };
  cudaTextureDesc s{.filterMode = how.filterMode,
                    .readMode = has(CU_TRSF_READ_AS_INTEGER) ? cudaReadModeElementType
                                                             : cudaReadModeNormalizedFloat,
                    .sRGB = has(CU_TRSF_SRGB),
                    .normalizedCoords = has(CU_TRSF_NORMALIZED_COORDINATES),
                    .maxAnisotropy = how.maxAnisotropy,
                    .mipmapFilterMode = how.mipmapFilterMode,
                    .mipmapLevelBias = how.mipmapLevelBias,
                    .minMipmapLevelClamp = how.minMipmapLevelClamp,
                    .maxMipmapLevelClamp = how.maxMipmapLevelClamp,
                    .disableTrilinearOptimization = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
                    .seamlessCubemap = has(CU_TRSF_SEAMLESS_CUBEMAP)};
  std::ranges::copy(how.addressMode, s.addressMode);
  std::ranges::copy(how.borderColor, s.borderColor);
  return Put(out, s);
}

CUresult GetTextureObjectResourceViewDesc(cudaResourceViewDesc* out, CUtexObject texture) {
  CUDA_RESOURCE_VIEW_DESC view;
  PTXD_TRY(cuTexObjectGetResourceViewDesc(&view, texture));
  return Put(out, cudaResourceViewDesc{view.format, view.width, view.height, view.depth,
                                       view.firstMipmapLevel, view.lastMipmapLevel, view.firstLayer,
                                       view.lastLayer});
}

CUresult CreateSurfaceObject(CUsurfObject* out, const cudaResourceDesc* resource) {
  CUDA_RESOURCE_DESC memory;
  PTXD_TRY(ToDriverResource(resource, &memory));
  return cuSurfObjectCreate(out, &memory);
}

CUresult GetSurfaceObjectResourceDesc(cudaResourceDesc* out, CUsurfObject surface) {
  CUDA_RESOURCE_DESC resource;
  PTXD_TRY(cuSurfObjectGetResourceDesc(&resource, surface));
  return Put(out, ToRuntimeResource(resource));
}

CUresult DeviceGetTexture1DLinearMaxWidth(size_t* width, const cudaChannelFormatDesc* format,
                                          int device) {
  CUDA_ARRAY_DESCRIPTOR shape;
  PTXD_REQUIRE(format != nullptr);
  PTXD_TRY(ToDriverFormat(*format, &shape.Format, &shape.NumChannels));
  return cuDeviceGetTexture1DLinearMaxWidth(width, shape.Format, shape.NumChannels, device);
}

}  // namespace ptxd::cudart
