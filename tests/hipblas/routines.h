// Each family of routines, with the parameters that hipblas.h gives it after the handle. All throw
// the status of a failure. Call::variant tells the members of a family apart.
#pragma once

#include "tests/hipblas/call.h"

namespace ptxd::test_hipblas {

using Data = const void*;

// level1.cc
void Nrm2(const Call&, Size n, Data x, Size incx, Data result);
void Asum(const Call&, Size n, Data x, Size incx, Data result);
// The variant is amin.
void Amax(const Call&, Size n, Data x, Size incx, void* result);
void Dot(const Call&, Size n, Data x, Size incx, Data y, Size incy, Data result);
void Scal(const Call&, Size n, Data alpha, Data x, Size incx);
void Axpy(const Call&, Size n, Data alpha, Data x, Size incx, Data y, Size incy);
// The variant is swap.
void Copy(const Call&, Size n, Data x, Size incx, Data y, Size incy);
void Rot(const Call&, Size n, Data x, Size incx, Data y, Size incy, Data c, Data s);
void Rotm(const Call&, Size n, Data x, Size incx, Data y, Size incy, Data param);
void Rotg(const Call&, Data a, Data b, Data c, Data s);
void Rotmg(const Call&, Data d1, Data d2, Data x1, Data y1, Data param);
void Nrm2Ex(const Call&, Size n, Data x, Type tx, Size incx, Data result, Type tr, Type execution);
void DotEx(const Call&, Size n, Data x, Type tx, Size incx, Data y, Type ty, Size incy, Data result,
           Type tr, Type execution);
void ScalEx(const Call&, Size n, Data alpha, Type ta, Data x, Type tx, Size incx, Type execution);
void AxpyEx(const Call&, Size n, Data alpha, Type ta, Data x, Type tx, Size incx, Data y, Type ty,
            Size incy, Type execution);
void RotEx(const Call&, Size n, Data x, Type tx, Size incx, Data y, Type ty, Size incy, Data c,
           Data s, Type tc, Type execution);

// level2.cc
void Gemv(const Call&, Op, Size m, Size n, Data alpha, Data a, Size lda, Data x, Size incx,
          Data beta, Data y, Size incy);
void GemvBatched(const Call&, Op, Size m, Size n, Data alpha, Data a, Size lda, Data x, Size incx,
                 Data beta, Data y, Size incy, Size batch);
void GemvStridedBatched(const Call&, Op, Size m, Size n, Data alpha, Data a, Size lda, Stride sa,
                        Data x, Size incx, Stride sx, Data beta, Data y, Size incy, Stride sy,
                        Size batch);
void Gbmv(const Call&, Op, Size m, Size n, Size kl, Size ku, Data alpha, Data a, Size lda, Data x,
          Size incx, Data beta, Data y, Size incy);
void Symv(const Call&, Fill, Size n, Data alpha, Data a, Size lda, Data x, Size incx, Data beta,
          Data y, Size incy);
void Sbmv(const Call&, Fill, Size n, Size k, Data alpha, Data a, Size lda, Data x, Size incx,
          Data beta, Data y, Size incy);
void Spmv(const Call&, Fill, Size n, Data alpha, Data a, Data x, Size incx, Data beta, Data y,
          Size incy);
void Trmv(const Call&, Fill, Op, Diag, Size n, Data a, Size lda, Data x, Size incx);
void Tbmv(const Call&, Fill, Op, Diag, Size n, Size k, Data a, Size lda, Data x, Size incx);
void Tpmv(const Call&, Fill, Op, Diag, Size n, Data a, Data x, Size incx);
void Ger(const Call&, Size m, Size n, Data alpha, Data x, Size incx, Data y, Size incy, Data a,
         Size lda);
void Syr(const Call&, Fill, Size n, Data alpha, Data x, Size incx, Data a, Size lda);
void Spr(const Call&, Fill, Size n, Data alpha, Data x, Size incx, Data a);
void Syr2(const Call&, Fill, Size n, Data alpha, Data x, Size incx, Data y, Size incy, Data a,
          Size lda);
void Spr2(const Call&, Fill, Size n, Data alpha, Data x, Size incx, Data y, Size incy, Data a);

// level3.cc
void Gemm(const Call&, Op, Op, Size m, Size n, Size k, Data alpha, Data a, Size lda, Data b,
          Size ldb, Data beta, Data c, Size ldc);
void GemmBatched(const Call&, Op, Op, Size m, Size n, Size k, Data alpha, Data a, Size lda, Data b,
                 Size ldb, Data beta, Data c, Size ldc, Size batch);
void GemmStridedBatched(const Call&, Op, Op, Size m, Size n, Size k, Data alpha, Data a, Size lda,
                        Stride sa, Data b, Size ldb, Stride sb, Data beta, Data c, Size ldc,
                        Stride sc, Size batch);
void GemmEx(const Call&, Op, Op, Size m, Size n, Size k, Data alpha, Data a, Type ta, Size lda,
            Data b, Type tb, Size ldb, Data beta, Data c, Type tc, Size ldc, Compute, Algorithm);
void GemmBatchedEx(const Call&, Op, Op, Size m, Size n, Size k, Data alpha, Data a, Type ta,
                   Size lda, Data b, Type tb, Size ldb, Data beta, Data c, Type tc, Size ldc,
                   Size batch, Compute, Algorithm);
void GemmStridedBatchedEx(const Call&, Op, Op, Size m, Size n, Size k, Data alpha, Data a, Type ta,
                          Size lda, Stride sa, Data b, Type tb, Size ldb, Stride sb, Data beta,
                          Data c, Type tc, Size ldc, Stride sc, Size batch, Compute, Algorithm);
void Symm(const Call&, Side, Fill, Size m, Size n, Data alpha, Data a, Size lda, Data b, Size ldb,
          Data beta, Data c, Size ldc);
void Syrk(const Call&, Fill, Op, Size n, Size k, Data alpha, Data a, Size lda, Data beta, Data c,
          Size ldc);
void Syr2k(const Call&, Fill, Op, Size n, Size k, Data alpha, Data a, Size lda, Data b, Size ldb,
           Data beta, Data c, Size ldc);
void Syrkx(const Call&, Fill, Op, Size n, Size k, Data alpha, Data a, Size lda, Data b, Size ldb,
           Data beta, Data c, Size ldc);
void Trmm(const Call&, Side, Fill, Op, Diag, Size m, Size n, Data alpha, Data a, Size lda, Data b,
          Size ldb, Data c, Size ldc);
void Trsm(const Call&, Side, Fill, Op, Diag, Size m, Size n, Data alpha, Data a, Size lda, Data b,
          Size ldb);
void TrsmBatched(const Call&, Side, Fill, Op, Diag, Size m, Size n, Data alpha, Data a, Size lda,
                 Data b, Size ldb, Size batch);
void Geam(const Call&, Op, Op, Size m, Size n, Data alpha, Data a, Size lda, Data beta, Data b,
          Size ldb, Data c, Size ldc);
void Dgmm(const Call&, Side, Size m, Size n, Data a, Size lda, Data x, Size incx, Data c, Size ldc);

// solver.cc
void Getrf(const Call&, Size n, Data a, Size lda, int* pivots, int* infos, Size batch);
void Getrs(const Call&, Op, Size n, Size nrhs, Data a, Size lda, const int* pivots, Data b,
           Size ldb, int* info, Size batch);
void Getri(const Call&, Size n, Data a, Size lda, const int* pivots, Data c, Size ldc, int* infos,
           Size batch);
void Geqrf(const Call&, Size m, Size n, Data a, Size lda, Data tau, int* info, Size batch);
void Gels(const Call&, Op, Size m, Size n, Size nrhs, Data a, Size lda, Data b, Size ldb, int* info,
          int* infos, Size batch);

}  // namespace ptxd::test_hipblas
