// Memory pools, and allocation in a stream's order.
#include <fcntl.h>

#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/capture.h"
#include "client/shim/locations.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

struct CUmemPoolHandle_st {
  ptxd::shim::Device& device;
  ptxd::shim::HipPool pool;
  CUmemAllocationHandleType handle_type = CU_MEM_HANDLE_TYPE_NONE;
  bool is_imported = false;
  // Zero for none. HIP 6 would hold it against the most that the pool has ever had.
  size_t max_size = 0;
};

namespace ptxd::shim {
namespace {

using Pool = CUmemPoolHandle_st;

struct DevicePools {
  std::mutex mutex;
  Pool* preset = nullptr;
  Pool* current = nullptr;
};

DevicePools& PoolsOf(const Device& device) {
  static auto* const all = new std::deque<DevicePools>(driver().devices.size());
  return (*all)[device.ordinal];
}

CUresult GetPool(CUdevice ordinal, Pool* DevicePools::* which, CUmemoryPool* out) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  DevicePools& pools = PoolsOf(*device);
  const std::lock_guard lock(pools.mutex);
  if (pools.preset == nullptr) {
    HipPool pool = nullptr;
    PTXD_TRY(device->Check(hip.hipDeviceGetDefaultMemPool(&pool, device->hip_ordinal)));
    pools.preset = pools.current = new Pool{*device, pool};
  }
  return Put(out, pools.*which);
}

CUresult EnterPool(CUmemoryPool pool) {
  PTXD_TRY(RequireHandles(pool));
  return pool->device.Bind();
}

CUresult AdoptFrom(Pool& pool, Context* context, void* start, size_t size, CUdeviceptr* address) {
  *address = ToAddress(start);
  return Adopt({.size = size,
                .context = &context->device == &pool.device ? context : pool.device.primary,
                .source = Allocation::Source::kPool,
                .pool = &pool,
                .handle_type = pool.handle_type},
               start);
}

// It takes the pool's device, and who may reach it.
CUresult CaptureAllocation(const Stream& stream, Pool& pool, size_t size, CUdeviceptr* address) {
  std::vector<CUmemAccessDesc> access;
  for (const Device& device : driver().devices) {
    CUmemAccessDesc each{{CU_MEM_LOCATION_TYPE_DEVICE, device.ordinal}};
    PTXD_TRY(cuMemPoolGetAccess(&each.flags, &pool, &each.location));
    if (each.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) access.push_back(each);
  }
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, pool.device.ordinal}};
  CUgraphNodeParams given{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                          .alloc = {properties, access.data(), access.size(), size}};
  PTXD_TRY(Record(stream, given));
  return Put(address, given.alloc.dptr);
}

CUresult Allocate(const Stream& stream, Pool& pool, size_t size, CUdeviceptr* address) {
  PTXD_TRY(Put(address, 0));
  if (size == 0) return CUDA_SUCCESS;
  if (pool.is_imported) return CUDA_ERROR_NOT_PERMITTED;
  if (stream.captured) return CaptureAllocation(stream, pool, size, address);
  if (pool.max_size != 0) {
    uint64_t used = 0;
    PTXD_TRY(pool.device.Check(
        hip.hipMemPoolGetAttribute(pool.pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used)));
    if (size > pool.max_size || used > pool.max_size - size) return CUDA_ERROR_OUT_OF_MEMORY;
  }
  void* start = nullptr;
  PTXD_TRY(
      stream.context->Check(hip.hipMallocFromPoolAsync(&start, size, pool.pool, stream.stream)));
  return AdoptFrom(pool, stream.context, start, size, address);
}

CUresult OrdinalOf(const CUmemLocation* location, CUmemAllocationType type, CUdevice* ordinal) {
  Device* device;
  PTXD_TRY(RequireHandles(location));
  PTXD_TRY(FindOwner(*location, type, &device));
  return Put(ordinal, device->ordinal);
}

}  // namespace

extern "C" {

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* out, CUdevice ordinal) {
  return GetPool(ordinal, &DevicePools::preset, out);
}

CUresult cuDeviceGetMemPool(CUmemoryPool* out, CUdevice ordinal) {
  return GetPool(ordinal, &DevicePools::current, out);
}

CUresult cuDeviceSetMemPool(CUdevice ordinal, CUmemoryPool pool) {
  Pool* preset;
  PTXD_TRY(cuDeviceGetDefaultMemPool(&preset, ordinal));
  PTXD_REQUIRE(pool != nullptr && &pool->device == &preset->device && !pool->is_imported);
  const std::lock_guard lock(PoolsOf(pool->device).mutex);
  return Put(&PoolsOf(pool->device).current, pool);
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* out, CUmemLocation* location,
                                CUmemAllocationType type) {
  CUdevice ordinal;
  PTXD_TRY(OrdinalOf(location, type, &ordinal));
  return cuDeviceGetDefaultMemPool(out, ordinal);
}

CUresult cuMemGetMemPool(CUmemoryPool* out, CUmemLocation* location, CUmemAllocationType type) {
  CUdevice ordinal;
  PTXD_TRY(OrdinalOf(location, type, &ordinal));
  return cuDeviceGetMemPool(out, ordinal);
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  CUdevice ordinal;
  PTXD_TRY(OrdinalOf(location, type, &ordinal));
  return cuDeviceSetMemPool(ordinal, pool);
}

