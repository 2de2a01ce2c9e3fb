// Copies and fills once they are checked, for streams and for graphs' nodes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/shim/api/cuda_graph_types.h"
#include "client/shim/stream.h"

namespace ptxd::shim {

// From the least need for the host to wait to the most.
enum class Reach : uint8_t { kDeviceOnly, kHostToo, kPageable };

// In bytes, rows and slices.
struct Extent {
  size_t width = 0, height = 1, depth = 1;

  bool empty() const { return width == 0 || height == 0 || depth == 0; }
  bool operator==(const Extent&) const = default;
};

struct Place {
  CUdeviceptr address = 0;
  size_t row_pitch = 0, slice_pitch = 0;
  Reach reach = Reach::kDeviceOnly;
  // It runs from one mapping into the next, which HIP allows only for a copy of one row.
  bool straddles = false;

  void* Row(size_t y = 0, size_t z = 0) const {
    return ToPointer(address + y * row_pitch + z * slice_pitch);
  }
  bool operator==(const Place&) const = default;
};

struct Copy {
  Place to, from;
  Extent extent;

  bool operator==(const Copy&) const = default;
};

CUresult PlanCopy(const CUDA_MEMCPY3D& given, Copy* copy);
CUresult EnqueueCopy(const Copy& copy, const Stream& stream);

CUresult PlanFill(const CUDA_MEMSET_NODE_PARAMS& fill, Place* place);
CUresult EnqueueFill(const CUDA_MEMSET_NODE_PARAMS& fill, const Place& place, const Stream& stream);

}  // namespace ptxd::shim
