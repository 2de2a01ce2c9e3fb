#include "client/cudart/entry.h"

#include <atomic>

namespace ptxd::cudart {
namespace {

int device_count;
// Never freed: other threads may go on while the process exits.
std::atomic<CUcontext>* primaries;

CUresult StartDriver() {
  PTXD_TRY(cuInit(0));
  PTXD_TRY(cuDeviceGetCount(&device_count));
  primaries = new std::atomic<CUcontext>[device_count]();
  return CUDA_SUCCESS;
}

}  // namespace

constinit thread_local ThreadState thread_state;

CUresult Start() {
  static const CUresult result = StartDriver();
  return result != CUDA_SUCCESS ? result : cuInit(0);
}

CUresult PrimaryContext(int device, CUcontext* context) {
  if (device < 0 || device >= device_count) return CUDA_ERROR_INVALID_DEVICE;
  *context = primaries[device];
  if (*context != nullptr) return CUDA_SUCCESS;
  PTXD_TRY(cuDevicePrimaryCtxRetain(context, device));
  primaries[device] = *context;
  return CUDA_SUCCESS;
}

CUresult Enter() {
  PTXD_TRY(Start());
  CUcontext context = nullptr;
  PTXD_TRY(cuCtxGetCurrent(&context));
  if (context != nullptr) return CUDA_SUCCESS;
  PTXD_TRY(PrimaryContext(thread_state.device, &context));
  return cuCtxSetCurrent(context);
}

CUresult ReviveContext() {
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  for (int device = 0; device < device_count && current != nullptr; ++device) {
    if (primaries[device] == current) return cuDevicePrimaryCtxRetain(&current, device);
  }
  return CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

}  // namespace ptxd::cudart