CUresult cuMemPoolCreate(CUmemoryPool* out, const CUmemPoolProps* properties) {
  Device* device;
  PTXD_TRY(RequireHandles(out, properties));
  PTXD_TRY(FindOwner(properties->location, properties->allocType, &device));
  PTXD_TRY(CheckHandleType(properties->handleTypes));
  const CUmemPoolProps for_hip{properties->allocType, properties->handleTypes,
                               HipLocation(*device)};
  HipPool pool = nullptr;
  PTXD_TRY(device->Check(hip.hipMemPoolCreate(&pool, &for_hip)));
  *out =
      new Pool{*device, pool, properties->handleTypes, /*is_imported=*/false, properties->maxSize};
  return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  PTXD_TRY(EnterPool(pool));
  DevicePools& pools = PoolsOf(pool->device);
  const std::lock_guard lock(pools.mutex);
  PTXD_REQUIRE(pool != pools.preset);
  PTXD_TRY(pool->device.Check(hip.hipMemPoolDestroy(pool->pool)));
  if (pools.current == pool) pools.current = pools.preset;
  ForgetPool(pool);
  delete pool;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep) {
  PTXD_TRY(EnterPool(pool));
  return pool->device.Check(hip.hipMemPoolTrimTo(pool->pool, keep));
}

// HIP has the same attributes, of the same types.
CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  PTXD_TRY(EnterPool(pool));
  return pool->device.Check(hip.hipMemPoolGetAttribute(pool->pool, attribute, value));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  PTXD_TRY(EnterPool(pool));
  return pool->device.Check(hip.hipMemPoolSetAttribute(pool->pool, attribute, value));
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  Device* device;
  PTXD_TRY(RequireHandles(pool, location));
  PTXD_TRY(FindLocation(*location, &device));
  CUmemLocation for_hip = HipLocation(*device);
  return pool->device.Check(hip.hipMemPoolGetAccess(flags, pool->pool, &for_hip));
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc* list, size_t count) {
  PTXD_TRY(EnterPool(pool));
  PTXD_REQUIRE(list != nullptr);
  for (CUmemAccessDesc access : std::span(list, count)) {
    Device* device;
    CUmemAccess_flags now;
    PTXD_TRY(FindAccessor(access, &device));
    PTXD_TRY(cuMemPoolGetAccess(&now, pool, &access.location));
    if (now == access.flags) continue;
    if (device == &pool->device) return CUDA_ERROR_INVALID_DEVICE;
    if (access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE) {
      return PTXD_UNSUPPORTED("taking back a device's access to a memory pool");
    }
    access.location = HipLocation(*device);
    PTXD_TRY(pool->device.Check(hip.hipMemPoolSetAccess(pool->pool, &access, 1)));
  }
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool,
                                 CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  PTXD_REQUIRE(pool != nullptr);
  return Allocate(stream, *pool, size, address);
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream handle) {
  Stream stream;
  Pool* pool;
  PTXD_TRY(EnterStream(handle, &stream));
  PTXD_TRY(cuDeviceGetMemPool(&pool, stream.context->device.ordinal));
  return Allocate(stream, *pool, size, address);
}

CUresult cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool,
                                          CUmemAllocationHandleType type, uint64_t flags) {
  PTXD_TRY(EnterPool(pool));
  PTXD_REQUIRE(descriptor != nullptr && flags == 0 && !pool->is_imported);
  // HIP gives the same descriptor each time, and the program closes what it gets.
  int number = -1;
  PTXD_TRY(pool->device.Check(hip.hipMemPoolExportToShareableHandle(&number, pool->pool, type, 0)));
  number = fcntl(number, F_DUPFD_CLOEXEC, 0);
  return number >= 0 ? Put(static_cast<int*>(descriptor), number) : CUDA_ERROR_OPERATING_SYSTEM;
}

// HIP attaches an imported pool's memory to its first device, wherever the memory is.
CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* out, void* descriptor,
                                            CUmemAllocationHandleType type, uint64_t flags) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr && flags == 0);
  PTXD_TRY(CheckHandleType(type));
  if (context->device.hip_ordinal != 0) {
    return PTXD_UNSUPPORTED("importing a memory pool on any but HIP's first device");
  }
  HipPool pool = nullptr;
  PTXD_TRY(context->Check(hip.hipMemPoolImportFromShareableHandle(&pool, descriptor, type, 0)));
  *out = new Pool{context->device, pool, type, /*is_imported=*/true};
  return CUDA_SUCCESS;
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* data, CUdeviceptr address) {
  PTXD_TRY(RequireHandles(data));
  const std::optional<Allocation> found = FindAllocation(address);
  PTXD_REQUIRE(found && found->pool != nullptr && found->handle_type != CU_MEM_HANDLE_TYPE_NONE);
  PTXD_TRY(EnterPool(found->pool));
  return found->context->Check(hip.hipMemPoolExportPointer(data, ToPointer(found->device_start)));
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool,
                                CUmemPoolPtrExportData* data) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_TRY(EnterPool(pool));
  PTXD_REQUIRE(address != nullptr && pool->is_imported);
  void* start = nullptr;
  size_t size = 0;
  PTXD_TRY(context->Check(hip.hipMemPoolImportPointer(&start, pool->pool, data)));
  PTXD_TRY(BytesFrom(pool->device, start, &size));
  return AdoptFrom(*pool, context, start, size, address);
}

}  // extern "C"
}  // namespace ptxd::shim
