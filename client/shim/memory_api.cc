// Getting and giving back memory of every kind.
#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/capture.h"
#include "client/shim/graph_memory.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

using Kind = Allocation::Kind;
using Source = Allocation::Source;

HipError GiveBack(const Allocation& allocation) {
  if (allocation.source == Source::kOpened) {
    return hip.hipIpcCloseMemHandle(ToPointer(allocation.device_start));
  }
  switch (allocation.kind) {
    case Kind::kPinned:
      return hip.hipHostFree(ToPointer(allocation.host_start));
    case Kind::kRegistered:
      return hip.hipHostUnregister(ToPointer(allocation.host_start));
    default:
      return hip.hipFree(ToPointer(allocation.device_start));
  }
}

void ReleaseWithContext(void* start) {
  if (const auto allocation = RemoveAllocation(ToAddress(start))) GiveBack(*allocation);
}

CUresult AdoptPlain(Context* context, Kind kind, void* start, size_t size, unsigned flags = 0) {
  return Adopt({.kind = kind, .size = size, .context = context, .flags = flags}, start);
}

// For the calls that allocate.
CUresult EnterToAllocate(Context** context) {
  PTXD_TRY(EnterCurrent(context));
  return CheckUnsafeCall();
}

// False unless a graph's allocation starts there. Its memory stays while a graph names it.
bool FreeGraphBlock(CUdeviceptr start) {
  const std::shared_ptr<GraphBlock> block = FindGraphBlock(start);
  if (block) block->SetInUse(false);
  return block != nullptr;
}

// Forgets the program's allocation of one of these kinds that starts there.
CUresult Take(CUdeviceptr start, std::initializer_list<Kind> kinds, Allocation* taken) {
  PTXD_TRY(Initialized());
  std::optional<Allocation> found = FindAllocation(start);
  PTXD_REQUIRE(found && !found->is_variable && std::ranges::count(kinds, found->kind) != 0);
  PTXD_REQUIRE(found->source == Source::kPlain || found->source == Source::kPool);
  PTXD_TRY(found->context->device.fault());
  found = RemoveAllocation(start);
  PTXD_REQUIRE(found.has_value());
  found->context->Disown(ToPointer(found->host_start ? found->host_start : found->device_start));
  return Put(taken, *found);
}

CUresult Free(CUdeviceptr start, std::initializer_list<Kind> kinds) {
  PTXD_TRY(Initialized());
  if (start == 0) return CUDA_SUCCESS;
  PTXD_TRY(CheckUnsafeCall());
  if (*kinds.begin() == Kind::kDevice && FreeGraphBlock(start)) return CUDA_SUCCESS;
  Allocation allocation;
  PTXD_TRY(Take(start, kinds, &allocation));
  PTXD_TRY(allocation.context->device.Bind());
  return allocation.context->Check(GiveBack(allocation));
}

CUresult FindHostMemory(void* pointer, Allocation* allocation) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  const std::optional<Allocation> found = FindAllocation(ToAddress(pointer));
  PTXD_REQUIRE(found && found->host_start != 0);
  return Put(allocation, *found);
}

}  // namespace

CUresult Adopt(Allocation allocation, void* start) {
  if (allocation.kind != Kind::kDevice) allocation.host_start = ToAddress(start);
  void* device_start = start;
  if (allocation.kind == Kind::kRegistered) {
    if (const CUresult result =
            allocation.context->Check(hip.hipHostGetDevicePointer(&device_start, start, 0))) {
      GiveBack(allocation);
      return result;
    }
  }
  allocation.device_start = ToAddress(device_start);
  AddAllocation(allocation);
  allocation.context->Own(start, ReleaseWithContext);
  return CUDA_SUCCESS;
}

CUresult BytesFrom(Device& device, void* start, size_t* size) {
  void* base = nullptr;
  PTXD_TRY(device.Check(hip.hipMemGetAddressRange(&base, size, start)));
  *size -= ToAddress(start) - ToAddress(base);
  return CUDA_SUCCESS;
}

