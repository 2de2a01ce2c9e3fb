// Plain allocations, and handles to them for other processes.
#include <memory>
#include <optional>

#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/memory.h"

namespace ptxd::test_gpu {
namespace {

Error Publish(const std::shared_ptr<Allocation>& allocation, void** address) {
  Allocations().Add(allocation->start(), allocation);
  return Give(address, allocation->start());
}

Error Allocate(void** address, size_t size, Region::Kind kind) {
  if (BreakCapturesThatForbidUnsafeCalls()) return Error::kCaptureUnsupported;
  return OnDevice([&](Device& device) {
    if (address == nullptr || size == 0) return Give(address, nullptr);
    *address = nullptr;
    const auto made = Allocation::Create(device, {0, size, kind, device.ordinal});
    return made ? Publish(made, address) : Error::kOutOfMemory;
  });
}

// False unless `address` is the start of an allocation, or if `registered` of a registered range.
// Waits for every device that may be using the memory.
bool Release(const void* address, bool registered) {
  const std::shared_ptr<Allocation> found = Allocations().Find(address);
  if (!found || (found->region().kind == Region::kRegistered) != registered) return false;
  if (!Allocations().Take(address)) return false;
  const Region& region = found->region();
  for (Device& device : Runtime::Get().devices) {
    if (region.host_visible() || Field(device.reachable_devices, region.device, 1)) device.Wait();
  }
  ReturnToPool(found);
  return true;
}

}  // namespace

Error hipMemGetInfo(size_t* free, size_t* total) {
  CheckAlive();
  return OnDevice([&](Device& device) {
    Give(free, kMemoryBytes - device.allocated_bytes);
    Give(total, kMemoryBytes);
    return Error::kSuccess;
  });
}

Error hipMalloc(void** address, size_t size) {
  CheckAlive();
  return Allocate(address, size, Region::kDevice);
}

Error hipMallocManaged(void** address, size_t size, unsigned flags) {
  CheckAlive();
  if (size == 0 || (flags != 1 && flags != 2)) return Error::kInvalidValue;
  return Allocate(address, size, Region::kManaged);
}

Error hipHostMalloc(void** address, size_t size, unsigned /*flags*/) {
  CheckAlive();
  return Allocate(address, size, Region::kHost);
}

Error hipFree(void* address) {
  CheckAlive();
  if (BreakCapturesThatForbidUnsafeCalls()) return Error::kCaptureUnsupported;
  return address == nullptr || Release(address, false) ? Error::kSuccess : Error::kInvalidValue;
}

Error hipHostFree(void* address) {
  CheckAlive();
  return hipFree(address);
}

Error hipHostRegister(void* address, size_t size, unsigned /*flags*/) {
  CheckAlive();
  if (BreakCapturesThatForbidUnsafeCalls()) return Error::kCaptureUnsupported;
  if (address == nullptr || size == 0) return Error::kInvalidValue;
  const AddressSpace::Mapping mapping = Runtime::Get().space.Map(
      {.base = AddressOf(address), .size = size, .kind = Region::kRegistered});
  if (!mapping) return Error::kHostMemoryAlreadyRegistered;
  return Publish(std::make_shared<Allocation>(mapping), &address);
}

Error hipHostUnregister(void* address) {
  CheckAlive();
  if (BreakCapturesThatForbidUnsafeCalls()) return Error::kCaptureUnsupported;
  return Release(address, true) ? Error::kSuccess : Error::kHostMemoryNotRegistered;
}

Error hipHostGetDevicePointer(void** device_address, void* address, unsigned /*flags*/) {
  CheckAlive();
  return RegionAt(address) ? Give(device_address, address) : Error::kInvalidValue;
}

Error hipPointerGetAttributes(PointerAttributes* attributes, const void* address) {
  CheckAlive();
  using Type = PointerAttributes::Type;
  const std::optional<Region> region = RegionAt(address);
  if (address == nullptr) return Error::kInvalidValue;
  if (!region) return Give(attributes, PointerAttributes{Type::kUnregistered, /*device=*/-2});
  const bool managed = region->kind == Region::kManaged;
  const Type type = managed ? Type::kManaged : region->host_visible() ? Type::kHost : Type::kDevice;
  return Give(attributes, PointerAttributes{type, region->device, address,
                                            region->host_visible() ? address : nullptr, managed});
}

Error hipMemGetAddressRange(void** start, size_t* size, void* address) {
  CheckAlive();
  const std::optional<Region> region = RegionAt(address);
  if (!region) return Error::kNotFound;
  *size = region->size;
  return Give(start, PointerTo(region->base));
}

Error hipIpcGetMemHandle(IpcHandle* handle, void* address) {
  CheckAlive();
  const std::shared_ptr<Allocation> found = Allocations().Find(address);
  return found ? found->Export(handle) : Error::kInvalidValue;
}

Error hipIpcOpenMemHandle(void** address, IpcHandle handle, unsigned flags) {
  CheckAlive();
  constexpr unsigned kLazyEnablePeerAccess = 1;
  if (address == nullptr || flags != kLazyEnablePeerAccess) return Error::kInvalidValue;
  if (SharedFile::IsOfThisProcess(handle)) return Error::kInvalidContext;
  return OnDevice([&](Device& device) {
    const std::shared_ptr<Allocation> attached = Allocation::Attach(device, handle);
    return attached ? Publish(attached, address) : Error::kInvalidDevicePointer;
  });
}

Error hipIpcCloseMemHandle(void* address) {
  CheckAlive();
  const std::shared_ptr<Allocation> found = Allocations().Find(address);
  return found && found->is_attached() && Release(address, false) ? Error::kSuccess
                                                                  : Error::kInvalidValue;
}

}  // namespace ptxd::test_gpu
