// Lists the kernels that a library registers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

enum { kMaxKernels = 1 << 14 };
int kernel_count;
// A kernel's fatbin and its host function.
void* kernels[kMaxKernels][2];
const char* names[kMaxKernels];

void __cudaRegisterFunction(void* binary, void* host, char* device, char* name) {
  static void (*next)(void*, void*, char*, char*);
  if (!next) next = dlsym(dlopen("libcudart.so.12", RTLD_NOW), "__cudaRegisterFunction");
  if (kernel_count == kMaxKernels) abort();
  names[kernel_count] = name;
  kernels[kernel_count][0] = binary;
  kernels[kernel_count++][1] = host;
  next(binary, host, device, name);
}
