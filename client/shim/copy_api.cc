// Copies and fills. Each is queued on a stream, and the host then waits where CUDA's would.
#include <algorithm>
#include <cstdint>
#include <optional>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// A stream, or nothing for the calls that take none.
using Order = std::optional<CUstream>;
constexpr Order kSynchronous = std::nullopt;

// In bytes, rows and slices.
struct Extent {
  size_t width, height = 1, depth = 1;
  bool empty() const { return width == 0 || height == 0 || depth == 0; }
};

struct Place {
  CUdeviceptr address;
  // The call names it as device memory, so it cannot be pageable.
  bool on_device;
  size_t row_pitch = 0, slice_pitch = 0;

  void* Slice(size_t z) const { return ToPointer(address + z * slice_pitch); }
};

Place OnDevice(CUdeviceptr address) { return {address, true}; }
Place Anywhere(CUdeviceptr address) { return {address, false}; }
Place OnHost(const void* pointer) { return Anywhere(ToAddress(pointer)); }

// From the least need for the host to wait to the most.
enum class Reach : uint8_t { kDeviceOnly, kHostToo, kPageable };

CUresult Classify(const Place& place, const Extent& extent, Reach* reach) {
  PTXD_REQUIRE(place.address != 0 && (extent.height == 1 || place.row_pitch >= extent.width));
  const std::optional<Allocation> found = FindAllocation(place.address);
  if (!found) {
    PTXD_REQUIRE(!place.on_device);
    return Put(reach, Reach::kPageable);
  }
  using Wide = unsigned __int128;
  const Wide room = found->size - found->OffsetOf(place.address);
  const Wide slices = Wide{extent.depth - 1} * place.slice_pitch;
  const Wide slice = Wide{extent.height - 1} * place.row_pitch + extent.width;
  PTXD_REQUIRE(slices <= room && slice <= room - slices);
  return Put(reach, found->host_start != 0 ? Reach::kHostToo : Reach::kDeviceOnly);
}

// A program may reuse pageable memory as soon as any copy returns.
CUresult Finish(const Stream& stream, Order order, Reach reach) {
  if (reach < (order ? Reach::kPageable : Reach::kHostToo)) return CUDA_SUCCESS;
  return stream.context->Check(hip.hipStreamSynchronize(stream.stream));
}

CUresult Copy(const Place& to, const Place& from, const Extent& extent, Order order) {
  Stream stream;
  PTXD_TRY(EnterStream(order.value_or(nullptr), &stream));
  if (extent.empty()) return CUDA_SUCCESS;
  Reach to_reach, from_reach;
  PTXD_TRY(Classify(to, extent, &to_reach));
  PTXD_TRY(Classify(from, extent, &from_reach));
  for (size_t z = 0; z < extent.depth; ++z) {
    PTXD_TRY(stream.context->Check(
        extent.height == 1
            ? hip.hipMemcpyAsync(to.Slice(z), from.Slice(z), extent.width, kHipMemcpyDefault,
                                 stream.stream)
            : hip.hipMemcpy2DAsync(to.Slice(z), to.row_pitch, from.Slice(z), from.row_pitch,
                                   extent.width, extent.height, kHipMemcpyDefault, stream.stream)));
  }
  return Finish(stream, order, std::max(to_reach, from_reach));
}

// One side of a 2D or 3D copy, as the program describes it.
struct Side {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  size_t x, y, pitch, z = 0, rows = 0;
};

CUresult Locate(const Side& side, const Extent& extent, Place* place) {
  if (side.type == CU_MEMORYTYPE_ARRAY) return PTXD_UNSUPPORTED("a copy to or from a CUDA array");
  PTXD_REQUIRE(side.type >= CU_MEMORYTYPE_HOST && side.type <= CU_MEMORYTYPE_UNIFIED);
  // A pitch of zero stands for rows with no gap.
  const size_t pitch = side.pitch != 0 ? side.pitch : side.x + extent.width;
  const size_t rows = side.rows != 0 ? side.rows : side.y + extent.height;
  PTXD_REQUIRE(extent.height <= 1 || (side.x <= pitch && extent.width <= pitch - side.x));
  PTXD_REQUIRE(extent.depth <= 1 || (side.y <= rows && extent.height <= rows - side.y));
  const CUdeviceptr start = side.type == CU_MEMORYTYPE_HOST ? ToAddress(side.host) : side.device;
  PTXD_REQUIRE(start != 0 || extent.empty());
  return Put(place, Place{start + (side.z * rows + side.y) * pitch + side.x,
                          side.type == CU_MEMORYTYPE_DEVICE, pitch, rows * pitch});
}

CUresult CopyBox(const Side& to_side, const Side& from_side, const Extent& extent, Order order) {
  Place to, from;
  PTXD_TRY(Locate(to_side, extent, &to));
  PTXD_TRY(Locate(from_side, extent, &from));
  return Copy(to, from, extent, order);
}

CUresult Copy2D(const CUDA_MEMCPY2D* c, Order order) {
  PTXD_REQUIRE(c != nullptr);
  return CopyBox({c->dstMemoryType, c->dstHost, c->dstDevice, c->dstXInBytes, c->dstY, c->dstPitch},
                 {c->srcMemoryType, c->srcHost, c->srcDevice, c->srcXInBytes, c->srcY, c->srcPitch},
                 {c->WidthInBytes, c->Height}, order);
}

