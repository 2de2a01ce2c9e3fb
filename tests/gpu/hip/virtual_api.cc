// Reserved ranges, and physical memory that is mapped into them. HIP checks little here, and says
// nothing when the driver under it refuses.
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "tests/gpu/hip/memory.h"

namespace ptxd::test_gpu {

struct Physical {
  Device& device;
  HandleType handle_type;
  std::shared_ptr<SharedFile> file;
  std::shared_ptr<void> charge;
};

namespace {

struct Mapped {
  std::shared_ptr<Physical> physical;
  Grants grants;
  AddressSpace::Mapping region;
};

// Both are by start.
struct Range {
  u64 size;
  std::map<u64, Mapped> mappings;
};
std::mutex mutex;
auto& ranges = *new std::map<u64, Range>;

Handles<Physical>& physicals = *new Handles<Physical>;

// The one that holds all these bytes, or null.
Range* RangeOf(const void* address, u64 size) {
  auto after = ranges.upper_bound(AddressOf(address));
  if (after == ranges.begin()) return nullptr;
  auto& [start, range] = *--after;
  return Region{start, range.size}.Holds(AddressOf(address), size) ? &range : nullptr;
}

// HIP 7.0 adds up sizes from the range's first mapping, wherever the call starts.
bool PassesSumCheck(const Range& range, u64 size) {
  if (Runtime::Get().version != Version(7, 0)) return true;
  u64 sum = 0;
  for (const auto& [start, mapped] : range.mappings) sum += sum < size ? mapped.region->size : 0;
  return sum == size;
}

}  // namespace

// As HIP 6.3 does, it ignores the alignment. Where it has the choice, a range starts on an odd
// page.
Error hipMemAddressReserve(void** address, size_t size, size_t alignment, void* wish,
                           uint64_t flags) {
  CheckAlive();
  if (address == nullptr || flags != 0) return Error::kInvalidValue;
  if (size == 0 || size % kPageBytes != 0 || (alignment & (alignment - 1)) != 0) {
    return Error::kOutOfMemory;
  }
  const auto reserve = [](void* at, u64 bytes) {
    return mmap(at, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  };
  void* start = reserve(wish, size);
  if (start == MAP_FAILED) return Error::kOutOfMemory;
  if (start != wish) {
    munmap(start, size);
    void* wider = reserve(nullptr, size + kPageBytes);
    if (wider == MAP_FAILED) return Error::kOutOfMemory;
    start = PointerTo(AddressOf(wider) | kPageBytes);
    munmap(start == wider ? static_cast<u8*>(wider) + size : wider, kPageBytes);
  }
  const std::lock_guard lock(mutex);
  ranges[AddressOf(start)].size = size;
  return Give(address, start);
}

Error hipMemAddressFree(void* address, size_t size) {
  CheckAlive();
  if (address == nullptr || size == 0) return Error::kInvalidValue;
  const std::lock_guard lock(mutex);
  const auto range = ranges.extract(AddressOf(address));
  if (!range || !range.mapped().mappings.empty()) Die("hipMemAddressFree is given no empty range");
  munmap(address, range.mapped().size);
  return Error::kSuccess;
}

Error hipMemCreate(Physical** physical, size_t size, const MemoryProperties* properties,
                   uint64_t flags) {
  CheckAlive();
  constexpr size_t kGarbageBytes = 2 << 20;
  Device* device = properties != nullptr ? DeviceAt(properties->location) : nullptr;
  if (physical == nullptr || device == nullptr || size == 0 || size % kPageBytes != 0 ||
      flags != 0 || properties->type != MemoryProperties::kPinned) {
    return Error::kInvalidValue;
  }
  if (properties->handle_type > HandleType::kDescriptor) return Error::kNotSupported;
  const std::shared_ptr<void> charge = Charge(*device, size);
  const std::shared_ptr<SharedFile> file = charge ? SharedFile::Create(size) : nullptr;
  if (!file) return Error::kOutOfMemory;
  FillWithGarbage(file->Map().get(), std::min(size, kGarbageBytes));
  return Give(physical, physicals.Add(std::make_shared<Physical>(*device, properties->handle_type,
                                                                 file, charge)));
}

Error hipMemRelease(Physical* physical) {
  CheckAlive();
  return physicals.Take(physical) ? Error::kSuccess : Error::kInvalidValue;
}

Error hipMemExportToShareableHandle(void* descriptor, Physical* physical, HandleType type,
                                    uint64_t flags) {
  CheckAlive();
  const std::shared_ptr<Physical> found = physicals.Find(physical);
  if (!found || descriptor == nullptr || flags != 0 || type != found->handle_type) {
    return Error::kInvalidValue;
  }
  return Give(static_cast<int*>(descriptor), fcntl(found->file->descriptor(), F_DUPFD_CLOEXEC, 0));
}

// Before 7.1, `descriptor` points to the number.
Error hipMemImportFromShareableHandle(Physical** physical, void* descriptor, HandleType /*type*/) {
  CheckAlive();
  if (physical == nullptr || descriptor == nullptr) return Error::kInvalidValue;
  const bool by_value = Runtime::Get().version >= Version(7, 1);
  const std::shared_ptr<SharedFile> file =
      SharedFile::Duplicate(by_value ? AddressOf(descriptor) : *static_cast<int*>(descriptor));
  if (!file) return Error::kInvalidValue;
  return OnDevice([&](Device& device) {
    return Give(physical,
                physicals.Add(std::make_shared<Physical>(device, HandleType::kNone, file)));
  });
}

Error hipMemMap(void* address, size_t size, size_t offset, Physical* physical, uint64_t flags) {
  CheckAlive();
  const std::shared_ptr<Physical> found = physicals.Find(physical);
  if (!found || address == nullptr || size == 0 || offset != 0 || flags != 0) {
    return Error::kInvalidValue;
  }
  const std::lock_guard lock(mutex);
  Range* range = RangeOf(address, size);
  if (range == nullptr || size > found->file->size() || (AddressOf(address) | size) % kPageBytes) {
    Die("hipMemMap is given no reserved pages, or more than the handle has");
  }
  Mapped& mapped = range->mappings[AddressOf(address)];
  mapped.physical = found;
  mapped.region = Runtime::Get().space.Map({.base = AddressOf(address),
                                            .size = size,
                                            .kind = Region::kMapped,
                                            .device = found->device.ordinal,
                                            .grants = &mapped.grants});
  if (!mapped.region) Die("hipMemMap is given pages that are mapped already");
  found->file->MapAt(address, size);
  return Error::kSuccess;
}

// It waits for the null stream alone.
Error hipMemUnmap(void* address, size_t size) {
  CheckAlive();
  const std::optional<Region> region = RegionAt(address);
  if (!region || region->kind != Region::kMapped || size == 0) return Error::kInvalidValue;
  if (region->base != AddressOf(address) || region->size != size) {
    Die("hipMemUnmap is given other than one whole mapping");
  }
  Queue::Wait(Runtime::Get().devices[region->device].null_stream()->Push([] {}));
  const std::lock_guard lock(mutex);
  RangeOf(address, size)->mappings.erase(region->base);
  MapPrivatePages(address, size, /*accessible=*/false);
  return Error::kSuccess;
}

Error hipMemSetAccess(void* address, size_t size, const Permission* list, size_t count) {
  CheckAlive();
  const std::lock_guard lock(mutex);
  Range* range = RangeOf(address, size);
  if (range == nullptr || size == 0 || list == nullptr || count == 0 ||
      !PassesSumCheck(*range, size)) {
    return Error::kInvalidValue;
  }
  for (u64 at = AddressOf(address), end = at + size; at != end;) {
    const auto found = range->mappings.find(at);
    if (found == range->mappings.end() || found->second.region->size > end - at) {
      return Error::kInvalidValue;
    }
    for (const auto& [location, protection] : std::span(list, count)) {
      if (DeviceAt(location) == nullptr) return Error::kInvalidValue;
      Grant(found->second.grants, location.ordinal, protection);
    }
    at += found->second.region->size;
  }
  return Error::kSuccess;
}

}  // namespace ptxd::test_gpu
