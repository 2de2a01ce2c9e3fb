// Reserved addresses, and physical memory that is mapped to them. HIP checks little of this, and
// takes one mapping at a time where CUDA takes a run of them.
#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/locations.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// HIP's is one page. Programs grow their heaps by this much, and were tuned for NVIDIA's.
constexpr size_t kGranularity = 2 << 20;

struct Physical {
  Device* device;
  HipPhysical handle;
  CUmemAllocationProp properties;
  // Zero if it is imported.
  size_t size;
  // The program's references, and mappings. HIP 6 does not count those that it gives for an
  // address.
  size_t references = 1, mappings = 0;
};

struct Mapping {
  size_t size;
  CUmemGenericAllocationHandle handle;
  // By ordinal.
  std::map<int, CUmemAccess_flags> access;
};

// HIP's, which may be larger than the program's range.
struct Reservation {
  void* start = nullptr;
  size_t size = 0;
};

struct Range {
  size_t size;
  Reservation held;
};

struct Space {
  std::mutex mutex;
  std::map<CUdeviceptr, Range> reserved;
  std::map<CUmemGenericAllocationHandle, Physical> physical;
  std::map<CUdeviceptr, Mapping> mappings;
};

Space& space() {
  static auto* const space = new Space;
  return *space;
}

bool IsRange(CUdeviceptr address, size_t size) {
  return size != 0 && size % kGranularity == 0 && size <= UINT64_MAX - address;
}

// These need the lock.

CUresult FindPhysical(CUmemGenericAllocationHandle handle, Physical** physical) {
  const auto found = space().physical.find(handle);
  PTXD_REQUIRE(found != space().physical.end() && found->second.references != 0);
  return Put(physical, &found->second);
}

CUresult ReleaseIfUnused(CUmemGenericAllocationHandle handle) {
  const Physical physical = space().physical.at(handle);
  if (physical.references != 0 || physical.mappings != 0) return CUDA_SUCCESS;
  space().physical.erase(handle);
  return physical.device->Check(hip.hipMemRelease(physical.handle));
}

// The mappings that make up exactly this range.
CUresult FindRun(CUdeviceptr address, size_t size, std::vector<CUdeviceptr>* starts) {
  PTXD_REQUIRE(IsRange(address, size));
  for (const CUdeviceptr end = address + size; address != end;) {
    const auto found = space().mappings.find(address);
    PTXD_REQUIRE(found != space().mappings.end() && found->second.size <= end - address);
    starts->push_back(address);
    address += found->second.size;
  }
  return CUDA_SUCCESS;
}

CUresult FindMapping(CUdeviceptr address, Mapping** mapping) {
  const std::optional<Allocation> found = FindAllocation(address);
  PTXD_REQUIRE(found && found->source == Allocation::Source::kMapped);
  return Put(mapping, &space().mappings.at(found->device_start));
}

// HIP 7.0 takes a size only if the first mappings of the reserved range add up to it. So where it
// refuses, the call is widened over the mappings before it that have this access already.
CUresult SetAccess(const std::vector<CUdeviceptr>& starts, Device& device,
                   CUmemAccess_flags flags) {
  auto& mappings = space().mappings;
  const CUmemAccessDesc for_hip{HipLocation(device), flags};
  const auto set = [&](CUdeviceptr start, CUdeviceptr end) {
    return device.Check(hip.hipMemSetAccess(ToPointer(start), end - start, &for_hip, 1));
  };
  const auto end_of = [&](CUdeviceptr start) { return start + mappings.at(start).size; };
  const auto has_it = [&](CUdeviceptr address, CUdeviceptr range) {
    const std::optional<Allocation> found = FindAllocation(address);
    return found && found->reserved_start == range &&
           mappings.at(found->device_start).access[device.ordinal] == flags;
  };
  for (const CUdeviceptr start : starts) {
    CUresult result = set(start, end_of(start));
    if (result == CUDA_ERROR_INVALID_VALUE) {
      const CUdeviceptr range = std::prev(space().reserved.upper_bound(start))->first;
      CUdeviceptr first = start;
      while (has_it(first - 1, range)) first = std::prev(mappings.find(first))->first;
      result = set(first, end_of(start));
    }
    PTXD_TRY(result);
    mappings.at(start).access[device.ordinal] = flags;
  }
  return CUDA_SUCCESS;
}

