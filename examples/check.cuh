// Shared by the CUDA C++ examples. They know nothing of ptxd. To run one:
//
//   nvcc -cudart shared -arch=compute_80 heat.cu -o heat
//   ptxctl run -- ./heat
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(...) Check((__VA_ARGS__), #__VA_ARGS__)

inline void Check(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s gave %s: %s\n", call, cudaGetErrorName(error), cudaGetErrorString(error));
  std::exit(1);
}

// Prints how many results match the host's, and returns the exit status.
inline int Report(const char* what, size_t right, size_t all) {
  cudaDeviceProp gpu;
  CHECK(cudaGetDeviceProperties(&gpu, 0));
  std::printf("%zu of %zu %s are right on %s, compute capability %d.%d\n", right, all, what,
              gpu.name, gpu.major, gpu.minor);
  return right == all ? 0 : 1;
}
