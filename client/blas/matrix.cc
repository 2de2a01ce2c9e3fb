// Triangular solves, and operations on matrices element by element.
#include <utility>

#include "client/blas/blas.h"
#include "client/blas/launch.h"
#include "client/blas/operands.h"

extern "C" const char ptxd_matrix_fatbin[];

namespace ptxd::blas {
namespace {

constinit Module module(ptxd_matrix_fatbin);
constinit Kernels solve = PTXD_FIND_KERNELS(module, solve);
constinit Kernels combine = PTXD_FIND_KERNELS(module, combine);

// Halves A until a kernel takes it, so that nearly all of the work is in large products.
cublasStatus_t Solve(CUstream stream, SolveArguments p, bool lower, int64_t batch) {
  if (p.m <= kSolveRows) {
    if (!lower) {
      // Read from its last element back, an upper triangle is a lower one.
      p.a = From(p.a, p.m - 1, p.m - 1);
      p.b = From(p.b, p.m - 1, 0);
      for (int64_t* step : {&p.a.row_step, &p.a.column_step, &p.b.row_step}) *step = -*step;
    }
    return solve.For(p.a.type).Launch(stream, {BlocksFor(p.n, kSolveColumns), 1, batch},
                                      kSolveColumns, &p);
  }
  const int64_t half = BlocksFor(p.m, 2 * kSolveRows) * kSolveRows;
  const auto part = [&](int64_t start) {
    SolveArguments part = p;
    part.m = start == 0 ? half : p.m - half;
    part.a = From(p.a, start, start);
    part.b = From(p.b, start, 0);
    return part;
  };
  const auto [first_start, second_start] =
      lower ? std::pair<int64_t, int64_t>(0, half) : std::pair<int64_t, int64_t>(half, 0);
  const SolveArguments first = part(first_start);
  SolveArguments second = part(second_start);
  second.alpha = Constant(1);
  PTXD_BLAS_TRY(Solve(stream, first, lower, batch));
  PTXD_BLAS_TRY(Multiply(stream,
                         {.m = second.m,
                          .n = p.n,
                          .k = first.m,
                          .a = From(p.a, second_start, first_start),
                          .b = Transposed(first.b),
                          .c = second.b,
                          .d = second.b,
                          .alpha = Constant(-1),
                          .beta = p.alpha,
                          .gate = p.gate},
                         p.a.type, batch));
  return Solve(stream, second, lower, batch);
}

cublasStatus_t Combine(CUstream stream, const CombineArguments& p, cudaDataType type,
                       int64_t batch) {
  return combine.For(type).Launch(
      stream, {BlocksFor(p.m, kCombineTile), BlocksFor(p.n, kCombineTile), batch}, kThreads, &p);
}

}  // namespace

cublasStatus_t Trsm(const Queue& queue, const TrsmProblem& t) {
  if (!IsStandard(t.a.type) || t.b.type != t.a.type) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (t.m == 0 || t.n == 0 || t.batch == 0) return CUBLAS_STATUS_SUCCESS;
  const Factor alpha = FactorOf(t.alpha, t.a.type, queue.scalars_on_device);
  SolveArguments p{t.m,   t.n,   ViewOf(t.a, t.op),         ViewOf(t.b),
                   alpha, alpha, t.diag == CUBLAS_DIAG_UNIT};
  bool lower = (t.fill == CUBLAS_FILL_MODE_LOWER) == (t.op == CUBLAS_OP_N);
  if (t.side == CUBLAS_SIDE_RIGHT) {
    // X A = B is A^T X^T = B^T.
    std::swap(p.m, p.n);
    p.a = Transposed(p.a);
    p.b = Transposed(p.b);
    lower = !lower;
  }
  return Solve(queue.stream, p, lower, t.batch);
}

cublasStatus_t Geam(const Queue& queue, const GeamProblem& g) {
  const cudaDataType computed = Computed(g.scale);
  // An absent operand has no type to speak of.
  for (const cudaDataType type : {g.scale, g.c.type, g.a.data != nullptr ? g.a.type : g.c.type,
                                  g.b.data != nullptr ? g.b.type : g.c.type}) {
    if (SizeOf(type) == 0 || type == CUDA_C_8I || Computed(type) != computed) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
  }
  // A float would not hold every sum.
  if (g.scale == CUDA_R_32I) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (g.m == 0 || g.n == 0 || g.batch == 0) return CUBLAS_STATUS_SUCCESS;
  const auto factor = [&](const void* scalar, const Matrix& term) {
    return term.data != nullptr ? FactorOf(scalar, g.scale, queue.scalars_on_device) : Constant(0);
  };
  CombineArguments p{.m = g.m,
                     .n = g.n,
                     .a = ViewOf(g.a, g.op_a),
                     .b = ViewOf(g.b, g.op_b),
                     .c = ViewOf(g.c),
                     .alpha = factor(g.alpha, g.a),
                     .beta = factor(g.beta, g.b)};
  return Combine(queue.stream, p, computed, g.batch);
}

cublasStatus_t Dgmm(const Queue& queue, cublasSideMode_t side, int64_t m, int64_t n,
                    const Matrix& a, const Vector& x, const Matrix& c) {
  if (!IsStandard(a.type) || x.type != a.type || c.type != a.type) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  const View diagonal = side == CUBLAS_SIDE_LEFT ? ViewOf(x, m) : Transposed(ViewOf(x, n));
  return Combine(queue.stream,
                 {.m = m, .n = n, .a = ViewOf(a), .b = diagonal, .c = ViewOf(c), .multiply = true},
                 a.type, 1);
}

}  // namespace ptxd::blas
