#include "tests/gpu/hip/memory.h"

#include <cstring>

namespace ptxd::test_gpu {

std::shared_ptr<void> Charge(Device& device, u64 bytes) {
  if (bytes > kMemoryBytes) return nullptr;
  const bool fits = (device.allocated_bytes += bytes) <= kMemoryBytes;
  const std::shared_ptr<Device> charge(&device, [=](Device* of) { of->allocated_bytes -= bytes; });
  return fits ? charge : nullptr;
}

// Device memory has its pages to itself, which Export relies on.
std::shared_ptr<Allocation> Allocation::Create(Device& device, const Region& region) {
  const bool on_device = region.kind == Region::kDevice;
  const std::shared_ptr<void> charge = Charge(device, on_device ? region.size : 0);
  if (!charge || region.size > kMemoryBytes) return nullptr;
  const AddressSpace::Mapping mapping =
      Runtime::Get().space.Allocate(region, AddressSpace::kGarbage, on_device ? kPageBytes : 256);
  if (!mapping) return nullptr;
  auto made = std::make_shared<Allocation>(mapping);
  made->charge_ = charge;
  return made;
}

std::shared_ptr<Allocation> Allocation::Attach(Device& device, const IpcHandle& handle) {
  const std::shared_ptr<SharedFile> file = SharedFile::Open(handle);
  if (!file) return nullptr;
  const std::shared_ptr<u8> start = file->Map();
  auto made = std::make_shared<Allocation>(Runtime::Get().space.Map(
      {AddressOf(start.get()), file->size(), Region::kDevice, device.ordinal}));
  made->attached_ = start;
  return made;
}

Allocation::~Allocation() {
  if (exported_) MapPrivatePages(start(), region().size, /*accessible=*/true);
}

Error Allocation::Export(IpcHandle* handle) {
  if (region().kind != Region::kDevice || is_attached()) return Error::kInvalidValue;
  const std::lock_guard lock(mutex_);
  if (!exported_) {
    exported_ = SharedFile::Create(region().size);
    if (!exported_) return Error::kOutOfMemory;
    Runtime::Get().devices[region().device].Wait();
    std::memcpy(exported_->Map().get(), start(), region().size);
    exported_->MapAt(start(), region().size);
  }
  return Give(handle, exported_->handle());
}

Handles<Allocation>& Allocations() {
  static auto& allocations = *new Handles<Allocation>;
  return allocations;
}

std::optional<Region> RegionAt(const void* address) {
  return Runtime::Get().space.Find(AddressOf(address));
}

bool IsAllocated(const void* address, u64 size) {
  const std::optional<Region> region = RegionAt(address);
  return region && region->Holds(AddressOf(address), size);
}

}  // namespace ptxd::test_gpu
