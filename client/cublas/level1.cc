// Routines on vectors. Both paths do nothing, or give zero, for a size that is not positive.
#include <cstdint>

#include "client/blas/blas.h"
#include "client/cublas/routines.h"

namespace ptxd::cublas {
namespace {

// Whether elements of this type are computed in `execution`, be that named as real or complex.
Status CheckExecution(Type type, Type execution) {
  const bool known = execution == kS || execution == kD || IsComplex(execution);
  return known && RealOf(execution) == RealOf(type) ? CUBLAS_STATUS_SUCCESS
                                                    : CUBLAS_STATUS_NOT_SUPPORTED;
}

Status CheckResult(const Call& call, const void* result) {
  return call.Check({{"result", result != nullptr}});
}

Status CheckScalar(const Call& call, Size n, const char* name, const void* scalar) {
  return call.Check({{name, n <= 0 || scalar != nullptr}});
}

Status ScalBy(Call& call, Size n, blas::Scalar alpha, void* x, Size incx) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "alpha", alpha.data));
  PTXD_FORWARD(call, n, alpha.data, x, incx);
  return blas::Scal(call.queue(), n, alpha, {x, call.type(), incx});
}

Status RotBy(Call& call, Size n, void* x, Size incx, void* y, Size incy, const Real* c,
             blas::Scalar s) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "c", c));
  PTXD_BLAS_TRY(CheckScalar(call, n, "s", s.data));
  PTXD_FORWARD(call, n, x, incx, y, incy, c, s.data);
  const Type type = call.type();
  return blas::Rot(call.queue(), n, {x, type, incx}, {y, type, incy}, {c, RealOf(type)}, s);
}

}  // namespace

Status Nrm2(Call& call, Size n, const void* x, Size incx, Real* result) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  PTXD_FORWARD(call, n, x, incx, result);
  return blas::Nrm2(call.queue(), n, {x, call.type(), incx}, {result, RealOf(call.type())});
}

Status Asum(Call& call, Size n, const void* x, Size incx, Real* result) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  PTXD_FORWARD(call, n, x, incx, result);
  return blas::Asum(call.queue(), n, {x, call.type(), incx}, {result, RealOf(call.type())});
}

Status Iamax(Call& call, Size n, const void* x, Size incx, Index* result) {
  PTXD_FORWARD(call, n, x, incx, result);
  return IamaxEx(call, n, x, call.type(), incx, result);
}

Status Iamin(Call& call, Size n, const void* x, Size incx, Index* result) {
  PTXD_FORWARD(call, n, x, incx, result);
  return IaminEx(call, n, x, call.type(), incx, result);
}

Status Dot(Call& call, Size n, const void* x, Size incx, const void* y, Size incy, Number* result) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  PTXD_FORWARD(call, n, x, incx, y, incy, result);
  const Type type = call.type();
  return blas::Dot(call.queue(), n, {x, type, incx}, {y, type, incy}, call.conjugate(),
                   {result, type});
}

Status Scal(Call& call, Size n, const Number* alpha, void* x, Size incx) {
  return ScalBy(call, n, {alpha, call.type()}, x, incx);
}

Status ScalByReal(Call& call, Size n, const Real* alpha, void* x, Size incx) {
  return ScalBy(call, n, {alpha, RealOf(call.type())}, x, incx);
}

Status Axpy(Call& call, Size n, const Number* alpha, const void* x, Size incx, void* y, Size incy) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "alpha", alpha));
  PTXD_FORWARD(call, n, alpha, x, incx, y, incy);
  const Type type = call.type();
  return blas::Axpy(call.queue(), n, {alpha, type}, {x, type, incx}, {y, type, incy});
}

Status Copy(Call& call, Size n, const void* x, Size incx, void* y, Size incy) {
  PTXD_FORWARD(call, n, x, incx, y, incy);
  return CopyEx(call, n, x, call.type(), incx, y, call.type(), incy);
}

Status Swap(Call& call, Size n, void* x, Size incx, void* y, Size incy) {
  PTXD_FORWARD(call, n, x, incx, y, incy);
  return SwapEx(call, n, x, call.type(), incx, y, call.type(), incy);
}

Status Rot(Call& call, Size n, void* x, Size incx, void* y, Size incy, const Real* c,
           const Number* s) {
  return RotBy(call, n, x, incx, y, incy, c, {s, call.type()});
}

Status RotByReal(Call& call, Size n, void* x, Size incx, void* y, Size incy, const Real* c,
                 const Real* s) {
  return RotBy(call, n, x, incx, y, incy, c, {s, RealOf(call.type())});
}

Status Rotg(Call& call, void* a, void* b, void* c, void* s) {
  PTXD_BLAS_TRY(call.Check(
      {{"a", a != nullptr}, {"b", b != nullptr}, {"c", c != nullptr}, {"s", s != nullptr}}));
  PTXD_FORWARD(call, a, b, c, s);
  const Type type = call.type();
  return blas::Rotg(call.queue(), {a, type}, {b, type}, {c, RealOf(type)}, {s, type});
}

Status Rotm(Call& call, Size n, void* x, Size incx, void* y, Size incy, const void* param) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "param", param));
  PTXD_FORWARD(call, n, x, incx, y, incy, param);
  const Type type = call.type();
  return RotmEx(call, n, x, type, incx, y, type, incy, param, type, type);
}

Status Rotmg(Call& call, void* d1, void* d2, void* x1, const void* y1, void* param) {
  PTXD_FORWARD(call, d1, d2, x1, y1, param);
  const Type type = call.type();
  return RotmgEx(call, d1, type, d2, type, x1, type, y1, type, param, type, type);
}

