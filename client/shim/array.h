// CUDA arrays. Each is plain device memory: rows of texels, and then slices or layers of rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "client/shim/api/cuda_textures.h"
#include "client/shim/handles.h"

namespace ptxd::shim {

inline constexpr size_t kTextureAlignment = 256;
inline constexpr size_t kTexturePitchAlignment = 32;

struct TexelFormat {
  // As in proto/texture.h.
  uint32_t encoding = 0, channel_bytes = 0, channels = 0;

  size_t bytes() const { return size_t{channel_bytes} * channels; }
};

// Refuses by name the formats that cannot be sampled.
CUresult ReadFormat(CUarray_format format, unsigned channels, TexelFormat* out);

// The greatest size that the attribute names, or zero if it names none.
int ImageLimit(CUdevice_attribute attribute);

struct Array {
  Context* context = nullptr;
  uint64_t handle = 0;
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  TexelFormat format;
  CUdeviceptr data = 0;
  // A level of a mipmapped array goes with that.
  bool is_level = false;

  bool has_layers() const {
    return (shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
  }
  size_t row_bytes() const { return shape.Width * format.bytes(); }
  size_t pitch() const;
  size_t rows() const { return std::max<size_t>(shape.Height, 1); }
  // Or layers.
  size_t slices() const { return std::max<size_t>(shape.Depth, 1); }
};

struct Mipmap {
  Context* context = nullptr;
  uint64_t handle = 0;
  std::vector<std::shared_ptr<Array>> levels;
};

}  // namespace ptxd::shim
