// What libcublas and libcublasLt share in reaching the driver and ROCm's own libraries.
#pragma once

#include <filesystem>
#include <string>

#include "client/blas/types.h"

namespace ptxd::blas {

// Gives the thread the first device's primary context if it has none, as the runtime would.
cublasStatus_t EnterContext();

struct RocmLibrary {
  // Null if our own kernels are to do the work, or if there is a problem.
  void* handle = nullptr;
  // Why the library that the user named cannot be used.
  std::string problem;
};

// Opens the library that the variable `setting` names or, if that is unset, the one of the ROCm in
// use: any other would bring its own HIP. The driver must have started.
RocmLibrary OpenRocmLibrary(const char* setting, const char* rocm6_name, const char* rocm7_name);

// Says the problem, and what to do.
cublasStatus_t ReportUnusable(const char* setting, const std::string& problem);

// Of the library that defines the symbol.
std::filesystem::path FolderOf(const void* symbol);

// Such as "gfx942", for one of HIP's devices. Empty if HIP fails.
std::string ProcessorOf(int hip_device);

}  // namespace ptxd::blas
