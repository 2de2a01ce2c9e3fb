#include "client/shim/texture.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <span>

#include "client/shim/allocations.h"
#include "client/shim/array.h"

namespace ptxd::shim {
namespace {

using Levels = std::span<const std::shared_ptr<Array>>;

void SetFormat(const TexelFormat& format, TextureDescriptor& d) {
  d.encoding = format.encoding;
  d.channel_bytes = format.channel_bytes;
  d.channels = format.channels;
}

CUresult ReadViewFormat(CUresourceViewFormat view, TexelFormat* format) {
  PTXD_REQUIRE(view <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7);
  if (view == CU_RES_VIEW_FORMAT_NONE) return CUDA_SUCCESS;
  if (view >= CU_RES_VIEW_FORMAT_UNSIGNED_BC1) return ReadFormat(CU_AD_FORMAT_BC1_UNORM, 4, format);
  constexpr CUarray_format kFormats[] = {CU_AD_FORMAT_UNSIGNED_INT8,  CU_AD_FORMAT_SIGNED_INT8,
                                         CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_SIGNED_INT16,
                                         CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32,
                                         CU_AD_FORMAT_HALF,           CU_AD_FORMAT_FLOAT};
  const size_t bytes = format->bytes();
  PTXD_TRY(ReadFormat(kFormats[(view - 1) / 3], 1U << (view - 1) % 3, format));
  PTXD_REQUIRE(format->bytes() == bytes);
  return CUDA_SUCCESS;
}

CUresult DescribeLevels(Levels levels, const CUDA_RESOURCE_VIEW_DESC* view, TextureDescriptor& d) {
  const Array& whole = *levels[0];
  const bool is_layered = (whole.shape.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  const bool is_cube = (whole.shape.Flags & CUDA_ARRAY3D_CUBEMAP) != 0;
  TexelFormat format = whole.format;
  size_t first_layer = 0;
  d.layers = whole.has_layers() ? whole.slices() : 1;
  if (view != nullptr) {
    PTXD_TRY(ReadViewFormat(view->format, &format));
    PTXD_REQUIRE(view->width == whole.shape.Width && view->height == whole.shape.Height &&
                 view->depth == whole.shape.Depth);
    PTXD_REQUIRE(view->firstMipmapLevel <= view->lastMipmapLevel &&
                 view->lastMipmapLevel < levels.size());
    PTXD_REQUIRE(view->firstLayer <= view->lastLayer && view->lastLayer < d.layers);
    levels = levels.first(view->lastMipmapLevel + 1).subspan(view->firstMipmapLevel);
    if (is_layered) {
      first_layer = view->firstLayer;
      d.layers = view->lastLayer - view->firstLayer + 1;
      PTXD_REQUIRE(!is_cube || d.layers % 6 == 0);
    }
  }
  SetFormat(format, d);
  const Array& first = *levels[0];
  d.pitch = first.pitch();
  d.size[0] = first.shape.Width;
  d.size[1] = first.rows();
  d.size[2] = first.has_layers() ? 1 : first.slices();
  d.array_size = is_layered ? d.layers / (is_cube ? 6 : 1) : 0;
  for (const std::shared_ptr<Array>& level : levels) {
    d.level_data[d.levels++] = level->data + first_layer * level->rows() * level->pitch();
  }
  d.data = d.level_data[0];
  if (!is_cube) PTXD_REQUIRE((d.flags & kTextureSeamless) == 0);
  return CUDA_SUCCESS;
}

bool IsWithin(size_t size, CUdevice_attribute limit) {
  return size <= static_cast<size_t>(ImageLimit(limit));
}

CUresult DescribeMemory(const CUDA_RESOURCE_DESC& resource, TextureDescriptor& d) {
  // The two start alike.
  const auto& linear = resource.res.linear;
  const auto& rows = resource.res.pitch2D;
  TexelFormat format;
  PTXD_TRY(ReadFormat(linear.format, linear.numChannels, &format));
  PTXD_REQUIRE(linear.devPtr % kTextureAlignment == 0 && FindAllocation(linear.devPtr).has_value());
  PTXD_REQUIRE((d.flags & kTextureSeamless) == 0);
  SetFormat(format, d);
  d.data = d.level_data[0] = linear.devPtr;
  d.size[1] = d.size[2] = d.layers = d.levels = 1;
  d.flags |= kTextureInLinearMemory;
  if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    const size_t width = linear.sizeInBytes / format.bytes();
    PTXD_REQUIRE(IsWithin(width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
    d.size[0] = width;
    // It has no modes, and a fetch outside it gives zero.
    d.flags &= ~(kTextureNormalized | kTextureFilters);
    std::ranges::fill(d.address_modes, kAddressBorder);
    std::ranges::fill(d.border, 0);
    return CUDA_SUCCESS;
  }
  PTXD_REQUIRE(IsWithin(rows.width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH) &&
               IsWithin(rows.height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) &&
               IsWithin(rows.pitchInBytes, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH));
  PTXD_REQUIRE(rows.width != 0 && rows.height != 0 &&
               rows.pitchInBytes % kTexturePitchAlignment == 0 &&
               rows.pitchInBytes >= rows.width * format.bytes());
  d.pitch = rows.pitchInBytes;
  d.size[0] = rows.width;
  d.size[1] = rows.height;
  return CUDA_SUCCESS;
}

CUresult DescribeResource(const CUDA_RESOURCE_DESC& resource, const CUDA_RESOURCE_VIEW_DESC* view,
                          TextureDescriptor& d) {
  PTXD_REQUIRE(resource.resType <= CU_RESOURCE_TYPE_PITCH2D && resource.flags == 0);
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    std::shared_ptr<Array> array;
    PTXD_TRY(Look(ToAddress(resource.res.array.hArray), &array));
    return DescribeLevels({&array, 1}, view, d);
  }
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    std::shared_ptr<Mipmap> mipmap;
    PTXD_TRY(Look(ToAddress(resource.res.mipmap.hMipmappedArray), &mipmap));
    // It has no other kind of coordinates, whatever the program asks for.
    d.flags |= kTextureNormalized;
    return DescribeLevels(mipmap->levels, view, d);
  }
  PTXD_REQUIRE(view == nullptr);
  return DescribeMemory(resource, d);
}

// Lets the fetches that kernels have inline do without the general sampler.
void ChoosePaths(TextureDescriptor& d) {
  if (d.channel_bytes != 4 || d.levels != 1) return;
  d.width_of_words[std::countr_zero(d.channels)] = d.size[0];
  const bool is_normalized = (d.flags & kTextureNormalized) != 0;
  const auto clamps = [&](uint32_t mode) {
    return mode == kAddressClamp || (!is_normalized && mode <= kAddressMirror);
  };
  if (d.channels != 1 || !clamps(d.address_modes[0]) || !clamps(d.address_modes[1]) ||
      uint64_t{d.pitch} * d.size[1] > UINT32_MAX) {
    return;
  }
  const bool filters = (d.flags & kTextureFilters) != 0 && d.encoding == kTexelFloat;
  d.path = filters ? kPathBilinear : kPathPoint;
  for (const int axis : {0, 1}) {
    const uint32_t size = d.size[axis];
    d.scale[axis] = static_cast<float>((is_normalized ? size : 1) * (filters ? 256 : 1));
    d.limit[axis] = static_cast<float>(filters ? size * 256 - 128 : size - 1);
  }
}

}  // namespace

CUresult CheckSampling(const CUDA_TEXTURE_DESC& sampling) {
  constexpr unsigned kFlags = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES |
                              CU_TRSF_SRGB | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION |
                              CU_TRSF_SEAMLESS_CUBEMAP;
  PTXD_REQUIRE((sampling.flags & ~kFlags) == 0 &&
               std::ranges::max(sampling.addressMode) <= CU_TR_ADDRESS_MODE_BORDER &&
               std::max(sampling.filterMode, sampling.mipmapFilterMode) <=
                   CU_TR_FILTER_MODE_LINEAR);
  return CUDA_SUCCESS;
}

void DescribeSampling(const CUDA_TEXTURE_DESC& sampling, TextureDescriptor& d) {
  constexpr uint32_t kModes[] = {kAddressWrap, kAddressClamp, kAddressMirror, kAddressBorder};
  for (int i = 0; i < 3; ++i) d.address_modes[i] = kModes[sampling.addressMode[i]];
  if (sampling.filterMode == CU_TR_FILTER_MODE_LINEAR) d.flags |= kTextureFilters;
  if (sampling.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR) d.flags |= kTextureFiltersLevels;
  if ((sampling.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0) d.flags |= kTextureNormalized;
  if ((sampling.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0) d.flags |= kTextureSeamless;
  d.level_bias = sampling.mipmapLevelBias;
  d.min_level = sampling.minMipmapLevelClamp;
  d.max_level = sampling.maxMipmapLevelClamp;
  std::memcpy(d.border, sampling.borderColor, sizeof d.border);
}

CUresult DescribeTexture(const CUDA_RESOURCE_DESC& resource, const CUDA_TEXTURE_DESC& sampling,
                         const CUDA_RESOURCE_VIEW_DESC* view, TextureDescriptor* out) {
  PTXD_TRY(CheckSampling(sampling));
  TextureDescriptor d{.tag = kTextureTag};
  DescribeSampling(sampling, d);
  PTXD_TRY(DescribeResource(resource, view, d));
  if ((sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0 && d.channel_bytes < 4) {
    if (d.encoding == kTexelUnsigned) d.encoding = kTexelUnorm;
    if (d.encoding == kTexelSigned) d.encoding = kTexelSnorm;
  }
  if ((sampling.flags & CU_TRSF_SRGB) != 0 && d.encoding == kTexelUnorm && d.channel_bytes == 1) {
    d.flags |= kTextureSrgb;
  }
  ChoosePaths(d);
  return Put(out, d);
}

CUresult DescribeSurface(CUarray array, TextureDescriptor* out) {
  *out = {.tag = kSurfaceTag};
  return DescribeResource({CU_RESOURCE_TYPE_ARRAY, {.array = {array}}}, nullptr, *out);
}

}  // namespace ptxd::shim
