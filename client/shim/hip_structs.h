// The structures of HIP's graphs that differ from CUDA's. Those of its pools, virtual memory and
// handles for other processes have CUDA's layout.
#pragma once

#include <cstddef>

namespace ptxd::shim {

struct HipKernelNode {
  unsigned block[3];
  void** extra;
  void* function;
  unsigned grid[3];
  void* const* parameters;
  unsigned shared_bytes;
};

struct HipFillNode {
  void* start;
  unsigned element_bytes;
  size_t height, pitch;
  unsigned value;
  size_t width;
};

// hipMemcpy3DParms.
struct HipCopyNode {
  struct Side {
    void* array;
    size_t position[3];
    void* start;
    size_t pitch, width, rows;
  } from, to;
  size_t extent[3];
  int kind;
};

}  // namespace ptxd::shim
