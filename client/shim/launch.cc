// Once the function is loaded, a launch allocates nothing. Only a device form takes a lock.
#include "client/shim/launch.h"

#include <alloca.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/capture.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

CUresult CheckBlock(const Function& function, const CUlaunchConfig& c) {
  const ptxd_object_kernel& info = *function.code().info;
  const unsigned x = c.blockDimX, y = c.blockDimY, z = c.blockDimZ;
  if (x - 1 >= kMaxThreadsPerBlock || y - 1 >= kMaxThreadsPerBlock || z - 1 >= kMaxBlockZ ||
      x * y * z > kMaxThreadsPerBlock) {
    return Fail(CUDA_ERROR_INVALID_VALUE,
                "kernel '%s' cannot have a block of %u x %u x %u: it needs 1 to %u threads, and z "
                "at most %u",
                function.title().c_str(), x, y, z, kMaxThreadsPerBlock, kMaxBlockZ);
  }
  const uint32_t* required = info.required_block;
  if (required[0] != 0 && (x != required[0] || y != required[1] || z != required[2])) {
    return Fail(CUDA_ERROR_INVALID_VALUE,
                "kernel '%s' cannot have a block of %u x %u x %u: its .reqntid is %u x %u x %u",
                function.title().c_str(), x, y, z, required[0], required[1], required[2]);
  }
  if (x * y * z <= info.max_threads) return CUDA_SUCCESS;
  if (info.layout != PTXD_LAYOUT_SPARSE || info.max_threads < kMaxThreadsPerBlock / 2) {
    return Fail(CUDA_ERROR_INVALID_VALUE,
                "kernel '%s' cannot have a block of %u threads: its .maxntid allows %u",
                function.title().c_str(), x * y * z, info.max_threads);
  }
  return Fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
              "kernel '%s' cannot have a block of %u threads: wave mode 'sparse' allows %u. Use a "
              "smaller block, or %s",
              function.title().c_str(), x * y * z, info.max_threads,
              function.module.source->wave_mode() == PTXD_WAVE_MODE_SPARSE
                  ? "set PTXD_WAVE_MODE=auto"
                  : "set PTXD_WAVE_MODE=paired if its warps never wait for each other");
}

CUresult CheckGrid(const Function& function, const CUlaunchConfig& c) {
  const Code& code = function.code();
  if (c.gridDimX - 1 >= kMaxGridX || c.gridDimY - 1 >= kMaxGridYZ || c.gridDimZ - 1 >= kMaxGridYZ) {
    return Fail(
        CUDA_ERROR_INVALID_VALUE,
        "kernel '%s' cannot have a grid of %u x %u x %u: x goes from 1 to %u, y and z to %u",
        function.title().c_str(), c.gridDimX, c.gridDimY, c.gridDimZ, kMaxGridX, kMaxGridYZ);
  }
  // An AMD dispatch counts threads and not blocks, in 32 bits.
  const unsigned most_threads = UINT32_MAX / code.spread();
  if (uint64_t{c.gridDimX} * c.blockDimX <= most_threads) return CUDA_SUCCESS;
  return Fail(CUDA_ERROR_INVALID_VALUE,
              "kernel '%s' cannot have %u blocks of %u threads along x: %s allows %u threads "
              "there. Move some blocks to y, or launch in parts",
              function.title().c_str(), c.gridDimX, c.blockDimX,
              code.spread() == 1 ? "an AMD GPU" : "wave mode 'sparse'", most_threads);
}

CUresult CheckShared(const Function& function, size_t size) {
  if (size == 0 || size <= function.DynamicSharedLimit()) return CUDA_SUCCESS;
  PTXD_TRY(CheckSharedFits(function, size));
  return Fail(CUDA_ERROR_INVALID_VALUE,
              "kernel '%s' asks for %zu bytes of dynamic shared memory and may have %zu. Raise its "
              "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
              function.title().c_str(), size, function.DynamicSharedLimit());
}

// `code` is the usual form, which has just the program's parameters.
CUresult Pack(const Code& code, void** parameters, void** extra, char* packed) {
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      PTXD_REQUIRE(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
      size = static_cast<const size_t*>(extra[1]);
    }
  }
  if (buffer != nullptr) {
    PTXD_REQUIRE(parameters == nullptr && size != nullptr);
    std::memcpy(packed, buffer, std::min<size_t>(*size, code.parameter_bytes));
    return CUDA_SUCCESS;
  }
  for (size_t i = 0; i < code.info->parameter_count; ++i) {
    PTXD_REQUIRE(parameters != nullptr && parameters[i] != nullptr);
    std::memcpy(packed + code.info->parameter_offsets[i], parameters[i],
                code.info->parameter_sizes[i]);
  }
  return CUDA_SUCCESS;
}

// HIP's cooperative launch takes no packed buffer, so it gets pointers into ours.
CUresult LaunchCooperative(const Stream& stream, const PreparedLaunch& launch,
                           const CUlaunchConfig& c, char* packed) {
  const Code& code = *launch.code;
  if (!stream.context->device.properties.cooperative_launch) {
    return PTXD_UNSUPPORTED("a cooperative launch on this GPU");
  }
  const size_t count = code.info->parameter_count;
  auto** pointers = static_cast<void**>(alloca((count + 1) * sizeof(void*)));
  for (size_t i = 0; i < count; ++i) pointers[i] = packed + code.info->parameter_offsets[i];
  return stream.context->Check(hip.hipModuleLaunchCooperativeKernel(
      launch.function, c.gridDimX, c.gridDimY, c.gridDimZ, launch.block_x, c.blockDimY, c.blockDimZ,
      launch.shared_bytes, stream.stream, pointers));
}

