#include "tests/execution/texture/image.h"

#include <algorithm>

#include "client/shim/api/cuda_structs.h"

namespace ptxd::execution {

size_t Image::channel_bytes() const {
  if (is_float()) return shape.Format == CU_AD_FORMAT_HALF ? 2 : 4;
  return 1 << (shape.Format -
               (is_signed() ? CU_AD_FORMAT_SIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT8));
}

int64_t Image::Extent(int axis, size_t level) const {
  const size_t whole = axis == 0 ? shape.Width : axis == 1 ? shape.Height : shape.Depth;
  return std::max<int64_t>(axis == 2 && has_layers() ? whole : whole >> level, 1);
}

DeviceImage::DeviceImage(const Image& image) : image_(image), resource_{.resType = image.type} {
  const CUDA_ARRAY3D_DESCRIPTOR& shape = image.shape;
  if (image.type >= CU_RESOURCE_TYPE_LINEAR) {
    const size_t row = shape.Width * image.texel_bytes(), pitch = (row / 256 + 1) * 256;
    Bytes padded(pitch * image.Extent(1), 0xee);
    for (int64_t y = 0; y < image.Extent(1); ++y) {
      std::copy_n(&image.levels[0][y * row], row, &padded[y * pitch]);
    }
    memory_ = std::make_unique<Memory>(padded.data(), padded.size());
    resource_.res.pitch2D = {memory_->address(), shape.Format, shape.NumChannels,
                             shape.Width,        shape.Height, pitch};
    if (image.type == CU_RESOURCE_TYPE_LINEAR) resource_.res.linear.sizeInBytes = row;
    return;
  }
  EXPECT_EQ(Cuda().MipmappedArrayCreate(static_cast<void*>(&mipmap_), &shape, image.levels.size()),
            0);
  for (size_t level = 0; level < image.levels.size(); ++level) {
    Copy(level, const_cast<uint8_t*>(image.levels[level].data()), true);
  }
  resource_.res.mipmap.hMipmappedArray = mipmap_;
  if (image.type == CU_RESOURCE_TYPE_ARRAY) {
    EXPECT_EQ(
        Cuda().MipmappedArrayGetLevel(static_cast<void*>(&resource_.res.array.hArray), mipmap_, 0),
        0);
  }
}

DeviceImage::~DeviceImage() {
  for (const uint64_t texture : textures_) Cuda().TexObjectDestroy(texture);
  for (const uint64_t surface : surfaces_) Cuda().SurfObjectDestroy(surface);
  if (mipmap_ != nullptr) Cuda().MipmappedArrayDestroy(mipmap_);
}

void DeviceImage::Copy(size_t level, void* host, bool to_device) const {
  CUarray array = nullptr;
  EXPECT_EQ(Cuda().MipmappedArrayGetLevel(static_cast<void*>(&array), mipmap_, level), 0);
  const size_t row = image_.Extent(0, level) * image_.texel_bytes(), rows = image_.Extent(1, level);
  const CUDA_MEMCPY3D copy{.srcMemoryType = to_device ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_ARRAY,
                           .srcHost = host,
                           .srcArray = array,
                           .srcPitch = row,
                           .srcHeight = rows,
                           .dstMemoryType = to_device ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_HOST,
                           .dstHost = host,
                           .dstArray = array,
                           .dstPitch = row,
                           .dstHeight = rows,
                           .WidthInBytes = row,
                           .Height = rows,
                           .Depth = static_cast<size_t>(image_.Extent(2, level))};
  EXPECT_EQ(Cuda().Memcpy3D(&copy), 0);
}

uint64_t DeviceImage::Texture(const CUDA_TEXTURE_DESC& sampling,
                              const CUDA_RESOURCE_VIEW_DESC* view) {
  EXPECT_EQ(Cuda().TexObjectCreate(&textures_.emplace_back(), &resource_, &sampling, view), 0);
  return textures_.back();
}

uint64_t DeviceImage::Surface() {
  EXPECT_EQ(Cuda().SurfObjectCreate(&surfaces_.emplace_back(), &resource_), 0);
  return surfaces_.back();
}

Bytes DeviceImage::Read() const {
  Bytes bytes(image_.levels[0].size());
  Copy(0, bytes.data(), false);
  return bytes;
}

}  // namespace ptxd::execution
