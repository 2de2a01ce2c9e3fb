// The exports that entry_points.inc describes. Compiled once for each PTXD_CUBLAS_MAJOR.
#include <atomic>
#include <cstddef>

#include "client/blas/about.h"
#include "client/blas/launch.h"
#include "client/cublaslt/forward.h"
#include "client/cublaslt/matmul.h"
#include "client/shim/support.h"

#ifndef PTXD_CUBLAS_MAJOR
#define PTXD_CUBLAS_MAJOR 13
#endif

namespace ptxd::cublaslt {
namespace {

using blas::StatusName;
using blas::StatusString;

constexpr blas::Version kVersion = blas::VersionOf(PTXD_CUBLAS_MAJOR);

size_t GetVersion() { return kVersion.cublas; }
size_t GetCudartVersion() { return kVersion.cudart; }

cublasStatus_t GetProperty(libraryPropertyType property, int* value) {
  return kVersion.GetProperty(property, value);
}

// Programs keep what they know of a handle in maps, so each has an address of its own.
cublasStatus_t CreateHandle(void** handle) {
  PTXD_LT_REQUIRE(handle != nullptr);
  *handle = operator new(1, std::nothrow);
  return *handle != nullptr ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t DestroyHandle(void* handle) {
  return handle != nullptr ? Destroy(handle) : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t GetCapacity(size_t* capacity) {
  PTXD_LT_REQUIRE(capacity != nullptr);
  *capacity = plan_capacity;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t SetCapacity(size_t capacity) {
  plan_capacity = capacity;
  return CUBLAS_STATUS_SUCCESS;
}

// The mask bars AVX-512, which this library never uses.
unsigned SetInstructionMask(unsigned mask) {
  static std::atomic<unsigned> last;
  return last.exchange(mask);
}

cublasStatus_t GetCapability(const Algorithm* algorithm, int id, void* value, size_t size,
                             size_t* written) {
  static constexpr Capabilities kCapabilities;
  PTXD_LT_REQUIRE(algorithm != nullptr);
  return GetAttribute(&kCapabilities, id, value, size, written);
}

cublasStatus_t SetLogLevel(int level) {
  return level == 0 ? CUBLAS_STATUS_SUCCESS : Refuse("turning cublasLtLogger on");
}

cublasStatus_t DisableLog() { return CUBLAS_STATUS_SUCCESS; }

}  // namespace

#define CALL PTXD_EXPORT_AS
#define LACKED(name) \
  PTXD_LACKED cublasStatus_t name() { return Refuse(#name); }

extern "C" {
#include "client/cublaslt/entry_points.inc"
}

}  // namespace ptxd::cublaslt
