// A pool keeps whole allocations, and gives one out again only where its last use has ended.
#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/memory.h"

namespace ptxd::test_gpu {

struct Pool {
  struct Idle {
    std::shared_ptr<Allocation> memory;
    // The stream that freed it may have it at once, and the others after `freed`.
    std::weak_ptr<Queue> queue;
    Queue::Ticket freed;
  };

  Device& device;
  PoolProperties properties;
  bool is_default = false;
  bool destroyed = false;
  Grants grants;
  // By size.
  std::multimap<u64, Idle> idle;
  u64 idle_bytes = 0, used_bytes = 0, most_used = 0, most_reserved = 0, threshold = 0;
  int reuse[3] = {1, 1, 1};
  std::shared_ptr<SharedFile> exported;
};

namespace {

enum Attribute {
  kFollowEvents = 1,
  kOpportunistic,
  kInternalDependencies,
  kThreshold,
  kReserved,
  kMostReserved,
  kUsed,
  kMostUsed,
};

// For all of these. A pool is never freed, since its memory may outlive it.
std::mutex mutex;
auto& pools = *new std::list<Pool>;
auto& lenders = *new std::unordered_map<const void*, Pool*>;

Pool& NewPool(Device& device, const PoolProperties& properties) {
  Pool& pool = pools.emplace_back(device, properties);
  Grant(pool.grants, device.ordinal, Protection::kReadWrite);
  return pool;
}

Pool& DefaultPool(Device& device) {
  for (Pool& pool : pools) {
    if (pool.is_default && &pool.device == &device) return pool;
  }
  Pool& pool = NewPool(device, {});
  pool.is_default = true;
  return pool;
}

template <typename Call>
Error OnPool(const Pool* handle, const Call& call) {
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(pools, handle, [](const Pool& pool) { return &pool; });
  return found != pools.end() && !found->destroyed ? call(*found) : Error::kInvalidValue;
}

void Trim(Pool& pool, u64 keep) {
  for (auto each = pool.idle.begin(); each != pool.idle.end() && pool.idle_bytes > keep;) {
    const bool ended = Queue::IsDone(each->second.freed);
    pool.idle_bytes -= ended ? each->first : 0;
    each = ended ? pool.idle.erase(each) : std::next(each);
  }
}

std::shared_ptr<Allocation> Reuse(Pool& pool, u64 size, const Stream& stream) {
  for (auto each = pool.idle.lower_bound(size); each != pool.idle.end(); ++each) {
    const auto [memory, queue, freed] = each->second;
    const bool opportune = pool.reuse[kOpportunistic - 1] && each->first <= size + size / 8;
    if (queue.lock() != stream.queue && !(opportune && Queue::IsDone(freed))) continue;
    pool.idle_bytes -= each->first;
    pool.idle.erase(each);
    return memory;
  }
  return nullptr;
}

Error Lend(Pool& pool, const std::shared_ptr<Allocation>& memory, void** address) {
  if (!memory) return Error::kOutOfMemory;
  pool.used_bytes += memory->region().size;
  pool.most_used = std::max(pool.most_used, pool.used_bytes);
  pool.most_reserved = std::max(pool.most_reserved, pool.used_bytes + pool.idle_bytes);
  lenders[memory->start()] = &pool;
  Allocations().Add(memory->start(), memory);
  return Give(address, memory->start());
}

Error Allocate(Pool& pool, void** address, size_t size, const Stream& stream) {
  if (address == nullptr || size == 0) return Give(address, nullptr);
  DieIfCaptured(stream, "an allocation");
  *address = nullptr;
  if (const auto reused = Reuse(pool, size, stream)) return Lend(pool, reused, address);
  // HIP 6.3 holds the limit against the most that the pool has ever had.
  const u64 limit = pool.properties.max_size;
  if (limit != 0 && pool.most_reserved + size > limit) return Error::kOutOfMemory;
  const Region region = {
      .size = size, .kind = Region::kDevice, .device = pool.device.ordinal, .grants = &pool.grants};
  return Lend(pool, Allocation::Create(pool.device, region), address);
}

bool TakeBack(const Pool::Idle& idle) {
  const auto lender = lenders.extract(idle.memory->start());
  if (!lender) return false;
  Pool& pool = *lender.mapped();
  const u64 size = idle.memory->region().size;
  if (pool.idle_bytes > pool.used_bytes) Trim(pool, 0);
  pool.used_bytes -= size;
  pool.idle_bytes += size;
  pool.idle.emplace(size, idle);
  return true;
}

}  // namespace

void TrimPools(Device& device) {
  const std::lock_guard lock(mutex);
  for (Pool& pool : pools) {
    if (&pool.device == &device) Trim(pool, pool.threshold);
  }
}

void ReturnToPool(const std::shared_ptr<Allocation>& allocation) {
  const std::lock_guard lock(mutex);
  TakeBack({allocation});
}

Error hipDeviceGetDefaultMemPool(Pool** pool, int ordinal) {
  CheckAlive();
  Device* device = Runtime::Get().FindDevice(ordinal);
  const std::lock_guard lock(mutex);
  return device != nullptr ? Give(pool, &DefaultPool(*device)) : Error::kInvalidDevice;
}

Error hipMemPoolCreate(Pool** pool, const PoolProperties* properties) {
  CheckAlive();
  Device* device = properties != nullptr ? DeviceAt(properties->location) : nullptr;
  if (pool == nullptr || device == nullptr || properties->type != PoolProperties::kPinned) {
    return Error::kInvalidValue;
  }
  const std::lock_guard lock(mutex);
  return Give(pool, &NewPool(*device, *properties));
}

Error hipMemPoolDestroy(Pool* pool) {
  CheckAlive();
  return OnPool(pool, [](Pool& found) {
    if (found.is_default) return Error::kInvalidValue;
    Trim(found, found.threshold = 0);
    return Give(&found.destroyed, true);
  });
}

Error hipMemPoolTrimTo(Pool* pool, size_t keep) {
  CheckAlive();
  return OnPool(pool, [&](Pool& found) {
    Trim(found, keep);
    return Error::kSuccess;
  });
}

Error hipMemPoolGetAttribute(Pool* pool, int attribute, void* value) {
  CheckAlive();
  return OnPool(pool, [&](Pool& p) {
    if (attribute < kFollowEvents || attribute > kMostUsed) return Error::kInvalidValue;
    if (attribute < kThreshold) return Give(static_cast<int*>(value), p.reuse[attribute - 1]);
    const u64 sizes[] = {p.threshold, p.used_bytes + p.idle_bytes, p.most_reserved, p.used_bytes,
                         p.most_used};
    return Give(static_cast<u64*>(value), sizes[attribute - kThreshold]);
  });
}

Error hipMemPoolSetAttribute(Pool* pool, int attribute, void* value) {
  CheckAlive();
  return OnPool(pool, [&](Pool& p) {
    if (value == nullptr || attribute < kFollowEvents) return Error::kInvalidValue;
    if (attribute < kThreshold) return Give(&p.reuse[attribute - 1], *static_cast<int*>(value) & 1);
    const u64 size = *static_cast<u64*>(value);
    if (attribute == kThreshold) return Give(&p.threshold, size);
    if (size != 0 || (attribute != kMostReserved && attribute != kMostUsed)) {
      return Error::kInvalidValue;
    }
    return Give(attribute == kMostUsed ? &p.most_used : &p.most_reserved, 0);
  });
}

Error hipMemPoolGetAccess(Protection* protection, Pool* pool, Location* location) {
  CheckAlive();
  if (location == nullptr || DeviceAt(*location) == nullptr) return Error::kInvalidValue;
  return OnPool(pool, [&](Pool& found) {
    const u64 reads = Field(found.grants.readers, location->ordinal, 1);
    const u64 writes = Field(found.grants.writers, location->ordinal, 1);
    return Give(protection, static_cast<Protection>(reads | writes << 1));
  });
}

Error hipMemPoolSetAccess(Pool* pool, const Permission* list, size_t count) {
  CheckAlive();
  if (list == nullptr) return Error::kInvalidValue;
  if (count > Runtime::Get().devices.size()) return Error::kInvalidDevice;
  return OnPool(pool, [&](Pool& found) {
    for (const auto& [location, protection] : std::span(list, count)) {
      const Device* device = DeviceAt(location);
      if (device == nullptr || protection == Protection::kNone) return Error::kInvalidDevice;
      if (device != &found.device) Grant(found.grants, device->ordinal, protection);
    }
    return Error::kSuccess;
  });
}

Error hipMallocAsync(void** address, size_t size, Stream* stream) {
  CheckAlive();
  return OnStream(stream, [&](Stream& on) {
    const std::lock_guard lock(mutex);
    return Allocate(DefaultPool(on.device), address, size, on);
  });
}

Error hipMallocFromPoolAsync(void** address, size_t size, Pool* pool, Stream* stream) {
  CheckAlive();
  return OnStream(stream, [&](Stream& on) {
    return OnPool(pool, [&](Pool& found) { return Allocate(found, address, size, on); });
  });
}

// For memory of no pool, it waits as hipFree does.
Error hipFreeAsync(void* address, Stream* stream) {
  CheckAlive();
  return OnStream(stream, [&](Stream& on) {
    DieIfCaptured(on, "a free");
    const std::shared_ptr<Allocation> memory = Allocations().Take(address);
    if (!memory) return Error::kInvalidValue;
    std::unique_lock lock(mutex);
    if (TakeBack({memory, on.queue, on.Push([] {})})) return Error::kSuccess;
    lock.unlock();
    Runtime::Get().devices[memory->region().device].Wait();
    return Error::kSuccess;
  });
}

// Each call gives the same descriptor, which stays the pool's.
Error hipMemPoolExportToShareableHandle(void* descriptor, Pool* pool, HandleType type,
                                        unsigned flags) {
  CheckAlive();
  return OnPool(pool, [&](Pool& found) {
    if (flags != 0 || type == HandleType::kNone || type != found.properties.handle_type) {
      return Error::kInvalidValue;
    }
    if (!found.exported) found.exported = SharedFile::Create(kPageBytes);
    return found.exported ? Give(static_cast<int*>(descriptor), found.exported->descriptor())
                          : Error::kInvalidValue;
  });
}

// The descriptor comes in place of the pointer, and the pool is always the first device's.
Error hipMemPoolImportFromShareableHandle(Pool** pool, void* descriptor, HandleType type,
                                          unsigned flags) {
  CheckAlive();
  if (pool == nullptr || descriptor == nullptr || flags != 0 || type == HandleType::kNone) {
    return Error::kInvalidValue;
  }
  if (!SharedFile::Duplicate(AddressOf(descriptor))) return Error::kOutOfMemory;
  return OnDevice([&](Device&) {
    const std::lock_guard lock(mutex);
    return Give(pool, &NewPool(Runtime::Get().devices[0], {}));
  });
}

Error hipMemPoolExportPointer(IpcHandle* handle, void* address) {
  CheckAlive();
  const std::shared_ptr<Allocation> memory = Allocations().Find(address);
  return memory ? memory->Export(handle) : Error::kOutOfMemory;
}

Error hipMemPoolImportPointer(void** address, Pool* pool, IpcHandle* handle) {
  CheckAlive();
  if (address == nullptr || handle == nullptr) return Error::kInvalidValue;
  return OnPool(pool, [&](Pool& found) {
    return Lend(found, Allocation::Attach(found.device, *handle), address);
  });
}

}  // namespace ptxd::test_gpu
