// The devices that a CUmemLocation names, for pools, virtual memory and graphs' allocations.
#pragma once

#include "client/shim/api/cuda_sharing.h"
#include "client/shim/driver.h"
#include "client/shim/support.h"

namespace ptxd::shim {

inline CUresult FindLocation(const CUmemLocation& location, Device** device) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(location.type == CU_MEM_LOCATION_TYPE_DEVICE);
  return FindDevice(location.id, device);
}

// The device that is to hold new memory.
inline CUresult FindOwner(const CUmemLocation& location, CUmemAllocationType type,
                          Device** device) {
  if (type == CU_MEM_ALLOCATION_TYPE_MANAGED ||
      (location.type >= CU_MEM_LOCATION_TYPE_HOST &&
       location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)) {
    return PTXD_UNSUPPORTED("host or managed memory in a pool, a mapping or a graph's allocation");
  }
  PTXD_TRY(FindLocation(location, device));
  PTXD_REQUIRE(type == CU_MEM_ALLOCATION_TYPE_PINNED);
  return CUDA_SUCCESS;
}

inline CUresult FindAccessor(const CUmemAccessDesc& access, Device** device) {
  PTXD_REQUIRE(access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE ||
               access.flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
               access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  return FindLocation(access.location, device);
}

// In virtual_memory.cc.
bool HasVirtualMemory(const Device& device);

inline CUmemLocation HipLocation(const Device& device) {
  return {CU_MEM_LOCATION_TYPE_DEVICE, device.hip_ordinal};
}

// Silent, because programs try a fabric handle first and then take a file descriptor.
inline CUresult CheckHandleType(CUmemAllocationHandleType type) {
  return type == CU_MEM_HANDLE_TYPE_NONE || type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
             ? CUDA_SUCCESS
             : CUDA_ERROR_NOT_SUPPORTED;
}

}  // namespace ptxd::shim