CUresult Copy3D(const CUDA_MEMCPY3D* c, Order order) {
  PTXD_REQUIRE(c != nullptr && c->srcLOD == 0 && c->dstLOD == 0);
  return CopyBox({c->dstMemoryType, c->dstHost, c->dstDevice, c->dstXInBytes, c->dstY, c->dstPitch,
                  c->dstZ, c->dstHeight},
                 {c->srcMemoryType, c->srcHost, c->srcDevice, c->srcXInBytes, c->srcY, c->srcPitch,
                  c->srcZ, c->srcHeight},
                 {c->WidthInBytes, c->Height, c->Depth}, order);
}

HipError FillRun(void* start, uint8_t value, size_t count, HipStream stream) {
  return hip.hipMemsetD8Async(start, value, count, stream);
}
HipError FillRun(void* start, uint16_t value, size_t count, HipStream stream) {
  return hip.hipMemsetD16Async(start, value, count, stream);
}
HipError FillRun(void* start, uint32_t value, size_t count, HipStream stream) {
  return hip.hipMemsetD32Async(start, value, count, stream);
}

template <typename T>
CUresult Fill(CUdeviceptr address, size_t pitch, T value, size_t count, size_t rows, Order order) {
  Stream stream;
  PTXD_TRY(EnterStream(order.value_or(nullptr), &stream));
  PTXD_REQUIRE(count <= SIZE_MAX / sizeof(T));
  const Extent extent{count * sizeof(T), rows};
  if (extent.empty()) return CUDA_SUCCESS;
  PTXD_REQUIRE(address % sizeof(T) == 0 && (rows == 1 || pitch % sizeof(T) == 0));
  Reach reach;
  PTXD_TRY(Classify({address, true, pitch}, extent, &reach));
  size_t done = pitch == extent.width ? rows : 1;
  PTXD_TRY(stream.context->Check(FillRun(ToPointer(address), value, count * done, stream.stream)));
  // HIP 6 has no pitched fill for wide values, so the rows that are done are doubled by copying.
  for (; done < rows; done *= 2) {
    PTXD_TRY(stream.context->Check(hip.hipMemcpy2DAsync(
        ToPointer(address + done * pitch), pitch, ToPointer(address), pitch, extent.width,
        std::min(done, rows - done), kHipMemcpyDefault, stream.stream)));
  }
  return Finish(stream, order, reach);
}

}  // namespace

extern "C" {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy(Anywhere(to), Anywhere(from), {size}, kSynchronous);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(Anywhere(to), Anywhere(from), {size}, stream);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  return Copy(OnDevice(to), OnHost(from), {size}, kSynchronous);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Copy(OnDevice(to), OnHost(from), {size}, stream);
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  return Copy(OnHost(to), OnDevice(from), {size}, kSynchronous);
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(OnHost(to), OnDevice(from), {size}, stream);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy(OnDevice(to), OnDevice(from), {size}, kSynchronous);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy(OnDevice(to), OnDevice(from), {size}, stream);
}

// It is ordered with the work of both contexts, and not only of the current one.
CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size) {
  if (to_context == nullptr || from_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  PTXD_TRY(cuCtxSynchronize_v2(from_context));
  PTXD_TRY(cuCtxSynchronize_v2(to_context));
  PTXD_TRY(cuMemcpyDtoD_v2(to, from, size));
  return cuStreamSynchronize(nullptr);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream) {
  if (to_context == nullptr || from_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D* copy) { return Copy2D(copy, kSynchronous); }

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D* copy) { return Copy2D(copy, kSynchronous); }

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return Copy2D(copy, stream);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D* copy) { return Copy3D(copy, kSynchronous); }

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return Copy3D(copy, stream);
}

CUresult cuMemsetD8_v2(CUdeviceptr to, uint8_t value, size_t count) {
  return Fill(to, 0, value, count, 1, kSynchronous);
}

CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count, CUstream stream) {
  return Fill(to, 0, value, count, 1, stream);
}

CUresult cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, uint8_t value, size_t count, size_t rows) {
  return Fill(to, pitch, value, count, rows, kSynchronous);
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t value, size_t count, size_t rows,
                           CUstream stream) {
  return Fill(to, pitch, value, count, rows, stream);
}

CUresult cuMemsetD16_v2(CUdeviceptr to, uint16_t value, size_t count) {
  return Fill(to, 0, value, count, 1, kSynchronous);
}

CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count, CUstream stream) {
  return Fill(to, 0, value, count, 1, stream);
}

CUresult cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, uint16_t value, size_t count, size_t rows) {
  return Fill(to, pitch, value, count, rows, kSynchronous);
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t value, size_t count, size_t rows,
                            CUstream stream) {
  return Fill(to, pitch, value, count, rows, stream);
}

CUresult cuMemsetD32_v2(CUdeviceptr to, uint32_t value, size_t count) {
  return Fill(to, 0, value, count, 1, kSynchronous);
}

CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count, CUstream stream) {
  return Fill(to, 0, value, count, 1, stream);
}

CUresult cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, uint32_t value, size_t count, size_t rows) {
  return Fill(to, pitch, value, count, rows, kSynchronous);
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t value, size_t count, size_t rows,
                            CUstream stream) {
  return Fill(to, pitch, value, count, rows, stream);
}

}  // extern "C"
}  // namespace ptxd::shim
