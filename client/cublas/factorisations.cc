// The batched LAPACK routines. hipBLAS has them only if it was built with rocSOLVER.
#include <algorithm>
#include <initializer_list>

#include "client/blas/blas.h"
#include "client/blas/launch.h"
#include "client/blas/operands.h"
#include "client/cublas/routines.h"
#include "client/cublas/structured.h"

extern "C" const char ptxd_factors_fatbin[];

namespace ptxd::cublas {
namespace {

using blas::Matrix;

constinit blas::Module module(ptxd_factors_fatbin);
constinit blas::Kernels lu = PTXD_FIND_KERNELS(module, lu);
constinit blas::Kernels qr = PTXD_FIND_KERNELS(module, qr);
constinit blas::Kernels interchange = PTXD_FIND_KERNELS(module, interchange);

// cuBLAS's limit for matinvBatched.
constexpr Size kMostInverted = 32;

// `arguments` are all those after the handle. LAPACK's `info` is minus the place of a wrong one.
Status CheckWithInfo(const Call& call, int* info, std::initializer_list<Checked> arguments) {
  PTXD_BLAS_TRY(call.Check({{"info", info != nullptr}}));
  const auto* wrong = std::ranges::find(arguments, false, &Checked::valid);
  *info = wrong == arguments.end() ? 0 : static_cast<int>(arguments.begin() - wrong - 1);
  return call.Check(arguments);
}

Status Factorise(const Call& call, blas::Kernels& kernels, const FactorArguments& p, Size batch) {
  const unsigned threads = std::max(p.m, p.n) <= 32 ? 64 : kMostFactorThreads;
  return kernels.For(call.type()).Launch(call.queue().stream, {batch}, threads, &p);
}

Status SolveTriangle(const Call& call, Fill fill, Op op, const Matrix& a, const Matrix& b, Size n,
                     Size nrhs, Size batch) {
  // Only L is a lower triangle here.
  const Diag diag = fill == CUBLAS_FILL_MODE_LOWER ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  return blas::Trsm({call.queue().stream},
                    {CUBLAS_SIDE_LEFT, fill, op, diag, n, nrhs, One(call.type()), a, b, batch});
}

// B = op(A)^-1 B, for A = P L U. `p` has the sizes, the pivots and the options.
Status SolveLu(const Call& call, Op op, const Matrix& a, const Matrix& b, FactorArguments p,
               Size batch) {
  p.m = p.n;
  p.a = blas::ViewOf(a);
  p.b = blas::ViewOf(b);
  p.backwards = op != CUBLAS_OP_N;
  const auto exchange = [&] {
    return interchange.For(call.type())
        .Launch(call.queue().stream, {batch, blas::BlocksFor(p.b_columns, kRowThreads)},
                kRowThreads, &p);
  };
  const auto solve = [&](Fill fill) {
    return SolveTriangle(call, fill, op, a, b, p.n, p.b_columns, batch);
  };
  if (!p.backwards) PTXD_BLAS_TRY(exchange());
  PTXD_BLAS_TRY(solve(p.backwards ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER));
  PTXD_BLAS_TRY(solve(p.backwards ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER));
  return p.backwards ? exchange() : CUBLAS_STATUS_SUCCESS;
}

Status Invert(const Call& call, Size n, const Matrix& a, const int* pivots, const Matrix& c,
              int* infos, Size batch) {
  return SolveLu(call, CUBLAS_OP_N, a, c,
                 {.n = n,
                  .b_columns = n,
                  .pivots = const_cast<int*>(pivots),
                  .infos = infos,
                  .identity = true},
                 batch);
}

Status CheckInversion(const Call& call, Size n, const void* a, Size lda, const void* c, Size ldc,
                      Size batch) {
  const bool empty = n == 0 || batch == 0;
  return call.Check({{"n", n >= 0},
                     {"lda", lda >= n},
                     {"ldc", ldc >= n},
                     {"batchSize", batch >= 0},
                     {"A", empty || a != nullptr},
                     {"C", empty || c != nullptr}});
}

// An empty matrix is not singular.
Status ClearInfos(const Call& call, int* infos, Size batch) {
  return infos == nullptr ? CUBLAS_STATUS_SUCCESS : Factorise(call, lu, {.infos = infos}, batch);
}

}  // namespace

Status GetrfBatched(Call& call, Size n, void* a, Size lda, int* pivots, int* infos, Size batch) {
  PTXD_BLAS_TRY(CheckInversion(call, n, a, lda, a, lda, batch));
  if (n == 0 || batch == 0) return ClearInfos(call, infos, batch);
  call.AvoidCapturing();
  if (infos != nullptr) PTXD_FORWARD(call, n, a, lda, pivots, infos, batch);
  return Factorise(call, lu,
                   {.m = n,
                    .n = n,
                    .a = blas::ViewOf(Pointers(a, call.type(), lda)),
                    .pivots = pivots,
                    .infos = infos},
                   batch);
}

Status GetrsBatched(Call& call, Op op, Size n, Size nrhs, const void* a, Size lda,
                    const int* pivots, void* b, Size ldb, int* info, Size batch) {
  const bool empty = n == 0 || nrhs == 0 || batch == 0;
  PTXD_BLAS_TRY(CheckWithInfo(call, info,
                              {{"trans", IsValid(op)},
                               {"n", n >= 0},
                               {"nrhs", nrhs >= 0},
                               {"A", empty || a != nullptr},
                               {"lda", Holds(lda, n)},
                               {"devIpiv", true},
                               {"B", empty || b != nullptr},
                               {"ldb", Holds(ldb, n)},
                               {"info", true},
                               {"batchSize", batch >= 0}}));
  if (empty) return CUBLAS_STATUS_SUCCESS;
  call.AvoidCapturing();
  // hipBLAS has no form without pivots.
  if (pivots != nullptr) PTXD_FORWARD(call, op, n, nrhs, a, lda, pivots, b, ldb, info, batch);
  const Type type = call.type();
  return SolveLu(call, op, Pointers(a, type, lda), Pointers(b, type, ldb),
                 {.n = n, .b_columns = nrhs, .pivots = const_cast<int*>(pivots)}, batch);
}

Status GetriBatched(Call& call, Size n, const void* a, Size lda, const int* pivots, void* c,
                    Size ldc, int* infos, Size batch) {
  PTXD_BLAS_TRY(CheckInversion(call, n, a, lda, c, ldc, batch));
  if (n == 0 || batch == 0) return ClearInfos(call, infos, batch);
  call.AvoidCapturing();
  if (infos != nullptr) PTXD_FORWARD(call, n, a, lda, pivots, c, ldc, infos, batch);
  const Type type = call.type();
  return Invert(call, n, Pointers(a, type, lda), pivots, Pointers(c, type, ldc), infos, batch);
}

Status MatinvBatched(Call& call, Size n, const void* a, Size lda, void* c, Size ldc, int* infos,
                     Size batch) {
  PTXD_BLAS_TRY(CheckInversion(call, n, a, lda, c, ldc, batch));
  PTXD_BLAS_TRY(call.Check({{"n", n <= kMostInverted}}));
  if (n == 0 || batch == 0) return ClearInfos(call, infos, batch);
  const Type type = call.type();
  const size_t matrices_size = batch * n * n * blas::SizeOf(type);
  return WithScratch(call, matrices_size + batch * n * sizeof(int), [&](void* scratch) {
    const Matrix factors{scratch, type, n, n * n};
    auto* pivots = reinterpret_cast<int*>(static_cast<char*>(scratch) + matrices_size);
    PTXD_BLAS_TRY(blas::Geam({call.queue().stream}, {.m = n,
                                                     .n = n,
                                                     .alpha = One(type),
                                                     .beta = Zero(),
                                                     .scale = type,
                                                     .a = Pointers(a, type, lda),
                                                     .c = factors,
                                                     .batch = batch}));
    PTXD_BLAS_TRY(
        Factorise(call, lu, {.m = n, .n = n, .a = blas::ViewOf(factors), .pivots = pivots}, batch));
    return Invert(call, n, factors, pivots, Pointers(c, type, ldc), infos, batch);
  });
}

Status GeqrfBatched(Call& call, Size m, Size n, void* a, Size lda, void* tau, int* info,
                    Size batch) {
  const bool empty = m == 0 || n == 0 || batch == 0;
  PTXD_BLAS_TRY(CheckWithInfo(call, info,
                              {{"m", m >= 0},
                               {"n", n >= 0},
                               {"A", empty || a != nullptr},
                               {"lda", Holds(lda, m)},
                               {"TauArray", empty || tau != nullptr},
                               {"info", true},
                               {"batchSize", batch >= 0}}));
  if (empty) return CUBLAS_STATUS_SUCCESS;
  call.AvoidCapturing();
  PTXD_FORWARD(call, m, n, a, lda, tau, info, batch);
  const Type type = call.type();
  return Factorise(call, qr,
                   {.m = m,
                    .n = n,
                    .a = blas::ViewOf(Pointers(a, type, lda)),
                    .tau = blas::ViewOf(Pointers(tau, type, 0))},
                   batch);
}

Status GelsBatched(Call& call, Op op, Size m, Size n, Size nrhs, void* a, Size lda, void* c,
                   Size ldc, int* info, int* infos, Size batch) {
  const bool empty = n == 0 || nrhs == 0 || batch == 0;
  PTXD_BLAS_TRY(CheckWithInfo(call, info,
                              {{"trans", IsValid(op)},
                               {"m", m >= 0},
                               {"n", n >= 0},
                               {"nrhs", nrhs >= 0},
                               {"A", empty || a != nullptr},
                               {"lda", Holds(lda, m)},
                               {"C", empty || c != nullptr},
                               {"ldc", Holds(ldc, m)},
                               {"info", true},
                               {"devInfoArray", true},
                               {"batchSize", batch >= 0}}));
  if (op != CUBLAS_OP_N || m < n) {
    return call.Refuse(
        " for a transposed or underdetermined system, as in cuBLAS. Use geqrfBatched and "
        "trsmBatched");
  }
  if (empty) return ClearInfos(call, infos, batch);
  call.AvoidCapturing();
  if (infos != nullptr) PTXD_FORWARD(call, op, m, n, nrhs, a, lda, c, ldc, info, infos, batch);
  const Matrix factors = Pointers(a, call.type(), lda);
  const Matrix sides = Pointers(c, call.type(), ldc);
  PTXD_BLAS_TRY(Factorise(call, qr,
                          {.m = m,
                           .n = n,
                           .b_columns = nrhs,
                           .a = blas::ViewOf(factors),
                           .b = blas::ViewOf(sides),
                           .infos = infos},
                          batch));
  return SolveTriangle(call, CUBLAS_FILL_MODE_UPPER, op, factors, sides, n, nrhs, batch);
}

}  // namespace ptxd::cublas
