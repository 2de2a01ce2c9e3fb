// Banded, packed, symmetric and triangular matrices on our own kernels.
#pragma once

#include <cstddef>
#include <functional>

#include "client/blas/blas.h"
#include "client/cublas/call.h"
#include "client/cublas/kernels/arguments.h"

namespace ptxd::cublas {

// Of the call's type.
Structured Plain(const Call& call, Size m, Size n, const void* a, Size lda);
Structured Band(const Call& call, Size m, Size n, Size below, Size above, const void* a, Size lda);
Structured Triangle(const Call& call, Fill fill, Size n, const void* a, Size lda);
Structured BandTriangle(const Call& call, Fill fill, Size n, Size k, const void* a, Size lda);
Structured PackedTriangle(const Call& call, Fill fill, Size n, const void* a);

// The symmetric matrix, or for a conjugating routine the Hermitian one.
Structured Mirrored(const Call& call, Structured triangle);
Structured Operated(Structured a, Op op, Diag diag = CUBLAS_DIAG_NON_UNIT);

// y = alpha A x + beta y.
Status Apply(const Call& call, const Structured& a, const void* alpha, const void* x, Size incx,
             const void* beta, void* y, Size incy);
// x = A x, and x = A^-1 x, for a triangle.
Status ApplyInPlace(const Call& call, const Structured& a, void* x, Size incx);
Status Substitute(const Call& call, const Structured& a, void* x, Size incx);
// A += alpha x x^H, or with a `y`, A += alpha x y^H + (alpha x y^H)^H. ^T for a symmetric A.
Status AddRank(const Call& call, const Structured& a, blas::Scalar alpha, const void* x, Size incx,
               const void* y = nullptr, Size incy = 0);
// Sets every element that `to` stores.
Status Convert(const Call& call, const Structured& from, const Structured& to);

// Gives `body` device memory for the work that it puts on the call's stream.
Status WithScratch(const Call& call, size_t size, const std::function<Status(void*)>& body);
// Gives `body` a copy of `a` with every element stored. Where `a` has no data, neither has that.
Status WithPlainCopy(const Call& call, const Structured& a,
                     const std::function<Status(const blas::Matrix&)>& body);
// C = alpha A B + beta C, or alpha B A on the right, where C is m by n. No beta is zero.
Status MultiplyByCopy(const Call& call, Side side, const Structured& a, Size m, Size n,
                      const void* alpha, const blas::Matrix& b, const void* beta,
                      const blas::Matrix& c);

// A constant on the host.
const void* One(Type type);
const void* Zero();

}  // namespace ptxd::cublas
