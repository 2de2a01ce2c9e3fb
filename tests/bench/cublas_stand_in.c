// Lets libggml-cuda.so load with no cuBLAS, and lists the kernels that it registers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

#define NEVER(name) \
  void cublas##name(void) { abort(); }
// clang-format off
NEVER(Create_v2) NEVER(Destroy_v2) NEVER(GemmBatchedEx) NEVER(GemmEx) NEVER(GemmStridedBatchedEx)
NEVER(GetMathMode) NEVER(GetStatusString) NEVER(SetMathMode) NEVER(SetStream_v2) NEVER(SgemmEx)
NEVER(Sgemm_v2) NEVER(StrsmBatched)

enum { kMaxKernels = 1 << 14 };
// clang-format on
int kernel_count;
// A kernel's fatbin and its host function.
void* kernels[kMaxKernels][2];

void __cudaRegisterFunction(void* binary, void* host, char* device, char* name) {
  static void (*next)(void*, void*, char*, char*);
  if (!next) next = dlsym(dlopen("libcudart.so.12", RTLD_NOW), "__cudaRegisterFunction");
  if (kernel_count == kMaxKernels) abort();
  kernels[kernel_count][0] = binary;
  kernels[kernel_count++][1] = host;
  next(binary, host, device, name);
}
