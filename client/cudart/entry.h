// What surrounds every runtime call: the start of the driver, a context, and the last error.
// The runtime is an ordinary client of the driver API.
#pragma once

#include <cstdint>

#include "client/cudart/types.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/support.h"

namespace ptxd::cudart {

using shim::Put;

struct ThreadState {
  CUresult last_error = CUDA_SUCCESS;
  // The device whose primary context it takes when it has no context.
  int device = 0;
  // During a call for which the null stream is the thread's own.
  bool per_thread = false;
};
extern constinit thread_local ThreadState thread_state;

// Starts the driver, once. Fails from when the driver stops, at exit or in a forked child.
CUresult Start();
// That, and gives the thread a context if it has none.
CUresult Enter();

// Retained for good.
CUresult PrimaryContext(int device, CUcontext* context);
// Makes the current context work again, if it is a primary one that has been reset.
CUresult ReviveContext();

inline CUstream ResolveStream(CUstream stream) {
  return stream == nullptr && thread_state.per_thread ? CU_STREAM_PER_THREAD : stream;
}

// Replaces a kernel's host function with its CUkernel, and leaves any other handle alone.
CUresult ResolveFunction(CUfunction* function);

enum class Needs : uint8_t { kNothing, kDriver, kContext };

// A runtime function made of `kFunction`, which gets its stream and function arguments resolved.
template <auto kFunction, Needs kNeeds, bool kPerThread>
struct Entry;

template <typename... Arguments, CUresult (*kFunction)(Arguments...), Needs kNeeds, bool kPerThread>
struct Entry<kFunction, kNeeds, kPerThread> {
  static CUresult Call(Arguments... arguments) {
    CUresult result = Attempt(arguments...);
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
      result = ReviveContext();
      if (result == CUDA_SUCCESS) result = Attempt(arguments...);
    }
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) thread_state.last_error = result;
    return result;
  }

 private:
  static CUresult Attempt(Arguments... arguments) {
    if constexpr (kNeeds == Needs::kDriver) PTXD_TRY(Start());
    if constexpr (kNeeds == Needs::kContext) PTXD_TRY(Enter());
    thread_state.per_thread = kPerThread;
    CUresult result = CUDA_SUCCESS;
    static_cast<void>((... && ((result = Resolve(arguments)) == CUDA_SUCCESS)));
    return result != CUDA_SUCCESS ? result : kFunction(arguments...);
  }

  static CUresult Resolve(const auto&) { return CUDA_SUCCESS; }
  static CUresult Resolve(CUstream& stream) { return Put(&stream, ResolveStream(stream)); }
  static CUresult Resolve(CUfunction& function) { return ResolveFunction(&function); }
};

inline CUdeviceptr ToAddress(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace ptxd::cudart
