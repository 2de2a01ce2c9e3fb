#include "client/cublas/structured.h"

#include "client/blas/launch.h"
#include "client/blas/operands.h"
#include "client/shim/api/cuda_functions.h"

extern "C" const char ptxd_structured_fatbin[];

namespace ptxd::cublas {
namespace {

constinit blas::Module module(ptxd_structured_fatbin);
constinit blas::Kernels apply = PTXD_FIND_KERNELS(module, apply);
constinit blas::Kernels substitute = PTXD_FIND_KERNELS(module, substitute);
constinit blas::Kernels add_rank = PTXD_FIND_KERNELS(module, add_rank);
constinit blas::Kernels convert = PTXD_FIND_KERNELS(module, convert);

Status Launch(const Call& call, blas::Kernels& kernels, Size rows, Size columns,
              const void* arguments) {
  return kernels.For(call.type())
      .Launch(call.queue().stream, {blas::BlocksFor(rows, kRowThreads), columns}, kRowThreads,
              arguments);
}

blas::View Column(const Call& call, const void* x, Size inc, Size length) {
  return blas::ViewOf(blas::Vector{x, call.type(), inc}, length);
}

blas::Factor FactorOf(const Call& call, const void* scalar, Type type) {
  return blas::FactorOf(scalar, type, call.queue().scalars_on_device);
}

}  // namespace

Structured Plain(const Call& call, Size m, Size n, const void* a, Size lda) {
  return {blas::ViewOf(blas::Matrix{a, call.type(), lda}), m, n, m - 1, n - 1};
}

Structured Band(const Call& call, Size m, Size n, Size below, Size above, const void* a, Size lda) {
  const blas::View view = blas::ViewOf(blas::Matrix{a, call.type(), lda - 1});
  return {blas::From(view, above, 0), m, n, below, above};
}

Structured Triangle(const Call& call, Fill fill, Size n, const void* a, Size lda) {
  Structured triangle = Plain(call, n, n, a, lda);
  (fill == CUBLAS_FILL_MODE_LOWER ? triangle.above : triangle.below) = 0;
  return triangle;
}

Structured BandTriangle(const Call& call, Fill fill, Size n, Size k, const void* a, Size lda) {
  const bool lower = fill == CUBLAS_FILL_MODE_LOWER;
  return Band(call, n, n, lower ? k : 0, lower ? 0 : k, a, lda);
}

Structured PackedTriangle(const Call& call, Fill fill, Size n, const void* a) {
  Structured triangle = Triangle(call, fill, n, a, 0);
  triangle.packed = true;
  return triangle;
}

Structured Mirrored(const Call& call, Structured triangle) {
  triangle.mirror = call.conjugate() ? Mirror::kHermitian : Mirror::kSymmetric;
  return triangle;
}

Structured Operated(Structured a, Op op, Diag diag) {
  a.transposed = op != CUBLAS_OP_N;
  a.view.conjugate = op == CUBLAS_OP_C;
  a.unit_diagonal = diag == CUBLAS_DIAG_UNIT;
  return a;
}

Status Apply(const Call& call, const Structured& a, const void* alpha, const void* x, Size incx,
             const void* beta, void* y, Size incy) {
  const VectorArguments arguments{
      a, Column(call, x, incx, a.Columns()), Column(call, y, incy, a.Rows()),
      FactorOf(call, alpha, call.type()), FactorOf(call, beta, call.type())};
  return Launch(call, apply, a.Rows(), 1, &arguments);
}

Status ApplyInPlace(const Call& call, const Structured& a, void* x, Size incx) {
  const Type type = call.type();
  return WithScratch(call, a.rows * blas::SizeOf(type), [&](void* copy) {
    PTXD_BLAS_TRY(blas::Copy(call.queue(), a.rows, {x, type, incx}, {copy, type}));
    const VectorArguments arguments{a, Column(call, copy, 1, a.rows), Column(call, x, incx, a.rows),
                                    blas::Constant(1), blas::Constant(0)};
    return Launch(call, apply, a.rows, 1, &arguments);
  });
}

Status Substitute(const Call& call, const Structured& a, void* x, Size incx) {
  const VectorArguments arguments{a, Column(call, x, incx, a.rows)};
  return Launch(call, substitute, 1, 1, &arguments);
}

Status AddRank(const Call& call, const Structured& a, blas::Scalar alpha, const void* x, Size incx,
               const void* y, Size incy) {
  const blas::View first = Column(call, x, incx, a.rows);
  const VectorArguments arguments{.a = a,
                                  .x = first,
                                  .y = y != nullptr ? Column(call, y, incy, a.rows) : first,
                                  .alpha = FactorOf(call, alpha.data, alpha.type),
                                  .rank_two = y != nullptr};
  return Launch(call, add_rank, a.rows, a.rows, &arguments);
}

Status Convert(const Call& call, const Structured& from, const Structured& to) {
  const ConvertArguments arguments{from, to};
  return Launch(call, convert, to.rows, to.columns, &arguments);
}

Status WithScratch(const Call& call, size_t size, const std::function<Status(void*)>& body) {
  CUdeviceptr scratch = 0;
  PTXD_BLAS_TRY(blas::ToStatus(cuMemAllocAsync(&scratch, size, call.queue().stream)));
  const Status status = body(reinterpret_cast<void*>(scratch));
  const Status freed = blas::ToStatus(cuMemFreeAsync(scratch, call.queue().stream));
  return status != CUBLAS_STATUS_SUCCESS ? status : freed;
}

Status WithPlainCopy(const Call& call, const Structured& a,
                     const std::function<Status(const blas::Matrix&)>& body) {
  const Type type = call.type();
  if (a.view.data == nullptr) return body({nullptr, type, a.Rows()});
  return WithScratch(call, a.rows * a.columns * blas::SizeOf(type), [&](void* copy) {
    PTXD_BLAS_TRY(Convert(call, a, Plain(call, a.Rows(), a.Columns(), copy, a.Rows())));
    return body({copy, type, a.Rows()});
  });
}

Status MultiplyByCopy(const Call& call, Side side, const Structured& a, Size m, Size n,
                      const void* alpha, const blas::Matrix& b, const void* beta,
                      const blas::Matrix& c) {
  const bool left = side == CUBLAS_SIDE_LEFT;
  return WithPlainCopy(call, a, [&](const blas::Matrix& copy) {
    return blas::Gemm(call.queue(),
                      {.m = m,
                       .n = n,
                       .k = a.rows,
                       .alpha = alpha,
                       .beta = beta != nullptr ? beta : Zero(),
                       .a = left ? copy : b,
                       .b = left ? b : copy,
                       .c = c,
                       .compute = ComputeTypeOf(call.type())},
                      {.beta_on_host = beta == nullptr});
  });
}

const void* One(Type type) {
  static constexpr float kFloat[2] = {1, 0};
  static constexpr double kDouble[2] = {1, 0};
  return RealOf(type) == kD ? static_cast<const void*>(kDouble) : kFloat;
}

const void* Zero() {
  static constexpr double kZero[2] = {};
  return kZero;
}

}  // namespace ptxd::cublas
