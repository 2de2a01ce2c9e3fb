// An ordinary CUDA driver API program, which knows nothing of ptxd. It runs a kernel of vectors.ptx
// and checks the result. With the CUDA toolkit's header:
//
//   c++ saxpy.cc -I /usr/local/cuda/include -L TREE/lib/shim -lcuda -o saxpy
//   LD_LIBRARY_PATH=TREE/lib/shim ./saxpy vectors.ptx
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) Check(call, #call)

static void Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  std::fprintf(stderr, "%s gave %s\n", call, name);
  std::exit(result == CUDA_ERROR_NO_DEVICE ? 3 : 1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s vectors.ptx\n", argv[0]);
    return 2;
  }
  CUdevice device;
  CUcontext context;
  char gpu[256];
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDeviceGetName(gpu, sizeof gpu, device));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));

  CUmodule module;
  CUfunction saxpy;
  CHECK(cuModuleLoad(&module, argv[1]));
  CHECK(cuModuleGetFunction(&saxpy, module, "saxpy"));

  unsigned n = 10000;
  float a = 2.5f;
  std::vector<float> x(n), y(n), result(n);
  for (unsigned i = 0; i < n; ++i) {
    x[i] = i;
    y[i] = n - i;
  }
  const size_t bytes = n * sizeof(float);
  CUdeviceptr device_x, device_y;
  CHECK(cuMemAlloc(&device_x, bytes));
  CHECK(cuMemAlloc(&device_y, bytes));
  CHECK(cuMemcpyHtoD(device_x, x.data(), bytes));
  CHECK(cuMemcpyHtoD(device_y, y.data(), bytes));

  const unsigned threads = 256, blocks = (n + threads - 1) / threads;
  void* parameters[] = {&n, &a, &device_x, &device_y};
  CHECK(cuLaunchKernel(saxpy, blocks, 1, 1, threads, 1, 1, 0, nullptr, parameters, nullptr));
  CHECK(cuMemcpyDtoH(result.data(), device_y, bytes));
  CHECK(cuDevicePrimaryCtxRelease(device));

  unsigned right = 0;
  for (unsigned i = 0; i < n; ++i) right += result[i] == a * x[i] + y[i];
  std::printf("saxpy on %s: %u of %u results are right\n", gpu, right, n);
  return right == n ? 0 : 1;
}
