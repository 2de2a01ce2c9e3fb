// One function for each family of cuBLAS routines, with its parameters after the handle. Each
// checks its arguments as cuBLAS does, offers them to hipBLAS, and otherwise runs our own kernels.
#pragma once

#include "client/cublas/call.h"
#include "client/cublas/types.h"

namespace ptxd::cublas {

// level1.cc
Status Nrm2(Call& call, Size n, const void* x, Size incx, Real* result);
Status Asum(Call& call, Size n, const void* x, Size incx, Real* result);
Status Iamax(Call& call, Size n, const void* x, Size incx, Index* result);
Status Iamin(Call& call, Size n, const void* x, Size incx, Index* result);
Status Dot(Call& call, Size n, const void* x, Size incx, const void* y, Size incy, Number* result);
Status Scal(Call& call, Size n, const Number* alpha, void* x, Size incx);
Status ScalByReal(Call& call, Size n, const Real* alpha, void* x, Size incx);
Status Axpy(Call& call, Size n, const Number* alpha, const void* x, Size incx, void* y, Size incy);
Status Copy(Call& call, Size n, const void* x, Size incx, void* y, Size incy);
Status Swap(Call& call, Size n, void* x, Size incx, void* y, Size incy);
Status Rot(Call& call, Size n, void* x, Size incx, void* y, Size incy, const Real* c,
           const Number* s);
Status RotByReal(Call& call, Size n, void* x, Size incx, void* y, Size incy, const Real* c,
                 const Real* s);
Status Rotg(Call& call, void* a, void* b, void* c, void* s);
Status Rotm(Call& call, Size n, void* x, Size incx, void* y, Size incy, const void* param);
Status Rotmg(Call& call, void* d1, void* d2, void* x1, const void* y1, void* param);

Status Nrm2Ex(Call& call, Size n, const void* x, Type x_type, Size incx, void* result,
              Type result_type, Type execution);
Status AsumEx(Call& call, Size n, const void* x, Type x_type, Size incx, void* result,
              Type result_type, Type execution);
Status IamaxEx(Call& call, Size n, const void* x, Type x_type, Size incx, Index* result);
Status IaminEx(Call& call, Size n, const void* x, Type x_type, Size incx, Index* result);
Status DotEx(Call& call, Size n, const void* x, Type x_type, Size incx, const void* y, Type y_type,
             Size incy, void* result, Type result_type, Type execution);
Status ScalEx(Call& call, Size n, const void* alpha, Type alpha_type, void* x, Type x_type,
              Size incx, Type execution);
Status AxpyEx(Call& call, Size n, const void* alpha, Type alpha_type, const void* x, Type x_type,
              Size incx, void* y, Type y_type, Size incy, Type execution);
Status CopyEx(Call& call, Size n, const void* x, Type x_type, Size incx, void* y, Type y_type,
              Size incy);
Status SwapEx(Call& call, Size n, void* x, Type x_type, Size incx, void* y, Type y_type, Size incy);
Status RotEx(Call& call, Size n, void* x, Type x_type, Size incx, void* y, Type y_type, Size incy,
             const void* c, const void* s, Type cs_type, Type execution);
Status RotgEx(Call& call, void* a, void* b, Type ab_type, void* c, void* s, Type cs_type,
              Type execution);
Status RotmEx(Call& call, Size n, void* x, Type x_type, Size incx, void* y, Type y_type, Size incy,
              const void* param, Type param_type, Type execution);
Status RotmgEx(Call& call, void* d1, Type d1_type, void* d2, Type d2_type, void* x1, Type x1_type,
               const void* y1, Type y1_type, void* param, Type param_type, Type execution);

// level2.cc
Status Gemv(Call& call, Op op, Size m, Size n, const Number* alpha, const void* a, Size lda,
            const void* x, Size incx, const Number* beta, void* y, Size incy);
Status GemvBatched(Call& call, Op op, Size m, Size n, const void* alpha, const void* a, Size lda,
                   const void* x, Size incx, const void* beta, void* y, Size incy, Size batch);
Status GemvStridedBatched(Call& call, Op op, Size m, Size n, const void* alpha, const void* a,
                          Size lda, Stride stride_a, const void* x, Size incx, Stride stride_x,
                          const void* beta, void* y, Size incy, Stride stride_y, Size batch);
Status Gbmv(Call& call, Op op, Size m, Size n, Size kl, Size ku, const Number* alpha, const void* a,
            Size lda, const void* x, Size incx, const Number* beta, void* y, Size incy);
Status Symv(Call& call, Fill fill, Size n, const Number* alpha, const void* a, Size lda,
            const void* x, Size incx, const Number* beta, void* y, Size incy);
Status Sbmv(Call& call, Fill fill, Size n, Size k, const Number* alpha, const void* a, Size lda,
            const void* x, Size incx, const Number* beta, void* y, Size incy);
Status Spmv(Call& call, Fill fill, Size n, const Number* alpha, const void* a, const void* x,
            Size incx, const Number* beta, void* y, Size incy);

// triangular.cc. The first three are trsv, tbsv and tpsv too.
Status Trmv(Call& call, Fill fill, Op op, Diag diag, Size n, const void* a, Size lda, void* x,
            Size incx);
Status Tbmv(Call& call, Fill fill, Op op, Diag diag, Size n, Size k, const void* a, Size lda,
            void* x, Size incx);
Status Tpmv(Call& call, Fill fill, Op op, Diag diag, Size n, const void* a, void* x, Size incx);
Status Trmm(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n, const Number* alpha,
            const void* a, Size lda, const void* b, Size ldb, void* c, Size ldc);
Status Trsm(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n, const Number* alpha,
            const void* a, Size lda, void* b, Size ldb);
Status TrsmBatched(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n,
                   const void* alpha, const void* a, Size lda, void* b, Size ldb, Size batch);
Status Tpttr(Call& call, Fill fill, Size n, const void* packed, void* a, Size lda);
Status Trttp(Call& call, Fill fill, Size n, const void* a, Size lda, void* packed);

// updates.cc
Status Ger(Call& call, Size m, Size n, const Number* alpha, const void* x, Size incx, const void* y,
           Size incy, void* a, Size lda);
Status Syr(Call& call, Fill fill, Size n, const Number* alpha, const void* x, Size incx, void* a,
           Size lda);
Status Her(Call& call, Fill fill, Size n, const Real* alpha, const void* x, Size incx, void* a,
           Size lda);
Status Spr(Call& call, Fill fill, Size n, const Real* alpha, const void* x, Size incx, void* a);
Status Syr2(Call& call, Fill fill, Size n, const Number* alpha, const void* x, Size incx,
            const void* y, Size incy, void* a, Size lda);
Status Spr2(Call& call, Fill fill, Size n, const Number* alpha, const void* x, Size incx,
            const void* y, Size incy, void* a);
Status Syrk(Call& call, Fill fill, Op op, Size n, Size k, const Number* alpha, const void* a,
            Size lda, const Number* beta, void* c, Size ldc);
Status Herk(Call& call, Fill fill, Op op, Size n, Size k, const Real* alpha, const void* a,
            Size lda, const Real* beta, void* c, Size ldc);
Status SyrkEx(Call& call, Fill fill, Op op, Size n, Size k, const void* alpha, const void* a,
              Type a_type, Size lda, const void* beta, void* c, Type c_type, Size ldc);
Status Syr2k(Call& call, Fill fill, Op op, Size n, Size k, const Number* alpha, const void* a,
             Size lda, const void* b, Size ldb, const Number* beta, void* c, Size ldc);
Status Her2k(Call& call, Fill fill, Op op, Size n, Size k, const Number* alpha, const void* a,
             Size lda, const void* b, Size ldb, const Real* beta, void* c, Size ldc);
Status Syrkx(Call& call, Fill fill, Op op, Size n, Size k, const void* alpha, const void* a,
             Size lda, const void* b, Size ldb, const void* beta, void* c, Size ldc);

// gemm.cc
Status Gemm(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const Number* alpha,
            const void* a, Size lda, const void* b, Size ldb, const Number* beta, void* c,
            Size ldc);
Status GemmBatched(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                   const void* a, Size lda, const void* b, Size ldb, const void* beta, void* c,
                   Size ldc, Size batch);
Status GemmStridedBatched(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                          const void* a, Size lda, Stride stride_a, const void* b, Size ldb,
                          Stride stride_b, const void* beta, void* c, Size ldc, Stride stride_c,
                          Size batch);
Status GemmEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
              const void* a, Type a_type, Size lda, const void* b, Type b_type, Size ldb,
              const void* beta, void* c, Type c_type, Size ldc, cublasComputeType_t compute,
              Algorithm algorithm);
