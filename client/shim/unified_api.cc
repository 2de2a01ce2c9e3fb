// Questions about pointers, and hints about managed memory.
#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

using Kind = Allocation::Kind;

// `memory` is empty for an address that we do not know, and the answers are then mostly zero.
CUresult Describe(const Allocation& memory, CUdeviceptr address, CUpointer_attribute attribute,
                  void* out) {
  const auto put = [out]<typename T>(T value) { return Put(static_cast<T*>(out), value); };
  const auto within = [&](CUdeviceptr start) {
    return start ? start + memory.OffsetOf(address) : 0;
  };
  const bool known = memory.size != 0;
  const bool on_host = memory.kind == Kind::kPinned || memory.kind == Kind::kRegistered;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return put(memory.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return known ? put(on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE) : put(0u);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return put(within(memory.device_start));
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return put(known ? within(memory.host_start) : address);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
      return put(memory.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return put(unsigned{memory.kind == Kind::kManaged});
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return put(known ? memory.context->device.ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return put(address - memory.OffsetOf(address));
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return put(memory.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return put(unsigned{known});
    default:
      PTXD_REQUIRE(attribute > 0 && attribute <= CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE);
      return PTXD_UNSUPPORTED("a pointer attribute about sharing, pools or mappings");
  }
}

bool IsManaged(CUdeviceptr address, size_t size) {
  const std::optional<Allocation> found = FindAllocation(address, size);
  return found && found->kind == Kind::kManaged;
}

// HIP's number for a device or the CPU.
CUresult ToHipOrdinal(CUdevice ordinal, int* hip_ordinal) {
  if (ordinal == CU_DEVICE_CPU) return Put(hip_ordinal, ordinal);
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  return Put(hip_ordinal, device->hip_ordinal);
}

CUdevice ToOrdinal(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id >= 0) return location.id;
  const bool on_host = location.type >= CU_MEM_LOCATION_TYPE_HOST &&
                       location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
  return on_host ? CU_DEVICE_CPU : CU_DEVICE_INVALID;
}

}  // namespace

extern "C" {

CUresult cuPointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  PTXD_TRY(Initialized());
  const std::optional<Allocation> found = FindAllocation(address);
  PTXD_REQUIRE(found && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || found->host_start != 0));
  return Describe(*found, address, attribute, out);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** outs,
                                CUdeviceptr address) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(count != 0 && attributes != nullptr && outs != nullptr);
  const Allocation memory = FindAllocation(address).value_or(Allocation{});
  for (unsigned i = 0; i < count; ++i) PTXD_TRY(Describe(memory, address, attributes[i], outs[i]));
  return CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice ordinal) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(size != 0 && IsManaged(address, size));
  PTXD_REQUIRE(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY &&
               advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
  int hip_ordinal = context->device.hip_ordinal;
  if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY) {
    PTXD_TRY(ToHipOrdinal(ordinal, &hip_ordinal));
  }
  return context->Check(hip.hipMemAdvise(ToPointer(address), size, advice, hip_ordinal));
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice,
                        CUmemLocation location) {
  return cuMemAdvise(address, size, advice, ToOrdinal(location));
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice ordinal, CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  PTXD_REQUIRE(size != 0 && IsManaged(address, size));
  int hip_ordinal = 0;
  PTXD_TRY(ToHipOrdinal(ordinal, &hip_ordinal));
  return stream.context->Check(
      hip.hipMemPrefetchAsync(ToPointer(address), size, hip_ordinal, stream.stream));
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                               unsigned flags, CUstream stream) {
  PTXD_REQUIRE(flags == 0);
  return cuMemPrefetchAsync(address, size, ToOrdinal(location), stream);
}

// Attaching narrows who may touch the memory. Ours stays open to the host and every stream.
CUresult cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, size_t size, unsigned flags) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  PTXD_REQUIRE(IsManaged(address, size));
  PTXD_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
               (flags == CU_MEM_ATTACH_SINGLE && stream.stream != nullptr));
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
