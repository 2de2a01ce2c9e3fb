#include "client/cublaslt/hipblaslt.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <system_error>

#include "client/blas/rocm.h"
#include "client/shim/api/ptxd_shim.h"
#include "client/shim/hip.h"

namespace ptxd::cublaslt {
namespace {

namespace fs = std::filesystem;

constexpr char kSetting[] = "PTXD_HIPBLASLT_LIBRARY";

// Each takes megabytes of the device, and nothing tells us when its stream has gone.
constexpr size_t kMostHandles = 8;

blas::RocmLibrary Open() {
  blas::RocmLibrary library =
      blas::OpenRocmLibrary(kSetting, "libhipblaslt.so.0", "libhipblaslt.so.1");
  if (library.handle == nullptr) return library;
#define PTXD_RESOLVE(name, ...)                                                             \
  hipblaslt.name =                                                                          \
      reinterpret_cast<decltype(hipblaslt.name)>(dlsym(library.handle, "hipblasLt" #name)); \
  if (hipblaslt.name == nullptr) return {nullptr, "it lacks hipblasLt" #name};
  PTXD_HIPBLASLT_FUNCTIONS(PTXD_RESOLVE)
#undef PTXD_RESOLVE
  return library;
}

// Asked about a GPU that it has no files for, hipBLASLt prints an error. It is asked anyway if its
// files are not where we know to look.
bool MayKnow(int device) {
  const char* named = std::getenv("HIPBLASLT_TENSILE_LIBPATH");
  const fs::path folder =
      named != nullptr
          ? named
          : blas::FolderOf(reinterpret_cast<void*>(hipblaslt.Create)) / "hipblaslt/library";
  const std::string processor = blas::ProcessorOf(device);
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    if (file->path().filename().string().find(processor) != std::string::npos) return true;
  }
  return static_cast<bool>(error);
}

struct Device {
  bool may_be_known = false;
  // By stream.
  std::map<void*, void*> handles;
};

struct State {
  const blas::RocmLibrary library = Open();
  std::once_flag reported;
  std::mutex mutex;
  std::map<int, Device> devices;
};

}  // namespace

HipblasLt hipblaslt;

cublasStatus_t FindHipHandle(int ordinal, void* stream, HipHandle* found) {
  static State& state = *new State;
  if (!state.library.problem.empty()) {
    std::call_once(state.reported, [] { blas::ReportUnusable(kSetting, state.library.problem); });
    return CUBLAS_STATUS_NOT_INITIALIZED;
  }
  *found = {};
  if (state.library.handle == nullptr) return CUBLAS_STATUS_SUCCESS;
  const std::lock_guard lock(state.mutex);
  if (!state.devices.contains(ordinal)) state.devices[ordinal].may_be_known = MayKnow(ordinal);
  auto& [may_be_known, handles] = state.devices[ordinal];
  if (!may_be_known) return CUBLAS_STATUS_SUCCESS;

  if (!handles.contains(stream) && handles.size() < kMostHandles) {
    // During any capture, it fails to clear its counters, and then ends the process.
    void* handle = nullptr;
    const auto create = [](void* out) {
      void* created = nullptr;
      if (hipblaslt.Create(&created) == HipStatus::kSuccess) *static_cast<void**>(out) = created;
    };
    found->is_final =
        ptxdShimCallOutsideCapture(create, static_cast<void*>(&handle)) == CUDA_SUCCESS;
    if (handle != nullptr) handles[stream] = handle;
  }
  const auto own = handles.find(stream);
  found->is_shared = own == handles.end() || stream == shim::HipStreamPerThread();
  if (!handles.empty()) found->handle = (own != handles.end() ? own : handles.begin())->second;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace ptxd::cublaslt
