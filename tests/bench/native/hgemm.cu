#include "gemm.h"

KERNEL __launch_bounds__(256)
    hgemm(const char* __restrict__ a, const char* __restrict__ b, float* __restrict__ c, int n) {
  Gemm<F16>(a, b, c, n);
}