// SgemmEx and CgemmEx.
Status TypedGemmEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                   const void* a, Type a_type, Size lda, const void* b, Type b_type, Size ldb,
                   const void* beta, void* c, Type c_type, Size ldc);
Status GemmBatchedEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                     const void* a, Type a_type, Size lda, const void* b, Type b_type, Size ldb,
                     const void* beta, void* c, Type c_type, Size ldc, Size batch,
                     cublasComputeType_t compute, Algorithm algorithm);
Status GemmStridedBatchedEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                            const void* a, Type a_type, Size lda, Stride stride_a, const void* b,
                            Type b_type, Size ldb, Stride stride_b, const void* beta, void* c,
                            Type c_type, Size ldc, Stride stride_c, Size batch,
                            cublasComputeType_t compute, Algorithm algorithm);
Status GemmGroupedBatched(Call& call, const Op* op_a, const Op* op_b, const Index* m,
                          const Index* n, const Index* k, const void* alpha, const void* const* a,
                          const Index* lda, const void* const* b, const Index* ldb,
                          const void* beta, void** c, const Index* ldc, Size groups,
                          const Index* group_sizes);
Status GemmGroupedBatchedEx(Call& call, const Op* op_a, const Op* op_b, const Index* m,
                            const Index* n, const Index* k, const void* alpha, const void* const* a,
                            Type a_type, const Index* lda, const void* const* b, Type b_type,
                            const Index* ldb, const void* beta, void** c, Type c_type,
                            const Index* ldc, Size groups, const Index* group_sizes,
                            cublasComputeType_t compute);

