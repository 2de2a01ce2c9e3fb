// Making, describing and destroying arrays. copy_api.cc has their copies.
#include <algorithm>
#include <bit>
#include <memory>
#include <vector>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/array.h"

namespace ptxd::shim {
namespace {

bool IsWithinLimits(const CUDA_ARRAY3D_DESCRIPTOR& shape, bool is_mipmapped) {
#define MOST(name) static_cast<size_t>(ImageLimit(CU_DEVICE_ATTRIBUTE_MAXIMUM_##name))
  const auto within = [&](size_t width, size_t height, size_t depth) {
    return shape.Width <= width && shape.Height <= height && shape.Depth <= depth;
  };
  const bool is_layered = (shape.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  if ((shape.Flags & CUDA_ARRAY3D_TEXTURE_GATHER) != 0) {
    return !is_layered && (shape.Flags & CUDA_ARRAY3D_CUBEMAP) == 0 && shape.Height != 0 &&
           within(MOST(TEXTURE2D_GATHER_WIDTH), MOST(TEXTURE2D_GATHER_HEIGHT), 0);
  }
  if ((shape.Flags & CUDA_ARRAY3D_CUBEMAP) != 0) {
    return shape.Width == shape.Height && shape.Depth != 0 && shape.Depth % 6 == 0 &&
           within(MOST(TEXTURECUBEMAP_WIDTH), shape.Height,
                  is_layered ? MOST(TEXTURECUBEMAP_LAYERED_LAYERS) : 6);
  }
  if (is_layered) {
    return shape.Depth != 0 && within(MOST(TEXTURE2D_LAYERED_WIDTH), MOST(TEXTURE2D_LAYERED_HEIGHT),
                                      MOST(TEXTURE2D_LAYERED_LAYERS));
  }
  if (shape.Depth != 0) {
    return shape.Height != 0 &&
           (within(MOST(TEXTURE3D_WIDTH), MOST(TEXTURE3D_HEIGHT), MOST(TEXTURE3D_DEPTH)) ||
            within(MOST(TEXTURE3D_WIDTH_ALTERNATE), MOST(TEXTURE3D_HEIGHT_ALTERNATE),
                   MOST(TEXTURE3D_DEPTH_ALTERNATE)));
  }
  return is_mipmapped ? within(MOST(TEXTURE2D_MIPMAPPED_WIDTH), MOST(TEXTURE2D_MIPMAPPED_HEIGHT), 0)
                      : within(MOST(TEXTURE2D_WIDTH), MOST(TEXTURE2D_HEIGHT), 0);
#undef MOST
}

// The levels share one allocation, which starts at the first.
CUresult MakeLevels(const CUDA_ARRAY3D_DESCRIPTOR* shape, unsigned count, bool is_mipmapped,
                    std::vector<std::shared_ptr<Array>>& levels) {
  Array level{.is_level = is_mipmapped};
  PTXD_TRY(EnterCurrent(&level.context));
  PTXD_REQUIRE(shape != nullptr && shape->Flags < 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE);
  if ((shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) != 0) {
    return PTXD_UNSUPPORTED("an array that is sparse or mapped later");
  }
  PTXD_TRY(ReadFormat(shape->Format, shape->NumChannels, &level.format));
  PTXD_REQUIRE(shape->Width != 0 && IsWithinLimits(*shape, is_mipmapped));
  level.shape = *shape;
  const size_t longest =
      std::max({shape->Width, shape->Height, level.has_layers() ? 0 : shape->Depth});
  count = std::clamp<unsigned>(count, 1, std::bit_width(longest));
  const auto halve = [](size_t& extent) { extent = extent > 1 ? extent / 2 : extent; };
  while (levels.size() < count) {
    levels.push_back(std::make_shared<Array>(level));
    level.data +=
        __builtin_align_up(level.pitch() * level.rows() * level.slices(), kTextureAlignment);
    halve(level.shape.Width);
    halve(level.shape.Height);
    if (!level.has_layers()) halve(level.shape.Depth);
  }
  CUdeviceptr start = 0;
  PTXD_TRY(cuMemAlloc_v2(&start, level.data));
  for (const std::shared_ptr<Array>& each : levels) {
    each->data += start;
    each->handle = ToAddress(each.get());
    Handles<Array>::Add(each);
  }
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuArray3DCreate_v2(CUarray* out, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  PTXD_TRY(RequireHandles(out));
  std::vector<std::shared_ptr<Array>> levels;
  PTXD_TRY(MakeLevels(shape, 1, false, levels));
  return Put(out, reinterpret_cast<CUarray>(levels[0].get()));
}

CUresult cuArrayCreate_v2(CUarray* out, const CUDA_ARRAY_DESCRIPTOR* shape) {
  PTXD_TRY(RequireHandles(shape));
  const CUDA_ARRAY3D_DESCRIPTOR box{shape->Width, shape->Height, 0, shape->Format,
                                    shape->NumChannels};
  return cuArray3DCreate_v2(out, &box);
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray handle) {
  std::shared_ptr<Array> array;
  PTXD_TRY(Look(ToAddress(handle), &array));
  return Put(shape, array->shape);
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR* shape, CUarray handle) {
  CUDA_ARRAY3D_DESCRIPTOR box;
  PTXD_TRY(cuArray3DGetDescriptor_v2(&box, handle));
  PTXD_REQUIRE(box.Depth == 0);
  return Put(shape, CUDA_ARRAY_DESCRIPTOR{box.Width, box.Height, box.Format, box.NumChannels});
}

CUresult cuArrayDestroy(CUarray handle) {
  std::shared_ptr<Array> array;
  PTXD_TRY(Look(ToAddress(handle), &array));
  if (array->is_level) return CUDA_SUCCESS;
  PTXD_TRY(cuMemFree_v2(array->data));
  Handles<Array>::Remove(array->handle);
  return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* out, const CUDA_ARRAY3D_DESCRIPTOR* shape,
                                unsigned levels) {
  PTXD_TRY(RequireHandles(out));
  const auto mipmap = std::make_shared<Mipmap>();
  PTXD_TRY(MakeLevels(shape, levels, true, mipmap->levels));
  mipmap->context = mipmap->levels[0]->context;
  mipmap->handle = ToAddress(mipmap.get());
  Handles<Mipmap>::Add(mipmap);
  return Put(out, reinterpret_cast<CUmipmappedArray>(mipmap.get()));
}

CUresult cuMipmappedArrayGetLevel(CUarray* out, CUmipmappedArray handle, unsigned level) {
  std::shared_ptr<Mipmap> mipmap;
  PTXD_TRY(Look(ToAddress(handle), &mipmap));
  PTXD_REQUIRE(level < mipmap->levels.size());
  return Put(out, reinterpret_cast<CUarray>(mipmap->levels[level].get()));
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray handle) {
  std::shared_ptr<Mipmap> mipmap;
  PTXD_TRY(Look(ToAddress(handle), &mipmap));
  PTXD_TRY(cuMemFree_v2(mipmap->levels[0]->data));
  for (const std::shared_ptr<Array>& level : mipmap->levels) Handles<Array>::Remove(level->handle);
  Handles<Mipmap>::Remove(mipmap->handle);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format format, unsigned channels,
                                            CUdevice ordinal) {
  Device* device;
  TexelFormat texel;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_TRY(ReadFormat(format, channels, &texel));
  return Put(width, ImageLimit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH));
}

}  // extern "C"
}  // namespace ptxd::shim