// Gives the size of the device form's parameters. A graph never runs that form, since what lies at
// an address may change between its launches.
size_t AppendRanges(const Device& device, const Code& code, char* packed) {
  size_t size = (size_t{code.parameter_bytes} + 7) / 8 * 8;
  for (const uint32_t offset :
       std::span(code.info->atomic_pointers, code.info->atomic_pointer_count)) {
    CUdeviceptr pointer = 0;
    if (offset + sizeof pointer <= code.parameter_bytes)
      std::memcpy(&pointer, packed + offset, sizeof pointer);
    const std::optional<Allocation> found = FindAllocation(pointer);
    ptxd_device_range range{};
    if (found && found->kind == Allocation::Kind::kDevice &&
        found->source != Allocation::Source::kOpened && &found->context->device == &device) {
      range = {found->device_start, found->size};
    }
    std::memcpy(packed + size, &range, sizeof range);
    size += sizeof range;
  }
  return size;
}

CUresult Launch(CUfunction handle, const CUlaunchConfig& c, void** parameters, void** extra,
                bool cooperative) {
  Stream stream;
  PTXD_TRY(EnterStream(c.hStream, &stream));
  if (stream.captured) [[unlikely]] {
    return CaptureLaunch(stream, handle, c, parameters, extra, cooperative);
  }
  PreparedLaunch launch;
  PTXD_TRY(PrepareLaunch(*stream.context, handle, c, &launch));
  const Code& code = *launch.code;
  size_t size = code.parameter_bytes;
  auto* packed = static_cast<char*>(
      alloca(size + 8 + code.info->atomic_pointer_count * sizeof(ptxd_device_range)));
  PTXD_TRY(PackParameters(launch, parameters, extra, packed));
  if (cooperative) return LaunchCooperative(stream, launch, c, packed);
  if (code.device_form != nullptr && launch.function == code.function) {
    size = AppendRanges(stream.context->device, code, packed);
    launch.function = code.device_form;
  }
  // HIP wants this order, and ends the list with 3.
  void* hip_extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                       reinterpret_cast<void*>(3)};
  return stream.context->Check(hip.hipModuleLaunchKernel(
      launch.function, c.gridDimX, c.gridDimY, c.gridDimZ, launch.block_x, c.blockDimY, c.blockDimZ,
      launch.shared_bytes, stream.stream, nullptr, hip_extra));
}

CUresult ReadAttribute(const CUlaunchAttribute& attribute, bool* cooperative) {
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      return Put(cooperative, attribute.value.cooperative != 0);
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: {
      const auto& [x, y, z] = attribute.value.clusterDim;
      return std::max({x, y, z}) <= 1 ? CUDA_SUCCESS : PTXD_UNSUPPORTED("a cluster of blocks");
    }
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
      return PTXD_UNSUPPORTED("CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE");
    // The events are recorded after the launch. The rest are hints, or allow an overlap.
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
      return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult PrepareLaunch(Context& context, CUfunction handle, const CUlaunchConfig& config,
                       PreparedLaunch* launch) {
  if (!IsLaunchable(handle)) return CUDA_ERROR_INVALID_HANDLE;
  Function& function = FunctionIn(context, handle);
  if (&function.module.context != &context) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_TRY(function.Load());
  PTXD_TRY(CheckBlock(function, config));
  PTXD_TRY(CheckGrid(function, config));
  PTXD_TRY(CheckShared(function, config.sharedMemBytes));
  PTXD_TRY(function.CodeFor(config.sharedMemBytes, &launch->code));
  const Code& code = *launch->code;
  launch->function = code.ForBlock(config.blockDimX * config.blockDimY * config.blockDimZ);
  launch->block_x = config.blockDimX * code.spread();
  launch->shared_bytes = code.DynamicLds(config.sharedMemBytes);
  if (!code.overflows) return CUDA_SUCCESS;
  launch->overflow = context.device.overflow();
  launch->overflow.bytes = config.sharedMemBytes - launch->shared_bytes;
  if (PTXD_OVERFLOW_SLOT_HEADER_BYTES + launch->overflow.bytes <= launch->overflow.slot_bytes) {
    return CUDA_SUCCESS;
  }
  return Fail(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
              "kernel '%s' aligns its shared memory so widely that it does not fit",
              function.title().c_str());
}

CUresult PackParameters(const PreparedLaunch& launch, void** parameters, void** extra,
                        char* packed) {
  const Code& code = *launch.code;
  std::memset(packed, 0, code.parameter_bytes);
  if (code.overflows) {
    std::memcpy(packed + code.parameter_bytes - sizeof launch.overflow, &launch.overflow,
                sizeof launch.overflow);
  }
  return Pack(code.owner->code(), parameters, extra, packed);
}

extern "C" {

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return Launch(function, {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream},
                parameters, extra, /*cooperative=*/false);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** parameters) {
  return Launch(function, {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream},
                parameters, nullptr, /*cooperative=*/true);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  PTXD_REQUIRE(config != nullptr && (config->numAttrs == 0 || config->attrs != nullptr));
  const std::span attributes(config->attrs, config->numAttrs);
  bool cooperative = false;
  for (const CUlaunchAttribute& attribute : attributes)
    PTXD_TRY(ReadAttribute(attribute, &cooperative));
  PTXD_TRY(Launch(function, *config, parameters, extra, cooperative));
  for (const CUlaunchAttribute& attribute : attributes) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) {
      PTXD_TRY(cuEventRecord(attribute.value.programmaticEvent.event, config->hStream));
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      PTXD_TRY(cuEventRecord(attribute.value.launchCompletionEvent.event, config->hStream));
    }
  }
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
