#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {
namespace {

Handles<const Region>& allocations = *new Handles<const Region>;

std::optional<Region> RegionAt(const void* address) {
  return Runtime::Get().space.Find(AddressOf(address));
}

bool IsAllocated(const void* address, u64 size) {
  const std::optional<Region> region = RegionAt(address);
  return region && region->Holds(AddressOf(address), size);
}

Error Allocate(Device& device, void** address, size_t size, Region::Kind kind) {
  if (address == nullptr || size == 0) return Give(address, nullptr);
  *address = nullptr;
  const u64 charged = kind == Region::kDevice ? size : 0;
  if (size > kMemoryBytes || device.allocated_bytes + charged > kMemoryBytes) {
    return Error::kOutOfMemory;
  }
  const AddressSpace::Mapping mapping =
      Runtime::Get().space.Allocate({.size = size, .kind = kind, .device = device.ordinal});
  if (!mapping) return Error::kOutOfMemory;
  device.allocated_bytes += charged;
  *address = PointerTo(mapping->base);
  allocations.Add(*address, {mapping.get(), [mapping = mapping, charged, &device](const Region*) {
                               device.allocated_bytes -= charged;
                             }});
  return Error::kSuccess;
}

Error Allocate(void** address, size_t size, Region::Kind kind) {
  return OnDevice([&](Device& device) { return Allocate(device, address, size, kind); });
}

// Null unless `address` is the start of an allocation, or if `registered` of a registered range.
AddressSpace::Mapping TakeAllocation(const void* address, bool registered) {
  const AddressSpace::Mapping mapping = allocations.Find(address);
  if (!mapping || (mapping->kind == Region::kRegistered) != registered) return nullptr;
  return allocations.Take(address);
}

// Waits for every device that may be using the memory.
bool Release(const void* address, bool registered) {
  const AddressSpace::Mapping mapping = TakeAllocation(address, registered);
  if (!mapping) return false;
  for (Device& device : Runtime::Get().devices) {
    if (mapping->host_visible() || Field(device.reachable_devices, mapping->device, 1)) {
      device.Wait();
    }
  }
  return true;
}

template <typename T>
Error Fill(void* address, T value, size_t count, Stream* handle) {
  return OnStream(handle, [&](Stream& stream) {
    if (count == 0) return Error::kSuccess;
    if (count > kMemoryBytes || !IsAllocated(address, count * sizeof value)) {
      return Error::kInvalidValue;
    }
    stream.Push([=] {
      for (size_t i = 0; i < count; ++i) {
        std::memcpy(static_cast<u8*>(address) + i * sizeof value, &value, sizeof value);
      }
    });
    return Error::kSuccess;
  });
}

}  // namespace

Error hipMemGetInfo(size_t* free, size_t* total) {
  return OnDevice([&](Device& device) {
    Give(free, kMemoryBytes - device.allocated_bytes);
    Give(total, kMemoryBytes);
    return Error::kSuccess;
  });
}

Error hipMalloc(void** address, size_t size) { return Allocate(address, size, Region::kDevice); }

Error hipMallocManaged(void** address, size_t size, unsigned flags) {
  if (size == 0 || (flags != 1 && flags != 2)) return Error::kInvalidValue;
  return Allocate(address, size, Region::kManaged);
}

Error hipMallocAsync(void** address, size_t size, Stream* stream) {
  return OnStream(stream, [&](Stream& found) {
    return Allocate(found.device, address, size, Region::kDevice);
  });
}

Error hipHostMalloc(void** address, size_t size, unsigned /*flags*/) {
  return Allocate(address, size, Region::kHost);
}

Error hipFree(void* address) {
  return address == nullptr || Release(address, false) ? Error::kSuccess : Error::kInvalidValue;
}

Error hipHostFree(void* address) { return hipFree(address); }

