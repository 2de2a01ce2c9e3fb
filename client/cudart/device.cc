#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "client/cudart/calls.h"
#include "client/cudart/entry.h"

namespace ptxd::cudart {
namespace {

// The same in every version of cudaDeviceProp.
struct FirstProperties {
  char name[256];
  CUuuid uuid;
  char luid_and_mask[16];
  size_t memory;
};

// Fills a struct one field after another. Versions of cudaDeviceProp differ only in which fields
// they have, so one list serves all of them.
class PropertyWriter {
 public:
  PropertyWriter(void* start, size_t offset, int device)
      : start_(static_cast<char*>(start)), offset_(offset), device_(device) {}

  template <typename T>
  void Value(T value) {
    offset_ = (offset_ + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    std::memcpy(start_ + offset_, &value, sizeof value);
    offset_ += sizeof value;
  }

  template <typename T = int>
  void Attributes(std::initializer_list<CUdevice_attribute> attributes) {
    for (const CUdevice_attribute attribute : attributes) {
      int value = 0;
      cuDeviceGetAttribute(&value, attribute, device_);
      Value<T>(value);
    }
  }

  // Fields that describe what the device lacks, and stay zero.
  void Skip(size_t ints) { offset_ += ints * sizeof(int); }

 private:
  char* start_;
  size_t offset_;
  int device_;
};

CUresult SetFlagsOf(int device, unsigned flags) {
  PTXD_REQUIRE(flags <= CU_CTX_FLAGS_MASK);
  return cuDevicePrimaryCtxSetFlags_v2(device, flags & ~CU_CTX_MAP_HOST);
}

}  // namespace

CUresult GetDeviceCount(int* count) {
  PTXD_TRY(Put(count, 0));
  PTXD_TRY(Start());
  return cuDeviceGetCount(count);
}

CUresult GetDevice(int* device) {
  const CUresult result = cuCtxGetDevice(device);
  return result == CUDA_ERROR_INVALID_CONTEXT ? Put(device, thread_state.device) : result;
}

CUresult SetDevice(int device) {
  CUcontext context;
  PTXD_TRY(PrimaryContext(device, &context));
  thread_state.device = device;
  PTXD_TRY(cuCtxSetCurrent(context));
  // This fails if the context has been reset, and so has it revived.
  return cuCtxGetDevice(&device);
}

// The first that meets the most wishes. Of what programs ask for, devices differ only in these.
CUresult ChooseDevice(int* device, const void* properties) {
  PTXD_REQUIRE(device != nullptr && properties != nullptr);
  const auto& wish = *static_cast<const FirstProperties*>(properties);
  int count = 0, best = -1;
  PTXD_TRY(cuDeviceGetCount(&count));
  for (int each = 0; each < count; ++each) {
    FirstProperties has{};
    PTXD_TRY(cuDeviceGetName(has.name, sizeof has.name, each));
    PTXD_TRY(cuDeviceTotalMem_v2(&has.memory, each));
    const int score =
        (std::strncmp(has.name, wish.name, sizeof has.name) == 0) + (has.memory >= wish.memory);
    if (score > best) *device = each;
    best = std::max(best, score);
  }
  return CUDA_SUCCESS;
}

// No device is ever unavailable, so the first of the list is the one to take.
CUresult SetValidDevices(const int* devices, int count) {
  PTXD_REQUIRE(count == 0 || (count > 0 && devices != nullptr));
  CUdevice device;
  for (int i = 0; i < count; ++i) PTXD_TRY(cuDeviceGet(&device, devices[i]));
  return Put(&thread_state.device, count != 0 ? devices[0] : 0);
}

CUresult InitDevice(int device, unsigned device_flags, unsigned flags) {
  constexpr unsigned kFlagsAreValid = 1;
  CUcontext context;
  PTXD_TRY(PrimaryContext(device, &context));
  PTXD_REQUIRE(flags <= kFlagsAreValid);
  return flags == kFlagsAreValid ? SetFlagsOf(device, device_flags) : CUDA_SUCCESS;
}

CUresult GetDeviceFlags(unsigned* flags) {
  PTXD_TRY(cuCtxGetFlags(flags));
  *flags |= CU_CTX_MAP_HOST;
  return CUDA_SUCCESS;
}

CUresult SetDeviceFlags(unsigned flags) {
  int device = 0;
  PTXD_TRY(GetDevice(&device));
  return SetFlagsOf(device, flags);
}

CUresult DeviceReset() {
  int device = 0;
  CUcontext context;
  PTXD_TRY(GetDevice(&device));
  // So that ReviveContext knows it, even if the program retained it through the driver.
  PTXD_TRY(PrimaryContext(device, &context));
  return cuDevicePrimaryCtxReset_v2(device);
}

// The peer may have been reset, which retaining it undoes.
CUresult EnablePeerAccess(int peer, unsigned flags) {
  CUcontext context;
  int device = 0;
  PTXD_TRY(GetDevice(&device));
  if (peer == device) return CUDA_ERROR_INVALID_DEVICE;
  PTXD_TRY(cuDevicePrimaryCtxRetain(&context, peer));
  return cuCtxEnablePeerAccess(context, flags);
}

CUresult DisablePeerAccess(int peer) {
  CUcontext context;
  PTXD_TRY(cuDevicePrimaryCtxRetain(&context, peer));
  return cuCtxDisablePeerAccess(context);
}

template <int kMajor>
CUresult GetDeviceProperties(void* properties, int device) {
  constexpr size_t kBytes = kMajor == 11 ? 728 : kMajor == 12 ? 1032 : 1008;
  constexpr bool kOld = kMajor < 13;
  FirstProperties start{};
  PTXD_REQUIRE(properties != nullptr);
  PTXD_TRY(cuDeviceGetName(start.name, sizeof start.name, device));
  PTXD_TRY(cuDeviceGetUuid_v2(&start.uuid, device));
  PTXD_TRY(cuDeviceTotalMem_v2(&start.memory, device));
  std::memset(properties, 0, kBytes);
  std::memcpy(properties, &start, sizeof start);

#define IS(name) CU_DEVICE_ATTRIBUTE_##name
  PropertyWriter w(properties, sizeof start, device);
  w.Attributes<size_t>({IS(MAX_SHARED_MEMORY_PER_BLOCK)});
  w.Attributes({IS(MAX_REGISTERS_PER_BLOCK), IS(WARP_SIZE)});
  w.Attributes<size_t>({IS(MAX_PITCH)});
  w.Attributes({IS(MAX_THREADS_PER_BLOCK), IS(MAX_BLOCK_DIM_X), IS(MAX_BLOCK_DIM_Y),
                IS(MAX_BLOCK_DIM_Z), IS(MAX_GRID_DIM_X), IS(MAX_GRID_DIM_Y), IS(MAX_GRID_DIM_Z)});
  if (kOld) w.Attributes({IS(CLOCK_RATE)});
  w.Attributes<size_t>({IS(TOTAL_CONSTANT_MEMORY)});
  w.Attributes({IS(COMPUTE_CAPABILITY_MAJOR), IS(COMPUTE_CAPABILITY_MINOR)});
  w.Attributes<size_t>({IS(TEXTURE_ALIGNMENT), IS(TEXTURE_PITCH_ALIGNMENT)});
  if (kOld) w.Attributes({IS(GPU_OVERLAP)});
  w.Attributes({IS(MULTIPROCESSOR_COUNT)});
  w.Skip(kOld ? 1 : 0);  // kernelExecTimeoutEnabled
  w.Attributes({IS(INTEGRATED), IS(CAN_MAP_HOST_MEMORY)});
  w.Skip(kOld ? 1 : 0);  // computeMode
#define MOST(name) IS(MAXIMUM_##name)
  w.Attributes({MOST(TEXTURE1D_WIDTH), MOST(TEXTURE1D_MIPMAPPED_WIDTH)});
  if (kOld) w.Attributes({MOST(TEXTURE1D_LINEAR_WIDTH)});
  w.Attributes({MOST(TEXTURE2D_WIDTH),
                MOST(TEXTURE2D_HEIGHT),
                MOST(TEXTURE2D_MIPMAPPED_WIDTH),
                MOST(TEXTURE2D_MIPMAPPED_HEIGHT),
                MOST(TEXTURE2D_LINEAR_WIDTH),
                MOST(TEXTURE2D_LINEAR_HEIGHT),
                MOST(TEXTURE2D_LINEAR_PITCH),
                MOST(TEXTURE2D_GATHER_WIDTH),
                MOST(TEXTURE2D_GATHER_HEIGHT),
                MOST(TEXTURE3D_WIDTH),
                MOST(TEXTURE3D_HEIGHT),
                MOST(TEXTURE3D_DEPTH),
                MOST(TEXTURE3D_WIDTH_ALTERNATE),
                MOST(TEXTURE3D_HEIGHT_ALTERNATE),
                MOST(TEXTURE3D_DEPTH_ALTERNATE),
                MOST(TEXTURECUBEMAP_WIDTH),
                MOST(TEXTURE1D_LAYERED_WIDTH),
                MOST(TEXTURE1D_LAYERED_LAYERS),
                MOST(TEXTURE2D_LAYERED_WIDTH),
                MOST(TEXTURE2D_LAYERED_HEIGHT),
                MOST(TEXTURE2D_LAYERED_LAYERS),
                MOST(TEXTURECUBEMAP_LAYERED_WIDTH),
                MOST(TEXTURECUBEMAP_LAYERED_LAYERS),
                MOST(SURFACE1D_WIDTH),
                MOST(SURFACE2D_WIDTH),
                MOST(SURFACE2D_HEIGHT),
                MOST(SURFACE3D_WIDTH),
                MOST(SURFACE3D_HEIGHT),
                MOST(SURFACE3D_DEPTH),
                MOST(SURFACE1D_LAYERED_WIDTH),
                MOST(SURFACE1D_LAYERED_LAYERS),
                MOST(SURFACE2D_LAYERED_WIDTH),
                MOST(SURFACE2D_LAYERED_HEIGHT),
                MOST(SURFACE2D_LAYERED_LAYERS),
                MOST(SURFACECUBEMAP_WIDTH),
                MOST(SURFACECUBEMAP_LAYERED_WIDTH),
                MOST(SURFACECUBEMAP_LAYERED_LAYERS)});
#undef MOST
  w.Attributes<size_t>({IS(SURFACE_ALIGNMENT)});
  w.Attributes({IS(CONCURRENT_KERNELS), IS(ECC_ENABLED), IS(PCI_BUS_ID), IS(PCI_DEVICE_ID),
                IS(PCI_DOMAIN_ID)});
  w.Skip(1);  // tccDriver
  w.Attributes({IS(ASYNC_ENGINE_COUNT), IS(UNIFIED_ADDRESSING)});
  if (kOld) w.Attributes({IS(MEMORY_CLOCK_RATE)});
  w.Attributes({IS(GLOBAL_MEMORY_BUS_WIDTH), IS(L2_CACHE_SIZE)});
  w.Skip(1);  // persistingL2CacheMaxSize
  w.Attributes({IS(MAX_THREADS_PER_MULTIPROCESSOR), IS(STREAM_PRIORITIES_SUPPORTED),
                IS(GLOBAL_L1_CACHE_SUPPORTED), IS(LOCAL_L1_CACHE_SUPPORTED)});
  w.Attributes<size_t>({IS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)});
  w.Attributes({IS(MAX_REGISTERS_PER_MULTIPROCESSOR), IS(MANAGED_MEMORY)});
  w.Skip(2);  // isMultiGpuBoard, multiGpuBoardGroupID
  w.Attributes({IS(HOST_NATIVE_ATOMIC_SUPPORTED)});
  if (kOld) w.Attributes({IS(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)});
  w.Skip(1);  // pageableMemoryAccess
  w.Attributes({IS(CONCURRENT_MANAGED_ACCESS)});
  w.Skip(2);  // computePreemptionSupported, canUseHostPointerForRegisteredMem
  w.Attributes({IS(COOPERATIVE_LAUNCH)});
  w.Skip(kOld ? 1 : 0);  // cooperativeMultiDeviceLaunch
  w.Attributes<size_t>({IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)});
  w.Skip(2);  // pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost
  w.Attributes({IS(MAX_BLOCKS_PER_MULTIPROCESSOR)});
  w.Skip(3);  // accessPolicyMaxWindowSize, reservedSharedMemPerBlock
  if (kMajor == 11) return CUDA_SUCCESS;
  w.Attributes({IS(HOST_REGISTER_SUPPORTED)});
  w.Skip(3);  // Sparse arrays, read-only registration and timeline semaphores
  w.Attributes({IS(MEMORY_POOLS_SUPPORTED)});
  w.Skip(3);  // GPUDirect RDMA
  w.Attributes({IS(MEMPOOL_SUPPORTED_HANDLE_TYPES)});
  w.Skip(1);  // deferredMappingCudaArraySupported
  w.Attributes({IS(IPC_EVENT_SUPPORTED)});
#undef IS
  return CUDA_SUCCESS;
}

template CUresult GetDeviceProperties<11>(void*, int);
template CUresult GetDeviceProperties<12>(void*, int);
template CUresult GetDeviceProperties<13>(void*, int);

}  // namespace ptxd::cudart
