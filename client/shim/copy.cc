#include "client/shim/copy.h"

#include <algorithm>
#include <optional>

#include "client/shim/allocations.h"
#include "client/shim/array.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// Sets the place's reach. What the call names as device memory cannot be pageable.
CUresult Classify(Place& place, bool on_device, const Extent& extent) {
  if (extent.empty()) return CUDA_SUCCESS;
  PTXD_REQUIRE(place.address != 0 && (extent.height == 1 || place.row_pitch >= extent.width));
  const std::optional<Allocation> found = FindAllocation(place.address);
  if (!found) {
    PTXD_REQUIRE(!on_device);
    return Put(&place.reach, Reach::kPageable);
  }
  using Wide = unsigned __int128;
  const Wide slices = Wide{extent.depth - 1} * place.slice_pitch;
  const Wide slice = Wide{extent.height - 1} * place.row_pitch + extent.width;
  PTXD_REQUIRE(slices <= SIZE_MAX && slice <= SIZE_MAX - slices);
  PTXD_REQUIRE(HasRoom(*found, place.address, slices + slice));
  place.straddles = slices + slice > found->size - found->OffsetOf(place.address);
  const bool host_waits = found->host_start != 0 || found->synchronous;
  return Put(&place.reach, host_waits ? Reach::kHostToo : Reach::kDeviceOnly);
}

// One side of a copy, as the program describes it.
struct Side {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  const void* array;
  size_t x, y, z, pitch, rows;
};

CUresult LocateInArray(const Side& side, const Extent& extent, Place* place) {
  std::shared_ptr<Array> array;
  PTXD_TRY(Look(ToAddress(side.array), &array));
  const auto fits = [](size_t start, size_t length, size_t whole) {
    return start <= whole && length <= whole - start;
  };
  PTXD_REQUIRE(fits(side.x, extent.width, array->row_bytes()) &&
               fits(side.y, extent.height, array->rows()) &&
               fits(side.z, extent.depth, array->slices()));
  const size_t pitch = array->pitch(), rows = array->rows();
  return Put(place,
             Place{array->data + (side.z * rows + side.y) * pitch + side.x, pitch, rows * pitch});
}

CUresult Locate(const Side& side, const Extent& extent, Place* place) {
  if (side.type == CU_MEMORYTYPE_ARRAY) return LocateInArray(side, extent, place);
  PTXD_REQUIRE(side.type >= CU_MEMORYTYPE_HOST && side.type <= CU_MEMORYTYPE_UNIFIED);
  // A pitch of zero stands for rows with no gap.
  const size_t pitch = side.pitch != 0 ? side.pitch : side.x + extent.width;
  const size_t rows = side.rows != 0 ? side.rows : side.y + extent.height;
  PTXD_REQUIRE(extent.height <= 1 || (side.x <= pitch && extent.width <= pitch - side.x));
  PTXD_REQUIRE(extent.depth <= 1 || (side.y <= rows && extent.height <= rows - side.y));
  const CUdeviceptr start = side.type == CU_MEMORYTYPE_HOST ? ToAddress(side.host) : side.device;
  PTXD_REQUIRE(start != 0 || extent.empty());
  *place = {start + (side.z * rows + side.y) * pitch + side.x, pitch, rows * pitch};
  return Classify(*place, side.type == CU_MEMORYTYPE_DEVICE, extent);
}

HipError FillRun(const CUDA_MEMSET_NODE_PARAMS& fill, CUdeviceptr address, size_t bytes,
                 HipStream stream) {
  void* start = ToPointer(address);
  const size_t count = bytes / fill.elementSize;
  if (fill.elementSize == 1) return hip.hipMemsetD8Async(start, fill.value, count, stream);
  if (fill.elementSize == 2) return hip.hipMemsetD16Async(start, fill.value, count, stream);
  return hip.hipMemsetD32Async(start, fill.value, count, stream);
}

