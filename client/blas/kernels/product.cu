// Products of matrices, and of a matrix and a vector.
#include "client/blas/kernels/cores.h"
#include "client/blas/kernels/output.h"

namespace ptxd::blas {

// A block makes one tile of D. `T` is the type in which sums are scaled.
template <typename Core, typename T>
void Gemm(const ProductArguments& p, Place block) {
  constexpr int kTile = Core::kTile;
  union Shared {
    typename Core::Tile tiles[2];
    typename Core::Sum slots[Core::kSlots][kTile];
  };
  PTXD_SHARED Shared shared;
  if (p.fill == CUBLAS_FILL_MODE_LOWER && block.x < block.y) return;
  if (p.fill == CUBLAS_FILL_MODE_UPPER && block.x > block.y) return;

  Core core;
  if (const int64_t depth = DepthToRead<T>(p); depth > 0) {
    Stage<Core> a(p.a, block.z, block.x * kTile, p.m);
    Stage<Core> b(p.b, block.z, block.y * kTile, p.n);
    a.Fetch(depth);
    b.Fetch(depth);
#pragma nounroll
    for (int64_t left = depth - Core::kDepth; left > -Core::kDepth; left -= Core::kDepth) {
      a.Commit(shared.tiles[0]);
      b.Commit(shared.tiles[1]);
      Barrier();
      a.Fetch(left);
      b.Fetch(left);
      core.Multiply(shared.tiles[0], shared.tiles[1]);
      Barrier();
    }
  }

  const Output<T> output(p, block.z);
  const int64_t row = block.x * kTile + Thread() % kTile;
#pragma nounroll
  for (int pass = 0; pass < Core::kPasses; ++pass) {
    core.HandOver(shared.slots);
    Barrier();
#pragma nounroll
    for (int first = 0; first < Core::kSlots; first += Core::kThreads / kTile) {
      const int slot = first + Thread() / kTile;
      const int64_t column = block.y * kTile + Core::Column(slot, pass);
      if (row < p.m && column < p.n)
        output.Write(row, column, shared.slots[slot][Thread() % kTile]);
    }
    Barrier();
  }
}

// Where n is 1. Several threads share each row, and add their sums up in a fixed order.
template <typename Stored, typename T>
void Gemv(const ProductArguments& p, Place block) {
  PTXD_SHARED T sums[kThreads];
  const int parts = 1 << p.split;
  const int rows = kThreads >> p.split;
  const int part = p.along_k ? Thread() & (parts - 1) : Thread() >> __builtin_ctz(rows);
  const int64_t row = block.x * rows + (p.along_k ? Thread() >> p.split : Thread() & (rows - 1));

  T sum = {};
  if (const int64_t depth = DepthToRead<T>(p); row < p.m && part < depth) {
    const char* a = p.a.Member(block.z) + p.a.At(row, part);
    const char* b = p.b.Member(block.z) + p.b.At(0, part);
#pragma unroll 4
    for (int64_t left = (depth - part + parts - 1) >> p.split; left > 0; --left) {
      sum = MultiplyAdd(Conjugate(Widen<T>(Get<Stored>(a)), p.a.conjugate),
                        Conjugate(Widen<T>(Get<Stored>(b)), p.b.conjugate), sum);
      a += p.a.At(0, parts);
      b += p.b.At(0, parts);
    }
  }
#pragma nounroll
  for (int half = parts / 2; half > 0; half /= 2) {
    if (part >= half && part < 2 * half) sums[Thread()] = sum;
    Barrier();
    if (part < half) sum = sum + sums[Thread() + half * (p.along_k ? 1 : rows)];
  }
  if (row < p.m && part == 0) Output<T>(p, block.z).Write(row, 0, sum);
}

#define GEMM(name, T, ...) \
  PTXD_KERNEL(gemm_##name, (__VA_ARGS__::kThreads), ProductArguments, Gemm<__VA_ARGS__, T>)
GEMM(s, float, ScalarCore<float, float, 64>)
GEMM(s_large, float, ScalarCore<float, float, 128>)
GEMM(d, double, ScalarCore<double, double, 64>)
GEMM(c, Complex<float>, ScalarCore<Complex<float>, Complex<float>, 64>)
GEMM(z, Complex<double>, ScalarCore<Complex<double>, Complex<double>, 64>)
GEMM(i8_s, float, ScalarCore<int8_t, float, 64>)
GEMM(i8_c, Complex<float>, ScalarCore<Complex<int8_t>, Complex<float>, 64>)
GEMM(f16, float, MatrixCore<_Float16, 64>)
GEMM(f16_large, float, MatrixCore<_Float16, 128>)
GEMM(bf16, float, MatrixCore<BFloat, 64>)
GEMM(bf16_large, float, MatrixCore<BFloat, 128>)
GEMM(i8, uint32_t, MatrixCore<int8_t, 64>)
GEMM(i8_large, uint32_t, MatrixCore<int8_t, 128>)
GEMM(i8_scaled, float, MatrixCore<int8_t, 64>)

PTXD_KERNEL(gemv_s, kThreads, ProductArguments, Gemv<float, float>)
PTXD_KERNEL(gemv_d, kThreads, ProductArguments, Gemv<double, double>)
PTXD_KERNEL(gemv_c, kThreads, ProductArguments, Gemv<Complex<float>, Complex<float>>)
PTXD_KERNEL(gemv_z, kThreads, ProductArguments, Gemv<Complex<double>, Complex<double>>)
PTXD_KERNEL(gemv_f16, kThreads, ProductArguments, Gemv<_Float16, float>)
PTXD_KERNEL(gemv_bf16, kThreads, ProductArguments, Gemv<BFloat, float>)

}  // namespace ptxd::blas
