// Copies and fills. Each is queued on a stream, and the host then waits where CUDA's would.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/capture.h"
#include "client/shim/copy.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// A stream, or nothing for the calls that take none.
using Order = std::optional<CUstream>;
constexpr Order kSynchronous = std::nullopt;

// One end of a copy of one row.
struct End {
  CUmemorytype type;
  CUdeviceptr address;
  CUarray array = nullptr;
  size_t offset = 0;
};

End OnDevice(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
End Anywhere(CUdeviceptr address) { return {CU_MEMORYTYPE_UNIFIED, address}; }
End InArray(CUarray array, size_t offset) { return {CU_MEMORYTYPE_ARRAY, 0, array, offset}; }
End OnHost(const void* pointer) { return {CU_MEMORYTYPE_HOST, ToAddress(pointer)}; }

// A program may reuse pageable memory as soon as any copy returns.
CUresult Finish(const Stream& stream, Order order, Reach reach) {
  if (reach < (order ? Reach::kPageable : Reach::kHostToo)) return CUDA_SUCCESS;
  return stream.context->Check(hip.hipStreamSynchronize(stream.stream));
}

CUresult Copy3D(const CUDA_MEMCPY3D* given, Order order) {
  Stream stream;
  Copy copy;
  PTXD_REQUIRE(given != nullptr);
  PTXD_TRY(order ? EnterStream(*order, &stream) : EnterLiveStream(nullptr, &stream));
  PTXD_TRY(PlanCopy(*given, &copy));
  if (copy.extent.empty()) return CUDA_SUCCESS;
  if (stream.captured) {
    CUgraphNodeParams node{.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyParams = *given}};
    return Record(stream, node);
  }
  PTXD_TRY(EnqueueCopy(copy, stream));
  return Finish(stream, order, std::max(copy.to.reach, copy.from.reach));
}

CUresult Copy2D(const CUDA_MEMCPY2D* c, Order order) {
  PTXD_REQUIRE(c != nullptr);
  const CUDA_MEMCPY3D box{.srcXInBytes = c->srcXInBytes,
                          .srcY = c->srcY,
                          .srcMemoryType = c->srcMemoryType,
                          .srcHost = c->srcHost,
                          .srcDevice = c->srcDevice,
                          .srcArray = c->srcArray,
                          .srcPitch = c->srcPitch,
                          .dstXInBytes = c->dstXInBytes,
                          .dstY = c->dstY,
                          .dstMemoryType = c->dstMemoryType,
                          .dstHost = c->dstHost,
                          .dstDevice = c->dstDevice,
                          .dstArray = c->dstArray,
                          .dstPitch = c->dstPitch,
                          .WidthInBytes = c->WidthInBytes,
                          .Height = c->Height,
                          .Depth = 1};
  return Copy3D(&box, order);
}

CUresult Copy1D(End to, End from, size_t size, Order order) {
  CUDA_MEMCPY2D row{.srcXInBytes = from.offset,
                    .srcMemoryType = from.type,
                    .srcArray = from.array,
                    .dstXInBytes = to.offset,
                    .dstMemoryType = to.type,
                    .dstArray = to.array,
                    .WidthInBytes = size,
                    .Height = 1};
  row.srcHost = ToPointer(row.srcDevice = from.address);
  row.dstHost = ToPointer(row.dstDevice = to.address);
  return Copy2D(&row, order);
}

// A synchronous copy between contexts is ordered with the work of both.
CUresult AwaitPeers(void* to_context, void* from_context, Order order) {
  for (void* context : {from_context, to_context}) {
    if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (!order) PTXD_TRY(cuCtxSynchronize_v2(static_cast<CUcontext>(context)));
  }
  return CUDA_SUCCESS;
}

CUresult Copy3DPeer(const CUDA_MEMCPY3D* given, Order order) {
  PTXD_REQUIRE(given != nullptr);
  PTXD_TRY(AwaitPeers(given->reserved1, given->reserved0, order));
  PTXD_TRY(Copy3D(given, order));
  return order ? CUDA_SUCCESS : cuStreamSynchronize(nullptr);
}

