// Texture fetching as the CUDA programming guide defines it, in doubles. Where the guide is silent,
// it follows docs/differences.md. Its values are model-labelled: no NVIDIA GPU has checked them.
#pragma once

#include <array>
#include <cstdint>

#include "tests/execution/texture/image.h"

namespace ptxd::execution {

using Color = std::array<double, 4>;
using Triple = std::array<float, 3>;

// What one thread asks for, as the kernel reads it.
struct Request {
  Triple at{};
  uint32_t layer = 0;
  std::array<int32_t, 3> texel{};
  float level = 0;
  std::array<int32_t, 3> offset{};
  Triple dx{}, dy{};
};

struct Reference {
  const Image& image;
  const CUDA_TEXTURE_DESC& sampling;
  // Of one layer or face.
  int axes;

  bool gives_floats() const;
  Color Sample(const Request& request, double level) const;
  Color Fetch(const Request& request) const;
  Color Gather(const Request& request, int channel) const;
  double LevelOfGradients(const Request& request) const;
};

}  // namespace ptxd::execution
