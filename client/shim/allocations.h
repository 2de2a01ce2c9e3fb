// All the memory that a GPU can reach, by address. HIP does not know contexts, and takes an address
// that it does not know for the host's. Safe to call from many threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "client/shim/api/cuda_sharing.h"
#include "client/shim/context.h"

namespace ptxd::shim {

struct Allocation {
  enum class Kind : uint8_t { kDevice, kManaged, kPinned, kRegistered };
  // Opened memory is another process's.
  enum class Source : uint8_t { kPlain, kPool, kGraph, kMapped, kOpened };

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
  Source source = Source::kPlain;
  // Null once the pool is destroyed.
  CUmemoryPool pool = nullptr;
  CUmemAllocationHandleType handle_type = CU_MEM_HANDLE_TYPE_NONE;
  // For a mapping: the range that it lies in, and its physical memory.
  CUdeviceptr reserved_start = 0;
  size_t reserved_size = 0;
  uint64_t block = 0;
  // CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
  bool synchronous = false;

  bool has_ipc_handle() const {
    return size != 0 && kind == Kind::kDevice && source == Source::kPlain && !is_variable;
  }

  // Of an address inside it, in either view.
  size_t OffsetOf(CUdeviceptr address) const {
    return address - (address - device_start < size ? device_start : host_start);
  }
};

void AddAllocation(Allocation allocation);

// The allocation that holds all of these bytes.
std::optional<Allocation> FindAllocation(CUdeviceptr address, size_t size = 1);

// Whether these bytes, which start in `first`, end in it or in mappings that follow with no gap.
bool HasRoom(const Allocation& first, CUdeviceptr address, size_t size);

// An allocation that holds any of them.
std::optional<Allocation> FindOverlap(CUdeviceptr address, size_t size);

// Forgets the allocation that starts there, and returns it.
std::optional<Allocation> RemoveAllocation(CUdeviceptr start);

// False if no allocation holds the address.
bool SetSynchronous(CUdeviceptr address, bool synchronous);
void ForgetPool(CUmemoryPool pool);

// These are in memory_api.cc. The first records memory that HIP has just given to the allocation's
// context, which then owns it. The second asks HIP how much it has attached from another process.
CUresult Adopt(Allocation allocation, void* start);
CUresult BytesFrom(Device& device, void* start, size_t* size);

}  // namespace ptxd::shim
