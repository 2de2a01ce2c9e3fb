// Attributes and occupancy of functions and kernels, in CUDA's threads and not HIP's.
#include <algorithm>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/module.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

CUresult GetAttribute(const Function& function, CUfunction_attribute attribute, int* value) {
  constexpr int kMaxRegisters = 255;
  const Code& code = function.code();
  PTXD_REQUIRE(attribute >= 0 && attribute < CU_FUNC_ATTRIBUTE_MAX);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return Put(value, code.info->max_threads);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return Put(value, code.info->shared_bytes);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
      return Put(value, code.info->constant_bytes);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      return Put(value, code.local_bytes);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return Put(value, std::clamp(code.registers, 1, kMaxRegisters));
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      return Put(value, function.module.source->manifest().sm_version);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return Put(value, driver().capability);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return Put(value, function.DynamicSharedLimit());
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      return Put(value, function.Preference(&Preferences::carveout));
    default:
      return Put(value, 0);
  }
}

CUresult SetAttribute(const Function& function, Preferences& preferences,
                      CUfunction_attribute attribute, int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    PTXD_REQUIRE(value >= 0);
    PTXD_TRY(CheckSharedFits(function, value));
    preferences.max_dynamic_shared = value;
  } else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    PTXD_REQUIRE(value >= -1 && value <= 100);
    preferences.carveout = value;
  } else {
    PTXD_REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
                 attribute < CU_FUNC_ATTRIBUTE_MAX);
    if (value != 0) return PTXD_UNSUPPORTED("a cluster of blocks");
  }
  return CUDA_SUCCESS;
}

CUresult GetParameter(const Function& function, size_t index, size_t* offset, size_t* size) {
  const ptxd_object_kernel& info = *function.code().info;
  PTXD_REQUIRE(index < info.parameter_count);
  if (size != nullptr) *size = info.parameter_sizes[index];
  return Put(offset, info.parameter_offsets[index]);
}

// A kernel is asked about on a device, with or without a context there.
CUresult LoadKernel(CUkernel kernel, CUdevice ordinal, Function** function) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  if (!IsKernel(kernel)) return CUDA_ERROR_INVALID_HANDLE;
  Context* context = CurrentContext();
  if (context == nullptr || &context->device != device) context = device->primary;
  PTXD_TRY(device->Bind());
  *function = &kernel->library.ModuleIn(*context).functions[kernel->index];
  return (*function)->Load();
}

// The cache split is a hint, and an AMD GPU has no such choice.
CUresult CheckCacheConfig(const void* handle, CUfunc_cache config) {
  PTXD_TRY(Initialized());
  if (!IsLaunchable(handle)) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_REQUIRE(config >= CU_FUNC_CACHE_PREFER_NONE && config <= CU_FUNC_CACHE_PREFER_EQUAL);
  return CUDA_SUCCESS;
}

// Zero for a block that could not be launched.
CUresult CountBlocks(const Function& function, int threads, size_t dynamic_shared, int* blocks) {
  const Code& code = function.code();
  PTXD_REQUIRE(threads > 0);
  PTXD_TRY(Put(blocks, 0));
  if (static_cast<unsigned>(threads) > code.info->max_threads ||
      dynamic_shared > function.DynamicSharedLimit()) {
    return CUDA_SUCCESS;
  }
  // A block that overflows takes all of the LDS, in either form.
  PTXD_TRY(function.module.context.Check(hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
      blocks, code.ForBlock(threads), threads * code.spread(), code.DynamicLds(dynamic_shared))));
  *blocks = std::min(*blocks, kMaxBlocksPerMultiprocessor);
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction handle) {
  Function* function;
  PTXD_TRY(EnterFunction(handle, &function));
  return GetAttribute(*function, attribute, value);
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  Function* function;
  PTXD_TRY(EnterFunction(handle, &function));
  return SetAttribute(*function, function->preferences, attribute, value);
}

// Only cuLaunchGrid and its kin, which we lack, would read the shape. PyCUDA sets it all the same
// before each cuLaunchKernel.
CUresult cuFuncSetBlockShape(CUfunction handle, int x, int y, int z) {
  Function* function;
  PTXD_TRY(EnterFunction(handle, &function));
  PTXD_REQUIRE(x > 0 && y > 0 && z > 0);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config) {
  return CheckCacheConfig(handle, config);
}