Status Nrm2Ex(Call& call, Size n, const void* x, Type x_type, Size incx, void* result,
              Type result_type, Type execution) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  PTXD_BLAS_TRY(CheckExecution(x_type, execution));
  PTXD_FORWARD(call, n, x, x_type, incx, result, result_type, execution);
  return blas::Nrm2(call.queue(), n, {x, x_type, incx}, {result, result_type});
}

Status AsumEx(Call& call, Size n, const void* x, Type x_type, Size incx, void* result,
              Type result_type, Type execution) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  PTXD_BLAS_TRY(CheckExecution(x_type, execution));
  return blas::Asum(call.queue(), n, {x, x_type, incx}, {result, result_type});
}

Status IamaxEx(Call& call, Size n, const void* x, Type x_type, Size incx, Index* result) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  const blas::Vector vector{x, x_type, incx};
  return call.routine().wide
             ? blas::Iamax(call.queue(), n, vector, reinterpret_cast<int64_t*>(result))
             : blas::Iamax(call.queue(), n, vector, reinterpret_cast<int32_t*>(result));
}

Status IaminEx(Call& call, Size n, const void* x, Type x_type, Size incx, Index* result) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  const blas::Vector vector{x, x_type, incx};
  return call.routine().wide
             ? blas::Iamin(call.queue(), n, vector, reinterpret_cast<int64_t*>(result))
             : blas::Iamin(call.queue(), n, vector, reinterpret_cast<int32_t*>(result));
}

Status DotEx(Call& call, Size n, const void* x, Type x_type, Size incx, const void* y, Type y_type,
             Size incy, void* result, Type result_type, Type execution) {
  PTXD_BLAS_TRY(CheckResult(call, result));
  PTXD_BLAS_TRY(CheckExecution(x_type, execution));
  PTXD_FORWARD(call, n, x, x_type, incx, y, y_type, incy, result, result_type, execution);
  return blas::Dot(call.queue(), n, {x, x_type, incx}, {y, y_type, incy}, call.conjugate(),
                   {result, result_type});
}

Status ScalEx(Call& call, Size n, const void* alpha, Type alpha_type, void* x, Type x_type,
              Size incx, Type execution) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "alpha", alpha));
  PTXD_BLAS_TRY(CheckExecution(x_type, execution));
  PTXD_FORWARD(call, n, alpha, alpha_type, x, x_type, incx, execution);
  return blas::Scal(call.queue(), n, {alpha, alpha_type}, {x, x_type, incx});
}

Status AxpyEx(Call& call, Size n, const void* alpha, Type alpha_type, const void* x, Type x_type,
              Size incx, void* y, Type y_type, Size incy, Type execution) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "alpha", alpha));
  PTXD_BLAS_TRY(CheckExecution(x_type, execution));
  PTXD_FORWARD(call, n, alpha, alpha_type, x, x_type, incx, y, y_type, incy, execution);
  return blas::Axpy(call.queue(), n, {alpha, alpha_type}, {x, x_type, incx}, {y, y_type, incy});
}

Status CopyEx(Call& call, Size n, const void* x, Type x_type, Size incx, void* y, Type y_type,
              Size incy) {
  return blas::Copy(call.queue(), n, {x, x_type, incx}, {y, y_type, incy});
}

Status SwapEx(Call& call, Size n, void* x, Type x_type, Size incx, void* y, Type y_type,
              Size incy) {
  return blas::Swap(call.queue(), n, {x, x_type, incx}, {y, y_type, incy});
}

Status RotEx(Call& call, Size n, void* x, Type x_type, Size incx, void* y, Type y_type, Size incy,
             const void* c, const void* s, Type cs_type, Type execution) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "c", c));
  PTXD_BLAS_TRY(CheckScalar(call, n, "s", s));
  PTXD_BLAS_TRY(CheckExecution(x_type, execution));
  PTXD_FORWARD(call, n, x, x_type, incx, y, y_type, incy, c, s, cs_type, execution);
  return blas::Rot(call.queue(), n, {x, x_type, incx}, {y, y_type, incy}, {c, cs_type},
                   {s, cs_type});
}

Status RotgEx(Call& call, void* a, void* b, Type ab_type, void* c, void* s, Type cs_type,
              Type execution) {
  PTXD_BLAS_TRY(call.Check(
      {{"a", a != nullptr}, {"b", b != nullptr}, {"c", c != nullptr}, {"s", s != nullptr}}));
  PTXD_BLAS_TRY(CheckExecution(ab_type, execution));
  return blas::Rotg(call.queue(), {a, ab_type}, {b, ab_type}, {c, cs_type}, {s, cs_type});
}

Status RotmEx(Call& call, Size n, void* x, Type x_type, Size incx, void* y, Type y_type, Size incy,
              const void* param, Type param_type, Type execution) {
  PTXD_BLAS_TRY(CheckScalar(call, n, "param", param));
  PTXD_BLAS_TRY(CheckExecution(x_type, execution));
  return blas::Rotm(call.queue(), n, {x, x_type, incx}, {y, y_type, incy}, {param, param_type});
}

Status RotmgEx(Call& call, void* d1, Type d1_type, void* d2, Type d2_type, void* x1, Type x1_type,
               const void* y1, Type y1_type, void* param, Type param_type, Type execution) {
  PTXD_BLAS_TRY(call.Check({{"d1", d1 != nullptr},
                            {"d2", d2 != nullptr},
                            {"x1", x1 != nullptr},
                            {"y1", y1 != nullptr},
                            {"param", param != nullptr}}));
  PTXD_BLAS_TRY(CheckExecution(d1_type, execution));
  return blas::Rotmg(call.queue(), {d1, d1_type}, {d2, d2_type}, {x1, x1_type}, {y1, y1_type},
                     {param, param_type});
}

}  // namespace ptxd::cublas