extern "C" {

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  size_t unwanted = 0;
  return context->Check(hip.hipMemGetInfo(free ? free : &unwanted, total ? total : &unwanted));
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  Context* context;
  PTXD_TRY(EnterToAllocate(&context));
  PTXD_REQUIRE(address != nullptr && size != 0);
  void* start = nullptr;
  PTXD_TRY(context->Check(hip.hipMalloc(&start, size)));
  *address = ToAddress(start);
  return AdoptPlain(context, Kind::kDevice, start, size);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                            unsigned element_size) {
  PTXD_REQUIRE(element_size == 4 || element_size == 8 || element_size == 16);
  size_t size = 0;
  if (width > SIZE_MAX - kPitchAlignment) return CUDA_ERROR_OUT_OF_MEMORY;
  PTXD_TRY(Put(pitch, (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment));
  if (__builtin_mul_overflow(*pitch, height, &size)) return CUDA_ERROR_OUT_OF_MEMORY;
  return cuMemAlloc_v2(address, size);
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  Context* context;
  PTXD_TRY(EnterToAllocate(&context));
  PTXD_REQUIRE(address != nullptr && size != 0);
  PTXD_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
  void* start = nullptr;
  PTXD_TRY(context->Check(hip.hipMallocManaged(&start, size, CU_MEM_ATTACH_GLOBAL)));
  *address = ToAddress(start);
  return AdoptPlain(context, Kind::kManaged, start, size);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return Free(address, {Kind::kDevice, Kind::kManaged});
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  if (address == 0) return CUDA_SUCCESS;
  if (stream.captured) {
    CUgraphNodeParams given{.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = address};
    return Record(stream, given);
  }
  if (FreeGraphBlock(address)) return CUDA_SUCCESS;
  Allocation allocation;
  PTXD_TRY(Take(address, {Kind::kDevice}, &allocation));
  return stream.context->Check(hip.hipFreeAsync(ToPointer(address), stream.stream));
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  Context* context;
  PTXD_TRY(EnterToAllocate(&context));
  PTXD_REQUIRE(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
  PTXD_TRY(Put(pointer, nullptr));
  if (size == 0) return CUDA_SUCCESS;
  // With unified addressing CUDA always maps it. Without flags, HIP also makes it coherent.
  PTXD_TRY(context->Check(hip.hipHostMalloc(pointer, size, 0)));
  return AdoptPlain(context, Kind::kPinned, *pointer, size, flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

CUresult cuMemAllocHost_v2(void** pointer, size_t size) { return cuMemHostAlloc(pointer, size, 0); }

CUresult cuMemFreeHost(void* pointer) { return Free(ToAddress(pointer), {Kind::kPinned}); }

CUresult cuMemHostRegister_v2(void* pointer, size_t size, unsigned flags) {
  constexpr unsigned kHipFlags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  Context* context;
  PTXD_TRY(EnterToAllocate(&context));
  PTXD_REQUIRE(pointer != nullptr && size != 0 && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
  if (flags > kHipFlags) return PTXD_UNSUPPORTED("registering I/O or read-only memory");
  if (const auto other = FindOverlap(ToAddress(pointer), size)) {
    return other->kind == Kind::kRegistered ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                            : CUDA_ERROR_INVALID_VALUE;
  }
  PTXD_TRY(context->Check(hip.hipHostRegister(pointer, size, kHipFlags)));
  return AdoptPlain(context, Kind::kRegistered, pointer, size, flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

CUresult cuMemHostUnregister(void* pointer) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(pointer != nullptr);
  if (!FindAllocation(ToAddress(pointer))) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  return Free(ToAddress(pointer), {Kind::kRegistered});
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned flags) {
  Allocation allocation;
  PTXD_TRY(FindHostMemory(pointer, &allocation));
  PTXD_REQUIRE(flags == 0);
  return Put(address, allocation.device_start + allocation.OffsetOf(ToAddress(pointer)));
}

CUresult cuMemHostGetFlags(unsigned* flags, void* pointer) {
  Allocation allocation;
  PTXD_TRY(FindHostMemory(pointer, &allocation));
  PTXD_REQUIRE(allocation.kind != Kind::kManaged);
  return Put(flags, allocation.flags);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  const std::optional<Allocation> found = FindAllocation(address);
  if (!found) return CUDA_ERROR_NOT_FOUND;
  if (start != nullptr) *start = found->device_start;
  if (size != nullptr) *size = found->size;
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
