// An image on the host, and its copy on the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "client/shim/api/cuda_textures.h"
#include "tests/execution/harness.h"

namespace ptxd::execution {

using Bytes = std::vector<uint8_t>;

struct Image {
  CUresourcetype type = CU_RESOURCE_TYPE_ARRAY;
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  // The texels of each level, with no gaps.
  std::vector<Bytes> levels;

  bool is_cube() const { return (shape.Flags & CUDA_ARRAY3D_CUBEMAP) != 0; }
  bool has_layers() const { return is_cube() || (shape.Flags & CUDA_ARRAY3D_LAYERED) != 0; }
  bool is_float() const { return shape.Format >= CU_AD_FORMAT_HALF; }
  bool is_signed() const { return !is_float() && shape.Format >= CU_AD_FORMAT_SIGNED_INT8; }
  size_t channel_bytes() const;
  size_t texel_bytes() const { return channel_bytes() * shape.NumChannels; }
  // The third is the depth, or the count of layers and faces.
  int64_t Extent(int axis, size_t level = 0) const;
};

// Frees its objects too.
class DeviceImage {
 public:
  explicit DeviceImage(const Image& image);
  DeviceImage(const DeviceImage&) = delete;
  DeviceImage& operator=(const DeviceImage&) = delete;
  ~DeviceImage();

  uint64_t Texture(const CUDA_TEXTURE_DESC& sampling,
                   const CUDA_RESOURCE_VIEW_DESC* view = nullptr);
  uint64_t Surface();
  // The first level of an array.
  Bytes Read() const;

 private:
  void Copy(size_t level, void* host, bool to_device) const;

  const Image& image_;
  std::unique_ptr<Memory> memory_;
  CUmipmappedArray mipmap_ = nullptr;
  CUDA_RESOURCE_DESC resource_{};
  std::vector<uint64_t> textures_, surfaces_;
};

}  // namespace ptxd::execution
