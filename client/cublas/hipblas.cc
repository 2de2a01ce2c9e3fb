#include "client/cublas/hipblas.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "client/blas/rocm.h"
#include "client/cublas/rocblas_files.h"
#include "client/shim/api/ptxd_shim.h"
#include "client/shim/hip.h"
#include "client/shim/support.h"

namespace ptxd::cublas {
namespace {

constexpr char kSetting[] = "PTXD_HIPBLAS_LIBRARY";

// hipblasStatus_t.
enum HipStatus : int {
  kSuccess = 0,
  kAllocFailed = 2,
  kInvalidValue = 3,
  kMappingError = 4,
  kExecutionFailed = 5,
  kNotSupported = 7,
  kArchMismatch = 8,
  kInvalidEnum = 10,
};

struct Library {
  void* handle = nullptr;
  // Why the one that the user named cannot be used.
  std::string problem;
  // In ROCm 6 an Ex function takes hipblasDatatype_t, and its _v2 form takes ROCm 7's types.
  const char* ex_suffix = "";
  std::filesystem::path rocblas_folder;

  int (*create)(void**) = nullptr;
  int (*destroy)(void*) = nullptr;
  int (*set_stream)(void*, void*) = nullptr;
  int (*set_pointer_mode)(void*, int) = nullptr;
  int (*set_atomics_mode)(void*, int) = nullptr;
  // ROCm 6.0 lacks it.
  int (*set_math_mode)(void*, int) = nullptr;
};

// Without this a rocBLAS handle has one workspace, which calls on two streams would share, and
// which it replaces with hipFree and hipMalloc, even under capture or while a graph refers to it.
// It has no function for the choice. The environment is safest to change while we are being loaded.
[[gnu::constructor]] void AskForStreamOrderedWorkspaces() {
  setenv("ROCBLAS_STREAM_ORDER_ALLOC", "1", /*replace=*/0);
}

Library Load() {
  const blas::RocmLibrary opened =
      blas::OpenRocmLibrary(kSetting, "libhipblas.so.2", "libhipblas.so.3");
  void* const handle = opened.handle;
  if (handle == nullptr) return {.problem = opened.problem};

  Library library{handle};
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    return function != nullptr;
  };
  // A look-up goes on to the libraries that this one needs.
  const void* rocblas = dlsym(handle, "rocblas_create_handle");
  const bool rocm6 = dlsym(handle, "hipblasGemmEx_v2") != nullptr;
  const bool rocm7 = dlsym(handle, "hipblasSetWorkspace") != nullptr;
  if (rocblas == nullptr || !(rocm6 || rocm7) || !find(library.create, "hipblasCreate") ||
      !find(library.destroy, "hipblasDestroy") || !find(library.set_stream, "hipblasSetStream") ||
      !find(library.set_pointer_mode, "hipblasSetPointerMode") ||
      !find(library.set_atomics_mode, "hipblasSetAtomicsMode")) {
    return {.problem = shim::Setting(kSetting) ? "it is not the hipBLAS of ROCm 6 or 7" : ""};
  }
  find(library.set_math_mode, "hipblasSetMathMode");
  library.ex_suffix = rocm6 ? "_v2" : "";
  library.rocblas_folder = blas::FolderOf(rocblas);
  return library;
}

const Library& TheLibrary() {
  static const Library& library = *new Library(Load());
  return library;
}

// Makes the current context's device HIP's. The legacy stream would break a capture.
bool EnterDevice(int* device) {
  void* stream = nullptr;
  return ptxdShimEnterStream(CU_STREAM_PER_THREAD, &stream, device) == CUDA_SUCCESS;
}

}  // namespace

Status HipBlas::Open(std::unique_ptr<HipBlas>& out) {
  const Library& library = TheLibrary();
  if (!library.problem.empty()) return blas::ReportUnusable(kSetting, library.problem);
  if (library.handle == nullptr) return CUBLAS_STATUS_SUCCESS;
  int device = 0;
  if (!EnterDevice(&device)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!RocblasKnows(library.rocblas_folder, blas::ProcessorOf(device)))
    return CUBLAS_STATUS_SUCCESS;
  // Programs make a handle when they first need it, which may be under capture. If hipBLAS cannot
  // make one, our own kernels can still do the work.
  void* handle = nullptr;
  const auto create = [](void* made) {
    const shim::RelaxedCapture relaxed;
    if (TheLibrary().create(static_cast<void**>(made)) != kSuccess)
      *static_cast<void**>(made) = nullptr;
  };
  ptxdShimCallOutsideCapture(create, static_cast<void*>(&handle));
  if (handle != nullptr) out = std::make_unique<HipBlas>(handle, device);
  return CUBLAS_STATUS_SUCCESS;
}

void HipBlas::Close() {
  int device = 0;
  if (EnterDevice(&device)) TheLibrary().destroy(handle_);
}

// hipBLAS refuses the pedantic and the fast types, and its plain ones are right for both.
int HipBlas::Code(cublasComputeType_t compute) {
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return 0;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
      return 7;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return 9;
    default:
      return 2;
  }
}

void HipBlas::Resolve(Routine& routine) {
  std::string_view stem = routine.name;
  stem.remove_prefix(std::string_view("cublas").size());
  stem = routine.hip_name != nullptr ? routine.hip_name : stem.substr(0, stem.find('_'));
  const Library& library = TheLibrary();
  std::string name = "hipblas" + std::string(stem);
  if (stem.ends_with("Ex")) name += library.ex_suffix;
  routine.hip_functions[0] = dlsym(library.handle, name.c_str());
  routine.hip_functions[1] = dlsym(library.handle, (name + "_64").c_str());
  routine.resolved = true;
}

std::optional<Status> HipBlas::FromHip(int status) {
  switch (status) {
    case kSuccess:
      return CUBLAS_STATUS_SUCCESS;
    // These come before any work. Some GPUs take only 65,535 members in a batch, for one.
    case kInvalidValue:
    case kNotSupported:
    case kArchMismatch:
    case kInvalidEnum:
      return std::nullopt;
    case kAllocFailed:
      return CUBLAS_STATUS_ALLOC_FAILED;
    case kMappingError:
      return CUBLAS_STATUS_MAPPING_ERROR;
    case kExecutionFailed:
      return CUBLAS_STATUS_EXECUTION_FAILED;
    default:
      return CUBLAS_STATUS_INTERNAL_ERROR;
  }
}

bool HipBlas::Apply(const Modes& modes) {
  const Library& library = TheLibrary();
  void* stream = nullptr;
  int device = 0;
  if (ptxdShimEnterStream(modes.queue.stream, &stream, &device) != CUDA_SUCCESS) return false;
  if (device != device_) return false;
  if (stream != stream_) {
    // rocBLAS queries the stream.
    const shim::RelaxedCapture relaxed;
    if (library.set_stream(handle_, stream) != kSuccess) return false;
    stream_ = stream;
  }
  // Each of these modes is 0 when off, and 1 when on.
  const auto set = [&](int (*function)(void*, int), auto& current, bool wanted) {
    if (current != wanted && function(handle_, wanted) == kSuccess) current = wanted;
    return current == wanted;
  };
  // TF32 is a permission. It becomes XF32, which rocBLAS uses on the GPUs that have it.
  if (library.set_math_mode != nullptr && !set(library.set_math_mode, tf32_, modes.tf32)) {
    return false;
  }
  return set(library.set_pointer_mode, scalars_on_device_, modes.queue.scalars_on_device) &&
         set(library.set_atomics_mode, atomics_, modes.atomics);
}

}  // namespace ptxd::cublas
