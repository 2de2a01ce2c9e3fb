#include "client/shim/hip.h"

#include <dlfcn.h>

#include <vector>

#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

std::vector<const char*> Candidates() {
  if (const char* named = Setting("PTXD_HIP_LIBRARY")) return {named};
  // ROCm's packages do not always put their folder on the loader's path.
  return {"libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so.7",
          "/opt/rocm/lib/libamdhip64.so.6"};
}

void* AlreadyLoaded() {
  for (const char* name : Candidates()) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return library;
  }
  return nullptr;
}

}  // namespace

Hip hip;

bool HipIsLoaded() { return AlreadyLoaded() != nullptr; }

std::string LoadHip() {
  // Two HIP runtimes in one process would fight over the GPU.
  void* library = AlreadyLoaded();
  std::string reasons;
  for (const char* name : Candidates()) {
    if (library == nullptr) library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) reasons.append(reasons.empty() ? "" : "; ").append(dlerror());
  }
  if (library == nullptr) {
    return "no HIP runtime. Install ROCm 6 or 7, or set PTXD_HIP_LIBRARY to its libamdhip64.so (" +
           Printable(reasons) + ")";
  }
#define PTXD_HIP_RESOLVE(name, ...)                                       \
  hip.name = reinterpret_cast<decltype(hip.name)>(dlsym(library, #name)); \
  if (hip.name == nullptr) return "the HIP runtime lacks " #name ". HIP 6 or 7 is needed";
  PTXD_HIP_FUNCTIONS(PTXD_HIP_RESOLVE)
#undef PTXD_HIP_RESOLVE
  return {};
}

int HipAttribute(HipDeviceAttribute attribute, int hip_ordinal) {
  int value = 0;
  hip.hipDeviceGetAttribute(&value, static_cast<int>(attribute), hip_ordinal);
  return value;
}

bool HipIsAtLeast(int major, int minor) {
  int version = 0;
  hip.hipRuntimeGetVersion(&version);
  return version >= major * 10'000'000 + minor * 100'000;
}

// HIP numbers its errors as CUDA does, and has a few more from CUDA's runtime API.
CUresult ToCuda(HipError error) {
  switch (static_cast<int>(error)) {
#define PTXD_CUDA_ERROR(name, value, description) case value:
#include "client/shim/api/cuda_errors.inc"
#undef PTXD_CUDA_ERROR
    return static_cast<CUresult>(error);
    case 9:   // hipErrorInvalidConfiguration
    case 12:  // hipErrorInvalidPitchValue
    case 17:  // hipErrorInvalidDevicePointer
    case 21:  // hipErrorInvalidMemcpyDirection
      return CUDA_ERROR_INVALID_VALUE;
    case 13:  // hipErrorInvalidSymbol
      return CUDA_ERROR_NOT_FOUND;
    case 35:  // hipErrorInsufficientDriver
      return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    case 98:  // hipErrorInvalidDeviceFunction
      return CUDA_ERROR_INVALID_HANDLE;
    default:
      return CUDA_ERROR_UNKNOWN;
  }
}

}  // namespace ptxd::shim
