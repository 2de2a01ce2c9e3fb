// All the memory that a GPU can reach, by address. HIP does not know contexts, and takes an address
// that it does not know for the host's. Safe to call from many threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "client/shim/context.h"

namespace ptxd::shim {

struct Allocation {
  enum class Kind : uint8_t { kDevice, kManaged, kPinned, kRegistered };

  Kind kind = Kind::kDevice;
  size_t size = 0;
  Context* context = nullptr;
  // Where it starts for kernels, and for the host. Zero if the host cannot reach it.
  CUdeviceptr device_start = 0;
  CUdeviceptr host_start = 0;
  // CU_MEMHOSTALLOC_*
  unsigned flags = 0;
  // A module's variable, which the program cannot free.
  bool is_variable = false;
  uint64_t id = 0;

  // Of an address inside it, in either view.
  size_t OffsetOf(CUdeviceptr address) const {
    return address - (address - device_start < size ? device_start : host_start);
  }
};

void AddAllocation(Allocation allocation);

// The allocation that holds all of these bytes.
std::optional<Allocation> FindAllocation(CUdeviceptr address, size_t size = 1);

// An allocation that holds any of them.
std::optional<Allocation> FindOverlap(CUdeviceptr address, size_t size);

// Forgets the allocation that starts there, and returns it.
std::optional<Allocation> RemoveAllocation(CUdeviceptr start);

}  // namespace ptxd::shim
