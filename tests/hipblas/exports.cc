// hipBLAS's names. Built once as ROCm 6.2, which has no _64 forms at level 3, and once as ROCm 7.
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "client/shim/support.h"
#include "tests/hipblas/routines.h"

#ifndef PTXD_ROCM_MAJOR
#define PTXD_ROCM_MAJOR 7
#endif

namespace ptxd::test_hipblas {
namespace {

Status SetMode(Handle* handle, int Handle::* field, int mode, Status refusal = kInvalidEnum) {
  if (mode != 0 && mode != 1) return refusal;
  if (handle == nullptr) return kNotInitialized;
  handle->*field = mode;
  return kSuccess;
}

}  // namespace

// clang-format off
#define EXPORT(name, integer, function, type, variant) \
  PTXD_EXPORT_AS(hipblas##name, Entry<function, integer>::Export<Type::type, variant>)
#define NARROW(name, ...) EXPORT(name, int, __VA_ARGS__)
#define BOTH(name, ...) NARROW(name, __VA_ARGS__) EXPORT(name##_64, int64_t, __VA_ARGS__)
#if PTXD_ROCM_MAJOR == 6
#define LEVEL3 NARROW
// The plain names take hipblasDatatype_t, which has none of hipDataType's values. The stand-in has
// only their refusal of those.
#define EX(form, name, function, variant) \
  form(name##_v2, function, kS, variant) Status hipblas##name() { return kInvalidEnum; }
#else
#define LEVEL3 BOTH
#define EX(form, name, function, variant) form(name, function, kS, variant)
#endif
#define REAL(form, stem, function, variant) \
  form(S##stem, function, kS, variant) form(D##stem, function, kD, variant)
#define COMPLEX(form, stem, function, variant) \
  form(C##stem, function, kC, variant) form(Z##stem, function, kZ, variant)
#define VARIANT(...) REAL(__VA_ARGS__, true) COMPLEX(__VA_ARGS__, true)
#define ALL(...) REAL(__VA_ARGS__, false) COMPLEX(__VA_ARGS__, false)
#define HERMITIAN(...) COMPLEX(__VA_ARGS__, true)
#define NORM(stem, function) \
  REAL(BOTH, stem, function, false) BOTH(Sc##stem, function, kC, false) BOTH(Dz##stem, function, kZ, false)
#define PLACE(stem, variant) \
  BOTH(Is##stem, Amax, kS, variant) BOTH(Id##stem, Amax, kD, variant) \
  BOTH(Ic##stem, Amax, kC, variant) BOTH(Iz##stem, Amax, kZ, variant)
#define GEMM(form) \
  ALL(LEVEL3, gemm##form, Gemm##form) LEVEL3(Hgemm##form, Gemm##form, kH, false) \
  EX(LEVEL3, Gemm##form##Ex, Gemm##form##Ex, false)

extern "C" {

NORM(nrm2, Nrm2) NORM(asum, Asum) PLACE(amax, false) PLACE(amin, true)
REAL(BOTH, dot, Dot, false) COMPLEX(BOTH, dotu, Dot, false) HERMITIAN(BOTH, dotc, Dot)
ALL(BOTH, scal, Scal) BOTH(Csscal, Scal, kC, true) BOTH(Zdscal, Scal, kZ, true)
ALL(BOTH, rot, Rot) BOTH(Csrot, Rot, kC, true) BOTH(Zdrot, Rot, kZ, true)
ALL(BOTH, axpy, Axpy) ALL(BOTH, copy, Copy) VARIANT(BOTH, swap, Copy)
ALL(BOTH, rotg, Rotg) REAL(BOTH, rotm, Rotm, false) REAL(BOTH, rotmg, Rotmg, false)
EX(BOTH, Nrm2Ex, Nrm2Ex, false) EX(BOTH, DotEx, DotEx, false) EX(BOTH, DotcEx, DotEx, true)
EX(BOTH, ScalEx, ScalEx, false) EX(BOTH, AxpyEx, AxpyEx, false) EX(BOTH, RotEx, RotEx, false)

ALL(BOTH, gemv, Gemv) ALL(BOTH, gemvBatched, GemvBatched)
ALL(BOTH, gemvStridedBatched, GemvStridedBatched) ALL(BOTH, gbmv, Gbmv)
ALL(BOTH, symv, Symv) HERMITIAN(BOTH, hemv, Symv)
REAL(BOTH, sbmv, Sbmv, false) HERMITIAN(BOTH, hbmv, Sbmv)
REAL(BOTH, spmv, Spmv, false) HERMITIAN(BOTH, hpmv, Spmv)
ALL(BOTH, trmv, Trmv) VARIANT(BOTH, trsv, Trmv)
ALL(BOTH, tbmv, Tbmv) VARIANT(BOTH, tbsv, Tbmv)
ALL(BOTH, tpmv, Tpmv) VARIANT(BOTH, tpsv, Tpmv)
REAL(BOTH, ger, Ger, false) COMPLEX(BOTH, geru, Ger, false) HERMITIAN(BOTH, gerc, Ger)
ALL(BOTH, syr, Syr) HERMITIAN(BOTH, her, Syr) ALL(BOTH, spr, Spr) HERMITIAN(BOTH, hpr, Spr)
ALL(BOTH, syr2, Syr2) HERMITIAN(BOTH, her2, Syr2)
REAL(BOTH, spr2, Spr2, false) HERMITIAN(BOTH, hpr2, Spr2)

GEMM() GEMM(Batched) GEMM(StridedBatched)
ALL(LEVEL3, symm, Symm) HERMITIAN(LEVEL3, hemm, Symm)
ALL(LEVEL3, syrk, Syrk) HERMITIAN(LEVEL3, herk, Syrk)
ALL(LEVEL3, syr2k, Syr2k) HERMITIAN(LEVEL3, her2k, Syr2k)
ALL(LEVEL3, syrkx, Syrkx) HERMITIAN(LEVEL3, herkx, Syrkx)
ALL(LEVEL3, trmm, Trmm) ALL(LEVEL3, trsm, Trsm) ALL(LEVEL3, trsmBatched, TrsmBatched)
ALL(LEVEL3, geam, Geam) ALL(LEVEL3, dgmm, Dgmm)

ALL(NARROW, getrfBatched, Getrf) ALL(NARROW, getrsBatched, Getrs) ALL(NARROW, getriBatched, Getri)
ALL(NARROW, geqrfBatched, Geqrf) ALL(NARROW, gelsBatched, Gels)
    // clang-format on

    // rocBLAS is a library of its own, beside which its kernels are kept. Here the two are one.
    Status rocblas_create_handle(Handle** out) {
  const char* ordered = std::getenv("ROCBLAS_STREAM_ORDER_ALLOC");
  *out = new Handle{.stream_ordered = ordered != nullptr && std::strtoul(ordered, nullptr, 0) != 0,
                    .atomics_mode = PTXD_ROCM_MAJOR == 6};
  test_gpu::hipGetDevice(&(*out)->device);
  ++ptxd_test_hipblas_log.handles;
  return kSuccess;
}

Status hipblasCreate(Handle** out) {
  return out == nullptr ? kHandleIsNull : rocblas_create_handle(out);
}

Status hipblasDestroy(Handle* handle) {
  if (handle == nullptr) return kNotInitialized;
  delete handle;
  --ptxd_test_hipblas_log.handles;
  return kSuccess;
}

Status hipblasSetStream(Handle* handle, test_gpu::Stream* stream) {
  if (handle == nullptr) return kNotInitialized;
  handle->stream = stream;
  return kSuccess;
}

Status hipblasSetPointerMode(Handle* handle, int mode) {
  return SetMode(handle, &Handle::pointer_mode, mode);
}
Status hipblasSetAtomicsMode(Handle* handle, int mode) {
  return SetMode(handle, &Handle::atomics_mode, mode);
}
// Only the default and XF32.
Status hipblasSetMathMode(Handle* handle, int mode) {
  return SetMode(handle, &Handle::math_mode, mode, kNotSupported);
}

#if PTXD_ROCM_MAJOR == 7
// The stand-in needs no workspace.
Status hipblasSetWorkspace(Handle* handle, void*, size_t) {
  return handle == nullptr ? kNotInitialized : kSuccess;
}
#endif

}  // extern "C"

}  // namespace ptxd::test_hipblas
