// Questions about pointers, and hints about managed memory.
#include <span>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

using Kind = Allocation::Kind;

// What the current context's kernels may do with it.
CUresult GetAccess(const Allocation& memory, CUdeviceptr address, CUmemAccess_flags* flags) {
  PTXD_TRY(Put(flags, CU_MEM_ACCESS_FLAGS_PROT_NONE));
  if (memory.size == 0) return CUDA_SUCCESS;
  Context* context = CurrentContext() != nullptr ? CurrentContext() : memory.context;
  CUmemLocation location{CU_MEM_LOCATION_TYPE_DEVICE, context->device.ordinal};
  if (memory.pool != nullptr) return cuMemPoolGetAccess(flags, memory.pool, &location);
  if (memory.source == Allocation::Source::kMapped) {
    uint64_t wide = 0;
    PTXD_TRY(cuMemGetAccess(&wide, &location, address));
    return Put(flags, static_cast<CUmemAccess_flags>(wide));
  }
  const bool reaches = memory.kind != Kind::kDevice ||
                       &memory.context->device == &context->device || context->Owns(memory.context);
  return reaches ? Put(flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE) : CUDA_SUCCESS;
}

// `memory` is empty for an address that we do not know, and the answers are then mostly zero.
CUresult Describe(const Allocation& memory, CUdeviceptr address, CUpointer_attribute attribute,
                  void* out) {
  const auto put = [out]<typename T>(T value) { return Put(static_cast<T*>(out), value); };
  const auto within = [&](CUdeviceptr view) { return view ? view + memory.OffsetOf(address) : 0; };
  const bool known = memory.size != 0;
  const bool on_host = memory.kind == Kind::kPinned || memory.kind == Kind::kRegistered;
  const bool is_mapping = memory.source == Allocation::Source::kMapped;
  const CUdeviceptr start = address - memory.OffsetOf(address);
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return put(memory.source == Allocation::Source::kPlain ||
                         memory.source == Allocation::Source::kOpened
                     ? memory.context
                     : nullptr);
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
      return put(is_mapping ? memory.reserved_start : start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return put(is_mapping ? memory.reserved_size : memory.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
      return put(unsigned{known});
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return put(start);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
      return put(memory.size);
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
      return put(is_mapping ? memory.block : memory.id);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      return put(unsigned{memory.synchronous});
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return put(unsigned{memory.has_ipc_handle()});
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      return put(memory.handle_type);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return put(memory.pool);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return GetAccess(memory, address, static_cast<CUmemAccess_flags*>(out));
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
      return put(0u);
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
      return PTXD_UNSUPPORTED(
          "CU_POINTER_ATTRIBUTE_P2P_TOKENS, which is for NVIDIA's kernel module,");
  }
  return CUDA_ERROR_INVALID_VALUE;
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

CUdevice FromHipOrdinal(int hip_ordinal) {
  for (const Device& device : driver().devices) {
    if (device.hip_ordinal == hip_ordinal) return device.ordinal;
  }
  return hip_ordinal == CU_DEVICE_CPU ? CU_DEVICE_CPU : CU_DEVICE_INVALID;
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

// The value is a boolean, which programs pass in one byte or in four.
CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  PTXD_TRY(RequireHandles(value));
  PTXD_REQUIRE(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS &&
               SetSynchronous(address, *static_cast<const char*>(value) != 0));
  return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttribute(void* out, size_t out_size, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t size) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr && size != 0 && IsManaged(address, size));
  PTXD_REQUIRE(attribute > 0 && attribute <= CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID);
  const std::span values(static_cast<int*>(out), out_size / sizeof(int));
  PTXD_REQUIRE(values.size_bytes() == out_size && !values.empty() &&
               (values.size() == 1 || attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY));
  // HIP has the first four. The rest split two of those into a type and an id.
  const int asked = attribute <= CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION ? attribute
                    : attribute <= CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID
                        ? CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION
                        : CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION;
  PTXD_TRY(
      context->Check(hip.hipMemRangeGetAttribute(out, out_size, asked, ToPointer(address), size)));
  if (attribute == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY) return CUDA_SUCCESS;
  for (int& value : values) value = FromHipOrdinal(value);
  if (attribute == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE ||
      attribute == CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE) {
    values[0] = values[0] >= 0               ? CU_MEM_LOCATION_TYPE_DEVICE
                : values[0] == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST
                                             : CU_MEM_LOCATION_TYPE_INVALID;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttributes(void** outs, size_t* out_sizes, CUmem_range_attribute* attributes,
                                 size_t count, CUdeviceptr address, size_t size) {
  PTXD_TRY(RequireHandles(outs, out_sizes, attributes));
  for (size_t i = 0; i < count; ++i) {
    PTXD_TRY(cuMemRangeGetAttribute(outs[i], out_sizes[i], attributes[i], address, size));
  }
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
  PTXD_TRY(EnterLiveStream(handle, &stream));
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
