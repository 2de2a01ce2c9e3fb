#include "tests/hipblas/call.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

ptxd::test_hipblas::Log ptxd_test_hipblas_log;

namespace ptxd::test_hipblas {
namespace {

namespace hip = test_gpu;

void Check(hip::Error error) { Require(error == hip::Error::kSuccess, kInternalError); }

}  // namespace

void Abort(const std::string& why) {
  std::fprintf(stderr, "ROCm's stand-in: %s\n", why.c_str());
  std::abort();
}

std::string ProcessorOf(int device) {
  hip::Properties properties;
  Check(hip::hipGetDevicePropertiesR0600(&properties, device));
  const std::string architecture = properties.architecture;
  return architecture.substr(0, architecture.find(':'));
}

bool HasKernels(int device, const std::string& library, const char* variable) {
  Dl_info self;
  dladdr(&ptxd_test_hipblas_log, &self);
  const char* named = std::getenv(variable);
  const auto beside = std::filesystem::path(self.dli_fname).parent_path() / library / "library";
  return exists((named != nullptr ? named : beside) /
                ("TensileLibrary_lazy_" + ProcessorOf(device) + ".dat"));
}

void Call::CheckSide(const void* pointer) const {
  Require(pointer != nullptr);
  hip::PointerAttributes attributes{};
  hip::hipPointerGetAttributes(&attributes, pointer);
  const bool on_device = handle.pointer_mode != 0;
  if (attributes.type == (on_device ? attributes.kUnregistered : attributes.kDevice)) {
    Abort("a scalar is not where the pointer mode says");
  }
}

Scalar Call::Read(const void* pointer, Type of) const {
  CheckSide(pointer);
  if (handle.pointer_mode == 0) return Constant(Load(of, pointer));
  return [=] { return Load(of, pointer); };
}

bool Call::IsCapturing() const {
  hip::CaptureStatus status{};
  Check(hip::hipStreamIsCapturing(handle.stream, &status));
  return status != hip::CaptureStatus::kNone;
}

void Call::Enqueue(std::function<void()> work) const {
  struct Job {
    std::function<void()> work;
    // A graph may run it any number of times, so it is never freed.
    bool captured;
  };
  const auto run = [](void* data) {
    auto* job = static_cast<Job*>(data);
    job->work();
    if (!job->captured) delete job;
  };
  std::unique_ptr<Job> job(new Job{std::move(work), IsCapturing()});
  Check(hip::hipLaunchHostFunc(handle.stream, run, job.get()));
  std::ignore = job.release();
}

void Call::Produce(const void* result, std::function<void()> work) const {
  CheckSide(result);
  Enqueue(std::move(work));
  if (handle.pointer_mode == 0) Check(hip::hipStreamSynchronize(handle.stream));
}

void Call::UseWorkspace() const { Require(handle.stream_ordered || !IsCapturing(), kAllocFailed); }

void Call::EnterLevel3() const {
  handle.has_kernels =
      handle.has_kernels || HasKernels(handle.device, "rocblas", "ROCBLAS_TENSILE_LIBPATH");
  if (!handle.has_kernels) Abort("cannot read TensileLibrary.dat for this GPU");
  if (handle.pointer_mode != 0) Check(hip::hipStreamSynchronize(handle.stream));
}

void Call::Accumulate(const Stored& c, const Scalar& alpha, const Scalar& beta,
                      const std::function<Dense(Size)>& product, Size batch) const {
  if (c.rows == 0 || c.columns == 0 || batch == 0) return;
  if (handle.pointer_mode == 0 && alpha() == 0.0 && beta() == 1.0) return;
  Require(c.data != nullptr);
  Enqueue([=] {
    for (Size member = 0; member < batch; ++member) {
      Dense sum = alpha() == 0.0 ? Dense(c.rows, c.columns) : alpha() * product(member);
      c.Write(beta() == 0.0 ? sum : sum + beta() * c.Read(member), member);
    }
  });
}

Status Run(Handle* handle, Type type, bool variant, bool wide,
           const std::function<void(const Call&)>& body) {
  if (handle == nullptr) return kNotInitialized;
  int device = -1;
  hip::hipGetDevice(&device);
  if (device != handle->device) Abort("the handle belongs to another device");
  try {
    body({*handle, type, variant, wide});
  } catch (const Status status) {
    return status;
  }
  ++ptxd_test_hipblas_log.calls;
  ptxd_test_hipblas_log.atomics_mode = handle->atomics_mode;
  ptxd_test_hipblas_log.math_mode = handle->math_mode;
  return kSuccess;
}

}  // namespace ptxd::test_hipblas