Error hipFreeAsync(void* address, Stream* stream) {
  return OnStream(stream, [&](Stream& found) {
    AddressSpace::Mapping mapping = TakeAllocation(address, false);
    if (!mapping) return Error::kInvalidValue;
    found.Push([mapping = std::move(mapping)] {});
    return Error::kSuccess;
  });
}

Error hipHostRegister(void* address, size_t size, unsigned /*flags*/) {
  if (address == nullptr || size == 0) return Error::kInvalidValue;
  const AddressSpace::Mapping mapping = Runtime::Get().space.Map(
      {.base = AddressOf(address), .size = size, .kind = Region::kRegistered});
  if (!mapping) return Error::kHostMemoryAlreadyRegistered;
  allocations.Add(address, mapping);
  return Error::kSuccess;
}

Error hipHostUnregister(void* address) {
  return Release(address, true) ? Error::kSuccess : Error::kHostMemoryNotRegistered;
}

Error hipHostGetDevicePointer(void** device_address, void* address, unsigned /*flags*/) {
  return RegionAt(address) ? Give(device_address, address) : Error::kInvalidValue;
}

Error hipPointerGetAttributes(PointerAttributes* attributes, const void* address) {
  using Type = PointerAttributes::Type;
  const std::optional<Region> region = RegionAt(address);
  if (address == nullptr) return Error::kInvalidValue;
  if (!region) return Give(attributes, PointerAttributes{Type::kUnregistered, /*device=*/-2});
  const bool managed = region->kind == Region::kManaged;
  const Type type = managed ? Type::kManaged : region->host_visible() ? Type::kHost : Type::kDevice;
  return Give(attributes, PointerAttributes{type, region->device, address,
                                            region->host_visible() ? address : nullptr, managed});
}

// There is one kind of memory, so advice and prefetches are only checked.
Error hipMemAdvise(const void* address, size_t size, int /*advice*/, int ordinal) {
  constexpr int kHost = -1;
  if (size == 0 || !IsAllocated(address, size)) return Error::kInvalidValue;
  return ordinal == kHost || Runtime::Get().FindDevice(ordinal) ? Error::kSuccess
                                                                : Error::kInvalidDevice;
}

Error hipMemPrefetchAsync(const void* address, size_t size, int ordinal, Stream* stream) {
  return OnStream(stream, [&](Stream&) { return hipMemAdvise(address, size, 0, ordinal); });
}

Error hipMemcpyAsync(void* to, const void* from, size_t size, int kind, Stream* stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

Error hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, int /*kind*/, Stream* stream) {
  return OnStream(stream, [&](Stream& found) {
    if (width == 0 || height == 0) return Error::kSuccess;
    if (width > std::min(to_pitch, from_pitch)) return Error::kInvalidPitch;
    bool pageable = false;
    for (const auto& [start, pitch] :
         {std::pair<const void*, size_t>{to, to_pitch}, {from, from_pitch}}) {
      const std::optional<Region> region = RegionAt(start);
      pageable |= !region;
      if (start == nullptr ||
          (region && !region->Holds(AddressOf(start), pitch * (height - 1) + width))) {
        return Error::kInvalidValue;
      }
    }
    const Queue::Ticket ticket = found.Push([=] {
      for (size_t row = 0; row < height; ++row) {
        std::memmove(static_cast<u8*>(to) + row * to_pitch,
                     static_cast<const u8*>(from) + row * from_pitch, width);
      }
    });
    // As in HIP, a copy is asynchronous only if it knows the memory at both ends.
    if (pageable) Queue::Wait(ticket);
    return Error::kSuccess;
  });
}

Error hipMemsetD8Async(void* address, unsigned char value, size_t count, Stream* stream) {
  return Fill(address, value, count, stream);
}

Error hipMemsetD16Async(void* address, unsigned short value, size_t count, Stream* stream) {
  return Fill(address, value, count, stream);
}

Error hipMemsetD32Async(void* address, int value, size_t count, Stream* stream) {
  return Fill(address, value, count, stream);
}

}  // namespace ptxd::test_gpu
