#include "client/blas/rocm.h"

#include <dlfcn.h>

#include <string_view>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/hip.h"
#include "client/shim/support.h"

namespace ptxd::blas {
namespace {

bool UsesOurHip(void* library) {
  // A look-up goes on to the libraries that this one needs.
  return dlsym(library, "hipInit") == reinterpret_cast<void*>(shim::hip.hipInit);
}

}  // namespace

cublasStatus_t EnterContext() {
  CUcontext context = nullptr;
  if (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr) return CUBLAS_STATUS_SUCCESS;
  const bool entered = cuInit(0) == CUDA_SUCCESS &&
                       cuDevicePrimaryCtxRetain(&context, 0) == CUDA_SUCCESS &&
                       cuCtxSetCurrent(context) == CUDA_SUCCESS;
  return entered ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

RocmLibrary OpenRocmLibrary(const char* setting, const char* rocm6_name, const char* rocm7_name) {
  const char* named = shim::Setting(setting);
  if (named != nullptr && std::string_view(named) == "none") return {};
  if (std::string problem = shim::LoadHip(); !problem.empty()) return {nullptr, problem};
  if (named != nullptr) {
    void* library = dlopen(named, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return {nullptr, dlerror()};
    if (!UsesOurHip(library)) return {nullptr, "it does not use the HIP runtime that is loaded"};
    return {library};
  }
  const bool rocm7 = dlopen("libamdhip64.so.7", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  const std::string name = rocm7 ? rocm7_name : rocm6_name;
  const std::string beside_hip = FolderOf(reinterpret_cast<void*>(shim::hip.hipInit)) / name;
  for (const std::string& path : {beside_hip, name, "/opt/rocm/lib/" + name}) {
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library != nullptr && UsesOurHip(library)) return {library};
  }
  return {};
}

cublasStatus_t ReportUnusable(const char* setting, const std::string& problem) {
  shim::Fail(CUDA_ERROR_NOT_INITIALIZED,
             "cannot use the library for %s: %s. Name ROCm's own, or 'none' for ptxd's kernels",
             setting, shim::Printable(problem).c_str());
  return CUBLAS_STATUS_NOT_INITIALIZED;
}

std::filesystem::path FolderOf(const void* symbol) {
  Dl_info info;
  if (dladdr(symbol, &info) == 0) return {};
  return std::filesystem::path(info.dli_fname).parent_path();
}

std::string ProcessorOf(int hip_device) {
  shim::HipProperties properties;
  if (shim::hip.hipGetDevicePropertiesR0600(&properties, hip_device) != shim::HipError::kSuccess) {
    return {};
  }
  const std::string architecture = properties.architecture;
  return architecture.substr(0, architecture.find(':'));
}

}  // namespace ptxd::blas