// This one takes the lock.
CUresult Add(const Physical& physical, CUmemGenericAllocationHandle* out) {
  const std::lock_guard lock(space().mutex);
  return Put(out, space().physical.emplace(NextId(), physical).first->first);
}

CUresult CheckProperties(const CUmemAllocationProp* properties, Device** device) {
  PTXD_TRY(RequireHandles(properties));
  PTXD_TRY(FindOwner(properties->location, properties->type, device));
  if (HasVirtualMemory(**device)) return CUDA_SUCCESS;
  return PTXD_UNSUPPORTED("virtual memory on this GPU, or with HIP before 6.2,");
}

}  // namespace

// Before 6.2, HIP refuses a copy that goes from one mapping into the next.
bool HasVirtualMemory(const Device& device) {
  return HipAttribute(HipDeviceAttribute::kVirtualMemory, device.hip_ordinal) && HipIsAtLeast(6, 2);
}

extern "C" {

CUresult cuMemGetAllocationGranularity(size_t* size, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags option) {
  Device* device;
  PTXD_TRY(CheckProperties(properties, &device));
  PTXD_REQUIRE(option == CU_MEM_ALLOC_GRANULARITY_MINIMUM ||
               option == CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  return Put(size, kGranularity);
}

// HIP 6 may ignore the alignment, and then the range is cut from a larger one.
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr wish,
                             uint64_t flags) {
  PTXD_TRY(RequireHandles(address));
  PTXD_REQUIRE(IsRange(wish, size) && flags == 0 && (alignment & (alignment - 1)) == 0);
  alignment = std::max(alignment, kGranularity);
  Reservation held{.size = size};
  const auto reserve = [&] {
    return ToCuda(hip.hipMemAddressReserve(&held.start, held.size, alignment, ToPointer(wish), 0));
  };
  PTXD_TRY(reserve());
  if (ToAddress(held.start) % alignment != 0) {
    PTXD_TRY(ToCuda(hip.hipMemAddressFree(held.start, held.size)));
    if (__builtin_add_overflow(size, alignment, &held.size)) return CUDA_ERROR_OUT_OF_MEMORY;
    PTXD_TRY(reserve());
  }
  *address = (ToAddress(held.start) + alignment - 1) / alignment * alignment;
  const std::lock_guard lock(space().mutex);
  space().reserved[*address] = {size, held};
  return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  PTXD_TRY(Initialized());
  const std::lock_guard lock(space().mutex);
  const auto found = space().reserved.find(address);
  PTXD_REQUIRE(found != space().reserved.end() && found->second.size == size);
  PTXD_REQUIRE(!FindOverlap(address, size));
  const Reservation held = found->second.held;
  space().reserved.erase(found);
  return ToCuda(hip.hipMemAddressFree(held.start, held.size));
}

// Compression is a hint, which the handle's properties show to be off.
CUresult cuMemCreate(CUmemGenericAllocationHandle* out, size_t size,
                     const CUmemAllocationProp* properties, uint64_t flags) {
  Device* device;
  PTXD_TRY(CheckProperties(properties, &device));
  PTXD_REQUIRE(out != nullptr && IsRange(0, size) && flags == 0);
  PTXD_TRY(CheckHandleType(properties->requestedHandleTypes));
  Physical physical{device,
                    nullptr,
                    {properties->type, properties->requestedHandleTypes, properties->location},
                    size};
  CUmemAllocationProp for_hip = physical.properties;
  for_hip.location = HipLocation(*device);
  PTXD_TRY(device->Bind());
  PTXD_TRY(device->Check(hip.hipMemCreate(&physical.handle, size, &for_hip, 0)));
  return Add(physical, out);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  PTXD_TRY(Initialized());
  const std::lock_guard lock(space().mutex);
  Physical* physical;
  PTXD_TRY(FindPhysical(handle, &physical));
  --physical->references;
  return ReleaseIfUnused(handle);
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* out, void* pointer) {
  PTXD_TRY(RequireHandles(out));
  const std::lock_guard lock(space().mutex);
  Mapping* mapping;
  PTXD_TRY(FindMapping(ToAddress(pointer), &mapping));
  ++space().physical.at(mapping->handle).references;
  return Put(out, mapping->handle);
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  PTXD_TRY(Initialized());
  const std::lock_guard lock(space().mutex);
  Physical* physical;
  PTXD_TRY(FindPhysical(handle, &physical));
  return Put(properties, physical->properties);
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, uint64_t flags) {
  PTXD_TRY(RequireHandles(descriptor));
  const std::lock_guard lock(space().mutex);
  Physical* physical;
  PTXD_TRY(FindPhysical(handle, &physical));
  PTXD_REQUIRE(flags == 0 && type != CU_MEM_HANDLE_TYPE_NONE);
  return physical->device->Check(
      hip.hipMemExportToShareableHandle(descriptor, physical->handle, type, 0));
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* out, void* descriptor,
                                        CUmemAllocationHandleType type) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr && type != CU_MEM_HANDLE_TYPE_NONE);
  PTXD_TRY(CheckHandleType(type));
  Device& device = context->device;
  Physical physical{
      &device,
      nullptr,
      {CU_MEM_ALLOCATION_TYPE_PINNED, type, {CU_MEM_LOCATION_TYPE_DEVICE, device.ordinal}}};
  // CUDA passes the descriptor in place of the pointer. HIP does so only from 7.1 on.
  int number = static_cast<int>(ToAddress(descriptor));
  PTXD_TRY(device.Check(hip.hipMemImportFromShareableHandle(
      &physical.handle, HipIsAtLeast(7, 1) ? descriptor : &number, type)));
  return Add(physical, out);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, uint64_t flags) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(IsRange(address, size) && address % kGranularity == 0 && offset == 0 && flags == 0);
  const std::lock_guard lock(space().mutex);
  Physical* physical;
  PTXD_TRY(FindPhysical(handle, &physical));
  auto range = space().reserved.upper_bound(address);
  PTXD_REQUIRE(range != space().reserved.begin());
  --range;
  PTXD_REQUIRE(address + size <= range->first + range->second.size && !FindOverlap(address, size));
  PTXD_REQUIRE(physical->size == 0 || size <= physical->size);
  Device& device = *physical->device;
  PTXD_TRY(device.Bind());
  PTXD_TRY(device.Check(hip.hipMemMap(ToPointer(address), size, 0, physical->handle, 0)));
  ++physical->mappings;
  space().mappings[address] = {size, handle};
  AddAllocation({.size = size,
                 .context = device.primary,
                 .device_start = address,
                 .source = Allocation::Source::kMapped,
                 .handle_type = physical->properties.requestedHandleTypes,
                 .reserved_start = range->first,
                 .reserved_size = range->second.size,
                 .block = handle});
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  PTXD_TRY(Initialized());
  const std::lock_guard lock(space().mutex);
  std::vector<CUdeviceptr> starts;
  PTXD_TRY(FindRun(address, size, &starts));
  for (const CUdeviceptr start : starts) {
    const Mapping mapping = space().mappings.at(start);
    Physical& physical = space().physical.at(mapping.handle);
    PTXD_TRY(physical.device->Check(hip.hipMemUnmap(ToPointer(start), mapping.size)));
    RemoveAllocation(start);
    space().mappings.erase(start);
    --physical.mappings;
    PTXD_TRY(ReleaseIfUnused(mapping.handle));
  }
  return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* list,
                        size_t count) {
  PTXD_TRY(RequireHandles(list));
  PTXD_REQUIRE(count != 0);
  const std::lock_guard lock(space().mutex);
  std::vector<CUdeviceptr> starts;
  PTXD_TRY(FindRun(address, size, &starts));
  for (const CUmemAccessDesc& access : std::span(list, count)) {
    Device* device;
    PTXD_TRY(FindAccessor(access, &device));
    PTXD_TRY(SetAccess(starts, *device, access.flags));
  }
  return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(uint64_t* flags, const CUmemLocation* location, CUdeviceptr address) {
  Device* device;
  PTXD_TRY(RequireHandles(location));
  PTXD_TRY(FindLocation(*location, &device));
  const std::lock_guard lock(space().mutex);
  Mapping* mapping;
  PTXD_TRY(FindMapping(address, &mapping));
  return Put(flags, mapping->access[device->ordinal]);
}

}  // extern "C"
}  // namespace ptxd::shim