CUresult FillAcrossMappings(const CUDA_MEMSET_NODE_PARAMS& fill, CUdeviceptr address, size_t bytes,
                            const Stream& stream) {
  for (const CUdeviceptr end = address + bytes; address != end; address += bytes) {
    const std::optional<Allocation> mapping = FindAllocation(address);
    PTXD_REQUIRE(mapping.has_value());
    bytes = std::min(end, mapping->device_start + mapping->size) - address;
    PTXD_TRY(stream.context->Check(FillRun(fill, address, bytes, stream.stream)));
  }
  return CUDA_SUCCESS;
}

}  // namespace

CUresult PlanCopy(const CUDA_MEMCPY3D& c, Copy* copy) {
  PTXD_REQUIRE(c.srcLOD == 0 && c.dstLOD == 0);
  copy->extent = {c.WidthInBytes, c.Height, c.Depth};
  PTXD_TRY(Locate({c.dstMemoryType, c.dstHost, c.dstDevice, c.dstArray, c.dstXInBytes, c.dstY,
                   c.dstZ, c.dstPitch, c.dstHeight},
                  copy->extent, &copy->to));
  return Locate({c.srcMemoryType, c.srcHost, c.srcDevice, c.srcArray, c.srcXInBytes, c.srcY, c.srcZ,
                 c.srcPitch, c.srcHeight},
                copy->extent, &copy->from);
}

CUresult EnqueueCopy(const Copy& copy, const Stream& stream) {
  const auto& [to, from, extent] = copy;
  const bool by_rows = extent.height == 1 || to.straddles || from.straddles;
  for (size_t z = 0; z < extent.depth; ++z) {
    for (size_t y = 0; y < (by_rows ? extent.height : 1); ++y) {
      PTXD_TRY(stream.context->Check(
          by_rows ? hip.hipMemcpyAsync(to.Row(y, z), from.Row(y, z), extent.width,
                                       kHipMemcpyDefault, stream.stream)
                  : hip.hipMemcpy2DAsync(to.Row(0, z), to.row_pitch, from.Row(0, z), from.row_pitch,
                                         extent.width, extent.height, kHipMemcpyDefault,
                                         stream.stream)));
    }
  }
  return CUDA_SUCCESS;
}

CUresult PlanFill(const CUDA_MEMSET_NODE_PARAMS& fill, Place* place) {
  const size_t size = fill.elementSize;
  PTXD_REQUIRE((size == 1 || size == 2 || size == 4) && fill.width <= SIZE_MAX / size);
  PTXD_REQUIRE(fill.width != 0 && fill.height != 0);
  PTXD_REQUIRE(fill.dst % size == 0 && (fill.height == 1 || fill.pitch % size == 0));
  *place = {fill.dst, fill.pitch};
  return Classify(*place, /*on_device=*/true, {fill.width * size, fill.height});
}

CUresult EnqueueFill(const CUDA_MEMSET_NODE_PARAMS& fill, const Place& place,
                     const Stream& stream) {
  const size_t bytes = fill.width * fill.elementSize;
  size_t done = fill.pitch == bytes ? fill.height : 1;
  if (place.straddles) {
    for (size_t y = 0; y < fill.height; y += done) {
      PTXD_TRY(FillAcrossMappings(fill, fill.dst + y * fill.pitch, bytes * done, stream));
    }
    return CUDA_SUCCESS;
  }
  PTXD_TRY(stream.context->Check(FillRun(fill, fill.dst, bytes * done, stream.stream)));
  // HIP 6 has no pitched fill for wide values, so the rows that are done are doubled by copying.
  for (; done < fill.height; done *= 2) {
    PTXD_TRY(stream.context->Check(hip.hipMemcpy2DAsync(
        ToPointer(fill.dst + done * fill.pitch), fill.pitch, ToPointer(fill.dst), fill.pitch, bytes,
        std::min(done, fill.height - done), kHipMemcpyDefault, stream.stream)));
  }
  return CUDA_SUCCESS;
}

}  // namespace ptxd::shim
