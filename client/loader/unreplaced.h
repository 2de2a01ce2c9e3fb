// NVIDIA's libraries that work only on NVIDIA's driver, and that ptxd has no stand-in for. Its
// compilers, such as NVRTC, need no driver and are not here.
#pragma once

#include <string_view>

#include "client/loader/library_name.h"

namespace ptxd::loader {

struct Unreplaced {
  // How the names of its files start.
  std::string_view prefix;
  std::string_view title;
  // For someone who did not build the program.
  std::string_view way_round;
};

inline constexpr std::string_view kUseOurs =
    "ptxd has its own for CUDA 12 and 13: use a build for one of those, and start it with ptxctl "
    "run";
inline constexpr std::string_view kUseCpu = "Have the program do that step on the CPU";
inline constexpr std::string_view kDecodeOnCpu = "Have the program decode and encode on the CPU";

// The first that fits counts. The first two are for versions other than those in lib/shim.
inline constexpr Unreplaced kUnreplaced[] = {
    {"libcudart", "NVIDIA's CUDA runtime", kUseOurs},
    {"libcublas", "NVIDIA's cuBLAS", kUseOurs},
    {"libcudnn", "cuDNN",
     "Turn cuDNN off in the program: in PyTorch, set torch.backends.cudnn.enabled = False"},
    {"libcudss", "cuDSS", kUseCpu},
    {"libcufft", "cuFFT",
     "Do Fourier transforms on the CPU: in PyTorch, on x.cpu(), and in CuPy, with numpy.fft"},
    {"libcufile", "cuFile", "Turn GPUDirect Storage off in the program"},
    {"libcupti", "CUPTI", "Turn the program's GPU profiling off"},
    {"libcurand", "cuRAND",
     "Make random numbers on the CPU, or in kernels: in CuPy, with cupy.random.default_rng()"},
    {"libcusolver", "cuSOLVER",
     "Do factorisations on the CPU: in PyTorch, on x.cpu(), and in CuPy, with numpy.linalg"},
    {"libcusparse", "cuSPARSE", "Use dense matrices, or keep sparse ones on the CPU"},
    {"libcutensor", "cuTENSOR",
     "Turn cuTENSOR off in the program: in CuPy, leave it out of CUPY_ACCELERATORS"},
    {"libnccl", "NCCL", "Use one GPU, or another back end: in PyTorch, gloo"},
    {"libnpp", "NPP", kUseCpu},
    {"libnvblas", "NVBLAS", "Use a BLAS for the CPU"},
    {"libnvcuvid", "NVDEC", kDecodeOnCpu},
    {"libnvidia-encode", "NVENC", kDecodeOnCpu},
    {"libnvinfer", "TensorRT", "Choose another of the program's back ends"},
    {"libnvjpeg", "nvJPEG", kDecodeOnCpu},
    {"libnvoptix", "OptiX", "Choose another of the program's back ends"},
    {"libnvshmem", "NVSHMEM", "Use one GPU"},
};

// Null for any other file.
constexpr const Unreplaced* FindUnreplaced(std::string_view path) {
  const std::string_view stem = ParseLibraryName(path).stem;
  for (const Unreplaced& library : kUnreplaced) {
    if (stem.starts_with(library.prefix)) return &library;
  }
  return nullptr;
}

}  // namespace ptxd::loader