CUresult cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig config) {
  return IsLaunchable(handle) ? cuCtxSetSharedMemConfig(config) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t* offset, size_t* size) {
  Function* function;
  PTXD_TRY(EnterFunction(handle, &function));
  return GetParameter(*function, index, offset, size);
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  if (!IsFunction(function)) return CUDA_ERROR_INVALID_HANDLE;
  return Put(module, &function->module);
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  PTXD_REQUIRE(IsFunction(function));
  return Put(name, function->name());
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  if (!IsFunction(function)) return CUDA_ERROR_INVALID_HANDLE;
  return Put(state, function->is_loaded() ? CU_FUNCTION_LOADING_STATE_LOADED
                                          : CU_FUNCTION_LOADING_STATE_UNLOADED);
}

CUresult cuFuncLoad(CUfunction handle) {
  Function* function;
  return EnterFunction(handle, &function);
}

CUresult cuKernelGetFunction(CUfunction* out, CUkernel kernel) {
  Function* function;
  PTXD_TRY(EnterFunction(reinterpret_cast<CUfunction>(kernel), &function));
  return Put(out, function);
}

CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  if (!IsKernel(kernel)) return CUDA_ERROR_INVALID_HANDLE;
  return Put(library, &kernel->library);
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  PTXD_REQUIRE(IsKernel(kernel));
  return Put(name, kernel->library.source->kernels()[kernel->index]->name);
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice ordinal) {
  Function* function;
  PTXD_TRY(LoadKernel(kernel, ordinal, &function));
  return GetAttribute(*function, attribute, value);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice ordinal) {
  Function* function;
  PTXD_TRY(LoadKernel(kernel, ordinal, &function));
  return SetAttribute(*function, kernel->preferences[ordinal], attribute, value);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  return CheckCacheConfig(kernel, config);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  Function* function;
  PTXD_TRY(LoadKernel(kernel, CurrentContext() ? CurrentContext()->device.ordinal : 0, &function));
  return GetParameter(*function, index, offset, size);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction handle,
                                                              int threads, size_t dynamic_shared,
                                                              unsigned flags) {
  Function* function;
  PTXD_TRY(EnterFunction(handle, &function));
  PTXD_REQUIRE(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  return CountBlocks(*function, threads, dynamic_shared, blocks);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t dynamic_shared) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                              dynamic_shared, 0);
}

// The largest of the block sizes that keep the most threads resident.
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid_size, int* block_size,
                                                   CUfunction handle, CUoccupancyB2DSize shared_for,
                                                   size_t dynamic_shared, int limit,
                                                   unsigned flags) {
  Function* function;
  PTXD_TRY(EnterFunction(handle, &function));
  PTXD_REQUIRE(limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  const int most = function->code().info->max_threads;
  int best_threads = 0, best_blocks = 0;
  for (int threads = limit == 0 ? most : std::min(limit, most); threads > 0;
       threads = (threads - 1) / kWarpSize * kWarpSize) {
    int blocks = 0;
    PTXD_TRY(CountBlocks(*function, threads, shared_for ? shared_for(threads) : dynamic_shared,
                         &blocks));
    if (blocks * threads > best_blocks * best_threads) {
      best_threads = threads;
      best_blocks = blocks;
    }
  }
  PTXD_TRY(
      Put(grid_size, best_blocks * function->module.context.device.properties.multiprocessors));
  return Put(block_size, best_threads);
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, CUfunction function,
                                          CUoccupancyB2DSize shared_for, size_t dynamic_shared,
                                          int limit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(grid_size, block_size, function, shared_for,
                                                   dynamic_shared, limit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t* size, CUfunction handle, int wanted,
                                                 int threads) {
  Function* function;
  PTXD_TRY(EnterFunction(handle, &function));
  int blocks = 0;
  PTXD_TRY(CountBlocks(*function, threads, 0, &blocks));
  PTXD_REQUIRE(wanted > 0 && wanted <= blocks);
  // No more than LDS holds, so that a program which asks takes the fast path.
  size_t fits = 0;
  for (size_t too_much = function->code().DynamicLds(function->DynamicSharedLimit()) + 1;
       too_much - fits > 1;) {
    const size_t middle = (fits + too_much) / 2;
    PTXD_TRY(CountBlocks(*function, threads, middle, &blocks));
    (blocks >= wanted ? fits : too_much) = middle;
  }
  return Put(size, fits);
}

}  // extern "C"
}  // namespace ptxd::shim
