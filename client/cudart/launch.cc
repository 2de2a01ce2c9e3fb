#include <climits>
#include <memory>

#include "client/cudart/calls.h"
#include "client/cudart/entry.h"

namespace ptxd::cudart {
namespace {

// What is between <<< and >>>. A kernel's arguments may themselves launch, so these nest. It is a
// list and not a container, because it must still work after the thread's destructors have run.
struct Configuration {
  dim3 grid, block;
  size_t shared = 0;
  void* stream = nullptr;
  bool is_set = false;
  Configuration* outer = nullptr;
};
constinit thread_local Configuration configuration;

// Whether any kernel could be launched so.
bool IsPossible(dim3 grid, dim3 block) {
  return grid.x - 1 < INT_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535 && block.x - 1 < 1024 &&
         block.y - 1 < 1024 && block.z - 1 < 64 && block.x * block.y * block.z <= 1024;
}

}  // namespace

CUresult PushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
  Configuration* outer = configuration.is_set ? new Configuration(configuration) : nullptr;
  configuration = {grid, block, shared, stream, true, outer};
  return CUDA_SUCCESS;
}

CUresult PopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  if (!configuration.is_set) return cudaErrorMissingConfiguration;
  *grid = configuration.grid;
  *block = configuration.block;
  *shared = configuration.shared;
  *stream = configuration.stream;
  const std::unique_ptr<Configuration> outer(configuration.outer);
  configuration = outer ? *outer : Configuration{};
  return CUDA_SUCCESS;
}

CUresult LaunchKernelEx(const cudaLaunchConfig_t* config, CUfunction function, void** parameters) {
  PTXD_REQUIRE(config != nullptr && config->dynamicSmemBytes <= UINT_MAX);
  const auto& [grid, block, shared, stream, attributes, count] = *config;
  const CUlaunchConfig driver_config{grid.x,
                                     grid.y,
                                     grid.z,
                                     block.x,
                                     block.y,
                                     block.z,
                                     static_cast<unsigned>(shared),
                                     ResolveStream(stream),
                                     attributes,
                                     count};
  const CUresult result = cuLaunchKernelEx(&driver_config, function, parameters, nullptr);
  if (result == CUDA_ERROR_INVALID_VALUE && !IsPossible(grid, block)) {
    return cudaErrorInvalidConfiguration;
  }
  return result;
}

CUresult LaunchKernel(CUfunction function, dim3 grid, dim3 block, void** parameters, size_t shared,
                      CUstream stream) {
  const cudaLaunchConfig_t config{grid, block, shared, stream};
  return LaunchKernelEx(&config, function, parameters);
}

CUresult LaunchCooperativeKernel(CUfunction function, dim3 grid, dim3 block, void** parameters,
                                 size_t shared, CUstream stream) {
  CUlaunchAttribute cooperative{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1}};
  const cudaLaunchConfig_t config{grid, block, shared, stream, &cooperative, 1};
  return LaunchKernelEx(&config, function, parameters);
}

CUresult FuncGetAttributes(cudaFuncAttributes* attributes, CUfunction function) {
  int values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT + 1];
  for (int i = 0; int& value : values) {
    PTXD_TRY(cuFuncGetAttribute(&value, static_cast<CUfunction_attribute>(i++), function));
  }
#define OF(name) values[CU_FUNC_ATTRIBUTE_##name]
  return Put(attributes,
             cudaFuncAttributes{.sharedSizeBytes = static_cast<size_t>(OF(SHARED_SIZE_BYTES)),
                                .constSizeBytes = static_cast<size_t>(OF(CONST_SIZE_BYTES)),
                                .localSizeBytes = static_cast<size_t>(OF(LOCAL_SIZE_BYTES)),
                                .maxThreadsPerBlock = OF(MAX_THREADS_PER_BLOCK),
                                .numRegs = OF(NUM_REGS),
                                .ptxVersion = OF(PTX_VERSION),
                                .binaryVersion = OF(BINARY_VERSION),
                                .maxDynamicSharedSizeBytes = OF(MAX_DYNAMIC_SHARED_SIZE_BYTES),
                                .preferredShmemCarveout = OF(PREFERRED_SHARED_MEMORY_CARVEOUT)});
#undef OF
}

CUresult GetKernel(CUfunction* kernel, const void* host) {
  auto* resolved = static_cast<CUfunction>(const_cast<void*>(host));
  PTXD_TRY(ResolveFunction(&resolved));
  return resolved == host ? cudaErrorInvalidDeviceFunction : Put(kernel, resolved);
}

CUresult GetFuncBySymbol(CUfunction* function, const void* host) {
  CUfunction kernel;
  PTXD_TRY(GetKernel(&kernel, host));
  return cuKernelGetFunction(function, reinterpret_cast<CUkernel>(kernel));
}

}  // namespace ptxd::cudart
