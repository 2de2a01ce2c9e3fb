// The exports that entry_points.inc describes. Compiled once for each PTXD_CUDART_VERSION.
#include <atomic>
#include <cstdint>
#include <tuple>
#include <utility>

#include "client/cudart/calls.h"
#include "client/cudart/entry.h"

#ifndef PTXD_CUDART_VERSION
#define PTXD_CUDART_VERSION 13000
#endif

namespace ptxd::cudart {

namespace {

constexpr int kVersion = PTXD_CUDART_VERSION;

CUresult RuntimeGetVersion(int* version) { return Put(version, kVersion); }
CUresult StreamCreate(CUstream* stream) { return cuStreamCreate(stream, 0); }
CUresult EventCreate(CUevent* event) { return cuEventCreate(event, 0); }

// No profiler is attached, and then CUDA's do nothing either.
CUresult Profile() { return CUDA_SUCCESS; }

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
#define COPY(name, function)                         \
  STREAM(name##Async, function)                      \
  CALL(name, Synchronous<function>::kCall, kContext) \
  EXPORT(name##_ptds, Synchronous<function>::kCall, kContext, true)
#define LACKED(name)                                                 \
  CUresult name() {                                                  \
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
