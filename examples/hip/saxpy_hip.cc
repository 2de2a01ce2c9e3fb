// Translates vectors.ptx with the SDK, and runs a kernel of it with HIP alone: no CUDA shim.
//
//   ./saxpy_hip vectors.ptx gfx90a
#include <cstdio>
#include <fstream>
#include <ptxd.hpp>
#include <sstream>
#include <stdexcept>
#include <string>

// As in <hip/hip_runtime_api.h>, so that this builds where only HIP's library is installed.
extern "C" {
int hipMallocManaged(void** pointer, size_t size, unsigned flags);
int hipModuleLoadData(void** module, const void* image);
int hipModuleGetFunction(void** function, void* module, const char* name);
int hipModuleLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                          void* stream, void** parameters, void** extra);
int hipDeviceSynchronize();
}

#define HIP(call) \
  if (const int error = (call)) throw std::runtime_error(#call " gave " + std::to_string(error))

static float* Allocate(size_t count) {
  constexpr unsigned kAttachGlobal = 1;
  void* memory = nullptr;
  HIP(hipMallocManaged(&memory, count * sizeof(float), kAttachGlobal));
  return static_cast<float*>(memory);
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: saxpy_hip vectors.ptx TARGET");
  std::ostringstream ptx;
  if (!(ptx << std::ifstream(argv[1]).rdbuf())) throw std::runtime_error("cannot read the PTX");
  const ptxd::Object object = ptxd::Client().Load(ptx.str(), argv[1]).Translate(argv[2]);

  void* module = nullptr;
  void* saxpy = nullptr;
  HIP(hipModuleLoadData(&module, object->data));
  HIP(hipModuleGetFunction(&saxpy, module, "saxpy"));

  unsigned n = 1000;
  float a = 2.5f;
  float* x = Allocate(n);
  float* y = Allocate(n);
  for (unsigned i = 0; i < n; ++i) x[i] = y[i] = i;

  const unsigned threads = 256, blocks = (n + threads - 1) / threads;
  const unsigned lanes =
      object.Kernel("saxpy").layout == PTXD_LAYOUT_SPARSE ? 2 * threads : threads;
  void* parameters[] = {&n, &a, static_cast<void*>(&x), static_cast<void*>(&y)};
  HIP(hipModuleLaunchKernel(saxpy, blocks, 1, 1, lanes, 1, 1, 0, nullptr, parameters, nullptr));
  HIP(hipDeviceSynchronize());

  unsigned right = 0;
  for (unsigned i = 0; i < n; ++i) right += y[i] == 3.5f * i;
  std::printf("%u of %u results are right\n", right, n);
  return right == n ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
