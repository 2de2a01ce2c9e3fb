// The exports that entry_points.inc describes. Compiled once for each PTXD_CUDART_VERSION.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>

#include "client/cudart/calls.h"
#include "client/cudart/entry.h"
#include "client/cudart/graph.h"
#include "client/cudart/texture.h"

#ifndef PTXD_CUDART_VERSION
#define PTXD_CUDART_VERSION 13000
#endif

namespace ptxd::cudart {

namespace {

constexpr int kVersion = PTXD_CUDART_VERSION;

CUresult RuntimeGetVersion(int* version) { return Put(version, kVersion); }
CUresult StreamCreate(CUstream* stream) { return cuStreamCreate(stream, 0); }
CUresult EventCreate(CUevent* event) { return cuEventCreate(event, 0); }

// The flags have 32 bits here, and 64 in the driver.
CUresult ExportPool(void* descriptor, CUmemoryPool pool, CUmemAllocationHandleType type,
                    unsigned flags) {
  return cuMemPoolExportToShareableHandle(descriptor, pool, type, flags);
}

CUresult ImportPool(CUmemoryPool* pool, void* descriptor, CUmemAllocationHandleType type,
                    unsigned flags) {
  return cuMemPoolImportFromShareableHandle(pool, descriptor, type, flags);
}

// A constructor registers what we have no use for. Any use of it fails by its own name.
CUresult IgnoreRegistration() { return CUDA_SUCCESS; }

CUresult FuncGetName(const char** name, CUfunction function) {
  return cuKernelGetName(name, reinterpret_cast<CUkernel>(function));
}

CUresult KernelSetAttribute(CUfunction kernel, CUfunction_attribute attribute, int value,
                            int device) {
  return cuKernelSetAttribute(attribute, value, reinterpret_cast<CUkernel>(kernel), device);
}

CUresult GetDriverEntryPointByVersion(const char* name, void** function, int version,
                                      uint64_t flags, CUdriverProcAddressQueryResult* status) {
  if (flags == 0 && thread_state.per_thread) flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  return cuGetProcAddress_v2(name, function, version, flags, status);
}

CUresult GetDriverEntryPoint(const char* name, void** function, uint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  return GetDriverEntryPointByVersion(name, function, kVersion, flags, status);
}

#if PTXD_CUDART_VERSION < 13000
// The forms of CUDA 11, for programs that carry its static runtime.
CUresult GetDriverEntryPoint11(const char* name, void** function, uint64_t flags) {
  PTXD_TRY(GetDriverEntryPointByVersion(name, function, 11080, flags, nullptr));
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult FuncGetAttributes11(void* attributes, CUfunction function) {
  cudaFuncAttributes all;
  PTXD_REQUIRE(attributes != nullptr);
  PTXD_TRY(FuncGetAttributes(&all, function));
  std::memcpy(attributes, &all, offsetof(cudaFuncAttributes, cluster));
  return CUDA_SUCCESS;
}

constexpr size_t kTextureDescBytes11 = offsetof(cudaTextureDesc, seamlessCubemap);

CUresult CreateTextureObject11(CUtexObject* out, const cudaResourceDesc* resource,
                               const void* sampling, const cudaResourceViewDesc* view) {
  cudaTextureDesc all{};
  PTXD_REQUIRE(sampling != nullptr);
  std::memcpy(&all, sampling, kTextureDescBytes11);
  return CreateTextureObject(out, resource, &all, view);
}

CUresult GetTextureDesc11(void* sampling, CUtexObject texture) {
  cudaTextureDesc all;
  PTXD_REQUIRE(sampling != nullptr);
  PTXD_TRY(GetTextureObjectTextureDesc(&all, texture));
  std::memcpy(sampling, &all, kTextureDescBytes11);
  return CUDA_SUCCESS;
}
#endif

// `kFunction` with kSynchronous in place of the stream that it takes last.
template <auto kFunction>
struct Synchronous;

template <typename... All, CUresult (*kFunction)(All...)>
struct Synchronous<kFunction> {
  template <size_t... kIndex>
  static constexpr auto Make(std::index_sequence<kIndex...>) {
    return +[](std::tuple_element_t<kIndex, std::tuple<All...>>... arguments) {
      return kFunction(arguments..., kSynchronous);
    };
  }
  static constexpr auto kCall = Make(std::make_index_sequence<sizeof...(All) - 1>());
};

}  // namespace

#define EXPORT(name, function, needs, per_thread) \
  PTXD_EXPORT_AS(name, Entry<function, Needs::needs, per_thread>::Call)
#define CALL(name, function, needs) EXPORT(name, function, needs, false)
#define STREAM(name, function) \
  CALL(name, function, kContext) EXPORT(name##_ptsz, function, kContext, true)
#define PER_THREAD(name, function) EXPORT(name, function, kContext, true)
#define COPY(name, function)                         \
  STREAM(name##Async, function)                      \
  CALL(name, Synchronous<function>::kCall, kContext) \
  EXPORT(name##_ptds, Synchronous<function>::kCall, kContext, true)
#define LACKED(name)                                                 \
  PTXD_LACKED CUresult name() {                                      \
    static std::atomic_flag said;                                    \
    return thread_state.last_error = shim::Unsupported(said, #name); \
  }
#define ELSEWHERE(name)

extern "C" {
#include "client/cudart/entry_points.inc"

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
  return {x, y, z, w, kind};
}
}

}  // namespace ptxd::cudart