// level3.cc
Status Symm(Call& call, Side side, Fill fill, Size m, Size n, const Number* alpha, const void* a,
            Size lda, const void* b, Size ldb, const Number* beta, void* c, Size ldc);
Status Geam(Call& call, Op op_a, Op op_b, Size m, Size n, const void* alpha, const void* a,
            Size lda, const void* beta, const void* b, Size ldb, void* c, Size ldc);
Status Dgmm(Call& call, Side side, Size m, Size n, const void* a, Size lda, const void* x,
            Size incx, void* c, Size ldc);

// factorisations.cc. Every matrix is an array of pointers. `info` is on the host, and `infos` is
// not.
Status GetrfBatched(Call& call, Size n, void* a, Size lda, int* pivots, int* infos, Size batch);
Status GetrsBatched(Call& call, Op op, Size n, Size nrhs, const void* a, Size lda,
                    const int* pivots, void* b, Size ldb, int* info, Size batch);
Status GetriBatched(Call& call, Size n, const void* a, Size lda, const int* pivots, void* c,
                    Size ldc, int* infos, Size batch);
Status MatinvBatched(Call& call, Size n, const void* a, Size lda, void* c, Size ldc, int* infos,
                     Size batch);
Status GeqrfBatched(Call& call, Size m, Size n, void* a, Size lda, void* tau, int* info,
                    Size batch);
Status GelsBatched(Call& call, Op op, Size m, Size n, Size nrhs, void* a, Size lda, void* c,
                   Size ldc, int* info, int* infos, Size batch);

}  // namespace ptxd::cublas