template <typename T>
CUresult Fill(CUdeviceptr address, size_t pitch, T value, size_t count, size_t rows, Order order) {
  Stream stream;
  PTXD_TRY(EnterStream(order.value_or(nullptr), &stream));
  if (count == 0 || rows == 0) return CUDA_SUCCESS;
  const CUDA_MEMSET_NODE_PARAMS fill{address, pitch, value, sizeof value, count, rows};
  if (stream.captured) {
    CUgraphNodeParams node{.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = fill};
    return Record(stream, node);
  }
  Place place;
  PTXD_TRY(PlanFill(fill, &place));
  PTXD_TRY(EnqueueFill(fill, place, stream));
  return Finish(stream, order, place.reach);
}

}  // namespace

extern "C" {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy1D(Anywhere(to), Anywhere(from), size, kSynchronous);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy1D(Anywhere(to), Anywhere(from), size, stream);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  return Copy1D(OnDevice(to), OnHost(from), size, kSynchronous);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Copy1D(OnDevice(to), OnHost(from), size, stream);
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  return Copy1D(OnHost(to), OnDevice(from), size, kSynchronous);
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy1D(OnHost(to), OnDevice(from), size, stream);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Copy1D(OnDevice(to), OnDevice(from), size, kSynchronous);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy1D(OnDevice(to), OnDevice(from), size, stream);
}

CUresult cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset,
                         size_t size) {
  return Copy1D(InArray(to, to_offset), InArray(from, from_offset), size, kSynchronous);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t from_offset, size_t size) {
  return Copy1D(OnDevice(to), InArray(from, from_offset), size, kSynchronous);
}

CUresult cuMemcpyDtoA_v2(CUarray to, size_t to_offset, CUdeviceptr from, size_t size) {
  return Copy1D(InArray(to, to_offset), OnDevice(from), size, kSynchronous);
}

CUresult cuMemcpyAtoH_v2(void* to, CUarray from, size_t from_offset, size_t size) {
  return Copy1D(OnHost(to), InArray(from, from_offset), size, kSynchronous);
}

CUresult cuMemcpyHtoA_v2(CUarray to, size_t to_offset, const void* from, size_t size) {
  return Copy1D(InArray(to, to_offset), OnHost(from), size, kSynchronous);
}

CUresult cuMemcpyAtoHAsync_v2(void* to, CUarray from, size_t from_offset, size_t size,
                              CUstream stream) {
  return Copy1D(OnHost(to), InArray(from, from_offset), size, stream);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray to, size_t to_offset, const void* from, size_t size,
                              CUstream stream) {
  return Copy1D(InArray(to, to_offset), OnHost(from), size, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size) {
  PTXD_TRY(AwaitPeers(to_context, from_context, kSynchronous));
  PTXD_TRY(cuMemcpyDtoD_v2(to, from, size));
  return cuStreamSynchronize(nullptr);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream) {
  PTXD_TRY(AwaitPeers(to_context, from_context, stream));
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

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D* copy) { return Copy3DPeer(copy, kSynchronous); }

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return Copy3DPeer(copy, stream);
}

// Of the attributes, only that a source must be read before the call returns is more than a hint.
CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* starts, size_t attribute_count,
                            size_t* failed, CUstream stream) {
  Put(failed, SIZE_MAX);
  PTXD_TRY(RequireHandles(to, from, sizes, attributes, starts));
  PTXD_REQUIRE(attribute_count != 0 && attribute_count <= count && starts[0] == 0);
  bool waits = false;
  for (const CUmemcpyAttributes& each : std::span(attributes, attribute_count)) {
    PTXD_REQUIRE(each.srcAccessOrder >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM &&
                 each.srcAccessOrder <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY);
    waits |= each.srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
  }
  for (size_t i = 0; i < count; ++i) {
    if (const CUresult result = cuMemcpyAsync(to[i], from[i], sizes[i], stream)) {
      Put(failed, i);
      return result;
    }
  }
  return waits ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                               CUmemcpyAttributes* attributes, size_t* starts,
                               size_t attribute_count, CUstream stream) {
  return cuMemcpyBatchAsync(to, from, sizes, count, attributes, starts, attribute_count, nullptr,
                            stream);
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
