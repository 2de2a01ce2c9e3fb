// What a program can ask about a device. The answers are CUDA's view of it.
#include <climits>
#include <cstdio>
#include <cstring>
#include <utility>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/array.h"
#include "client/shim/driver.h"
#include "client/shim/locations.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

int Attribute(const Device& device, CUdevice_attribute attribute) {
  const HipProperties& gpu = device.properties;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
      return kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
      return kMaxBlockZ;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
      return kMaxGridX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
      return kMaxGridYZ;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
      return kWarpSize;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return kMaxBlocksPerMultiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
      return kDefaultSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return device.lds_bytes;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
      return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
      return INT_MAX;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
    case CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT:
      return kTextureAlignment;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT:
      return kTexturePitchAlignment;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return driver().capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return driver().capability % 10;
    // HIP does not know this ratio, and programs divide by it.
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT:
      return 1;
    case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES:
      return HipIsAtLeast(6, 1) ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : 0;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
      return HasVirtualMemory(device);
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
      return HipAttribute(HipDeviceAttribute::kStreamWaitValue, device.hip_ordinal);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
      return gpu.clock_rate;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return gpu.multiprocessors;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
      return gpu.integrated;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
      return gpu.can_map_host_memory;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
      return gpu.concurrent_kernels;
    case CU_DEVICE_ATTRIBUTE_ECC_ENABLED:
      return gpu.ecc_enabled;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
      return gpu.pci_bus;
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
      return gpu.pci_device;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
      return gpu.pci_domain;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
      return gpu.memory_clock_rate;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
      return gpu.memory_bus_width;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
      return gpu.l2_size;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return gpu.threads_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
      return gpu.async_engines;
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
      return gpu.managed_memory;
    case CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED:
      // HIP says yes for PCIe's three atomics too. CUDA means all of them.
      return gpu.host_native_atomics != 0 && gpu.integrated != 0;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
      return gpu.concurrent_managed_access;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
      return gpu.cooperative_launch;
    default:
      return ImageLimit(attribute);
  }
}

}  // namespace

extern "C" {

CUresult cuDeviceGetCount(int* count) {
  PTXD_TRY(Initialized());
  return Put(count, static_cast<int>(driver().devices.size()));
}

CUresult cuDeviceGet(CUdevice* out, int ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  return Put(out, ordinal);
}

CUresult cuDeviceGetName(char* name, int size, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_REQUIRE(name != nullptr && size > 0);
  std::snprintf(name, size, "%s", device->properties.name);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_REQUIRE(uuid != nullptr);
  std::memcpy(uuid->bytes, device->properties.uuid, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t* size, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  return Put(size, device->properties.total_memory);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
  return Put(value, Attribute(*device, attribute));
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice ordinal) {
  PTXD_TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal));
  return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_REQUIRE(id != nullptr && size > 0);
  const HipProperties& gpu = device->properties;
  PTXD_REQUIRE(std::snprintf(id, size, "%04X:%02X:%02X.0", gpu.pci_domain, gpu.pci_bus,
                             gpu.pci_device) < size);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(CUdevice* out, const char* id) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(id != nullptr);
  unsigned domain = 0, bus = 0, slot = 0;
  // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the widths rule out an overflow.
  if (std::sscanf(id, "%8x:%2x:%2x", &domain, &bus, &slot) != 3) {
    domain = 0;
    PTXD_REQUIRE(std::sscanf(id, "%2x:%2x", &bus, &slot) == 2);
  }
  // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  for (const Device& device : driver().devices) {
    const HipProperties& gpu = device.properties;
    if (std::cmp_equal(gpu.pci_domain, domain) && std::cmp_equal(gpu.pci_bus, bus) &&
        std::cmp_equal(gpu.pci_device, slot)) {
      return Put(out, device.ordinal);
    }
  }
  return CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice ordinal, CUdevice peer_ordinal) {
  Device *device, *peer;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_TRY(FindDevice(peer_ordinal, &peer));
  PTXD_TRY(Put(can, 0));
  if (device == peer) return CUDA_SUCCESS;
  return ToCuda(hip.hipDeviceCanAccessPeer(can, device->hip_ordinal, peer->hip_ordinal));
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice from,
                                 CUdevice to) {
  int can = 0;
  PTXD_TRY(cuDeviceCanAccessPeer(&can, from, to));
  if (from == to) return CUDA_ERROR_INVALID_DEVICE;
  PTXD_REQUIRE(attribute >= CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK &&
               attribute <= CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED);
  return Put(value, attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ? can : 0);
}

}  // extern "C"
}  // namespace ptxd::shim
