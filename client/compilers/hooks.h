// What the loader module and ptxctl know of the wrappers around NVIDIA's compilers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ptxd::compilers {

// Takes the place of nvcc, ptxas and nvlink: `ptxd-compiler REAL_PROGRAM ARGV0 ARGS...`.
inline constexpr std::string_view kWrapperProgram = "/libexec/ptxd/ptxd-compiler";
// Holds the id of the process in which the wrapper starts the real program.
inline constexpr std::string_view kRealVariable = "PTXD_REAL_COMPILER";

// Exports "Ptxd_NAME" for each of the functions below that it takes the place of.
inline constexpr std::string_view kWrapperLibrary = "/libexec/ptxd/libptxd-compilers.so";

enum class Call : uint8_t {
  kGetCubinSize,
  kGetCubin,
  kGetPtxSize,
  kGetPtx,
  kCreate,
  kAddData,
  kAddFile,
  kComplete,
  kDestroy,
  kCount,
};

struct Function {
  std::string_view name;
  Call call;
};

inline constexpr Function kFunctions[] = {
    {"nvrtcGetCUBINSize", Call::kGetCubinSize},
    {"nvrtcGetCUBIN", Call::kGetCubin},
    {"nvrtcGetPTXSize", Call::kGetPtxSize},
    {"nvrtcGetPTX", Call::kGetPtx},
    {"nvJitLinkGetLinkedCubinSize", Call::kGetCubinSize},
    {"nvJitLinkGetLinkedCubin", Call::kGetCubin},
    {"nvJitLinkGetLinkedPtxSize", Call::kGetPtxSize},
    {"nvJitLinkGetLinkedPtx", Call::kGetPtx},
    {"nvJitLinkCreate", Call::kCreate},
    {"nvJitLinkAddData", Call::kAddData},
    {"nvJitLinkAddFile", Call::kAddFile},
    {"nvJitLinkComplete", Call::kComplete},
    {"nvJitLinkDestroy", Call::kDestroy},
};

// The functions of the library that the program called. A wrapper gets these as its sixth argument.
struct Originals {
  // Each returns zero for success.
  template <typename... Arguments>
  int operator()(Call call, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(at[static_cast<size_t>(call)])(arguments...);
  }

  std::array<uintptr_t, static_cast<size_t>(Call::kCount)> at;
};

// What programs compile under `run` is kept apart from what they compile for NVIDIA's driver, in
// folders that have this in their path.
inline constexpr std::string_view kCacheMark = "/ptxd-jit";

struct Cache {
  std::string_view variable;
  // Its name among our default folders. Empty if the cache is off unless the variable is set.
  std::string_view name;
  // Whether the program counts on the folder's being there.
  bool must_exist = false;
};

inline constexpr Cache kCaches[] = {
    {"CCACHE_NAMESPACE", "ccache"},          {"CUPY_CACHE_DIR", "cupy"},
    {"JAX_COMPILATION_CACHE_DIR", ""},       {"NUMBA_CACHE_DIR", "numba"},
    {"PYCUDA_CACHE_DIR", "pycuda", true},    {"PYTORCH_KERNEL_CACHE_PATH", "jiterator", true},
    {"TORCHINDUCTOR_CACHE_DIR", "inductor"}, {"TORCH_EXTENSIONS_DIR", "torch-extensions"},
    {"TRITON_CACHE_DIR", "triton"},          {"WARP_CACHE_PATH", "warp"},
};

}  // namespace ptxd::compilers
