// A launch of a kernel or a graph through the shim, beside the HIP call under it. That call does
// nothing here, so the difference is all the shim's own.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "client/shim/api/cuda.h"
#include "tests/bench/timing.h"
#include "tests/shim/idle_hip.h"
#include "tests/support/daemon.h"

namespace {

using ptxd::test::Check;
using ptxd::test::Nanoseconds;

constexpr char kPtx[] = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry eight(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d,
                      .param .u32 e, .param .u32 f, .param .u32 g, .param .u32 h) { ret; })";

}  // namespace

int main() {
  static const ptxd::test::Daemon daemon;
  for (const auto& [name, value] : daemon.client_environment())
    setenv(name.c_str(), value.c_str(), 1);
  setenv("PTXD_HIP_LIBRARY", kIdleHipLibrary, 1);
  setenv("PTXD_TEST_GPU", "gfx942", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");

  CUcontext context;
  CUstream stream;
  CUlibrary library;
  CUkernel kernel;
  CUfunction function;
  Check(cuInit(0));
  Check(cuCtxCreate_v2(&context, 0, 0));
  Check(cuStreamCreate(&stream, 0));
  Check(cuLibraryLoadData(&library, kPtx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  Check(cuLibraryGetKernel(&kernel, library, "eight"));
  Check(cuKernelGetFunction(&function, kernel));

  char packed[48] = {};
  size_t size = sizeof packed;
  void* parameters[] = {packed,      packed + 8,  packed + 16, packed + 24,
                        packed + 32, packed + 36, packed + 40, packed + 44};
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  CUlaunchAttribute priority{CU_LAUNCH_ATTRIBUTE_PRIORITY};
  const CUlaunchConfig config{64, 1, 1, 256, 1, 1, 1024, stream, &priority, 1};

  // HIP's function has the same shape as CUDA's.
  const auto hip_launch = reinterpret_cast<decltype(&cuLaunchKernel)>(
      dlsym(dlopen(kIdleHipLibrary, RTLD_NOW), "hipModuleLaunchKernel"));
  const auto time = [&](auto launch, void** with_parameters, void** with_extra) {
    return Nanoseconds([&] {
      return launch(function, 64, 1, 1, 256, 1, 1, 1024, stream, with_parameters, with_extra);
    });
  };
  double baseline = time(hip_launch, nullptr, extra);
  std::printf("A launch with 8 parameters. The shim may add 1000 ns.\n");
  std::printf("%-36s %6.1f ns\n", "hipModuleLaunchKernel, doing nothing", baseline);
  const auto report = [&](const char* name, double nanoseconds) {
    std::printf("%-36s %6.1f ns  %5.1fx  adds %.1f ns\n", name, nanoseconds, nanoseconds / baseline,
                nanoseconds - baseline);
  };
  report("cuLaunchKernel, kernelParams", time(cuLaunchKernel, parameters, nullptr));
  report("cuLaunchKernel, extra", time(cuLaunchKernel, nullptr, extra));
  report("cuLaunchKernelEx, a library's kernel", Nanoseconds([&] {
           return cuLaunchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), parameters,
                                   nullptr);
         }));

  // What nvcc generates for <<< >>>.
  struct Dim3 {
    unsigned x, y = 1, z = 1;
  };
  void* runtime = dlopen("libcudart.so.13", RTLD_NOW);
#define RUNTIME(name, ...) \
  const auto name = reinterpret_cast<__VA_ARGS__>(dlsym(runtime, "__cuda" #name))
  RUNTIME(RegisterFatBinary, void* (*)(const void*));
  RUNTIME(RegisterFunction, void (*)(void*, void*, const char*, const char*));
  RUNTIME(PushCallConfiguration, int (*)(Dim3, Dim3, size_t, CUstream));
  RUNTIME(PopCallConfiguration, int (*)(Dim3*, Dim3*, size_t*, CUstream*));
  RUNTIME(LaunchKernel, int (*)(void*, Dim3, Dim3, void**, size_t, CUstream));
  // Any address will do for the host function.
  RegisterFunction(RegisterFatBinary(kPtx), &size, "eight", "eight");
  report("<<< >>>, through the runtime", Nanoseconds([&] {
           Dim3 grid, block;
           size_t shared;
           PushCallConfiguration({64}, {256}, 1024, stream);
           PopCallConfiguration(&grid, &block, &shared, &stream);
           return LaunchKernel(&size, grid, block, parameters, shared, stream);
         }));

  constexpr int kKernels = 1000;
  CUgraph graph;
  CUgraphExec exec;
  Check(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < kKernels; ++i)
    Check(cuLaunchKernelEx(&config, function, parameters, nullptr));
  Check(cuStreamEndCapture(stream, &graph));
  Check(cuGraphInstantiateWithFlags(&exec, graph, 0));
  const auto time_graph = [&](void* from, const char* name) {
    const auto launch = reinterpret_cast<decltype(&cuGraphLaunch)>(dlsym(from, name));
    return Nanoseconds([&] { return launch(exec, stream); });
  };
  baseline = time_graph(dlopen(kIdleHipLibrary, RTLD_NOW), "hipGraphLaunch");
  std::printf("\nA launch of a graph of %d kernels. The shim may add 1000 ns.\n", kKernels);
  std::printf("%-36s %6.1f ns\n", "hipGraphLaunch, doing nothing", baseline);
  report("cuGraphLaunch", time_graph(RTLD_DEFAULT, "cuGraphLaunch"));
  report("cudaGraphLaunch", time_graph(runtime, "cudaGraphLaunch"));
}
