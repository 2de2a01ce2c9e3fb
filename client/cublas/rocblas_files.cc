#include "client/cublas/rocblas_files.h"

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <system_error>

namespace ptxd::cublas {
namespace {

namespace fs = std::filesystem;

bool IsReadable(const fs::path& path) { return access(path.c_str(), R_OK) == 0; }

// The order is that of rocBLAS's tensile_host.cpp.
fs::path KernelFolder(const fs::path& library_folder) {
  if (const char* named = std::getenv("ROCBLAS_TENSILE_LIBPATH")) return named;
  for (const char* place : {"../../Tensile/library", "library", "../rocblas/library"}) {
    if (IsReadable(library_folder / place)) return library_folder / place;
  }
  return library_folder / "rocblas/library";
}

bool HasIndex(const fs::path& folder, const std::string& suffix) {
  const std::string stem = folder / ("TensileLibrary" + suffix);
  return IsReadable(stem + ".dat") || IsReadable(stem + ".yaml");
}

bool HasCodeObject(const fs::path& folder, const std::string& processor) {
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    const std::string name = file->path().filename();
    if (!name.ends_with("co")) continue;
    for (const char after : {'.', '-', '_'}) {
      if (name.find(processor + after) != std::string::npos) return true;
    }
  }
  return false;
}

}  // namespace

bool RocblasKnows(const fs::path& library_folder, const std::string& processor) {
  if (processor.empty()) return false;
  fs::path folder = KernelFolder(library_folder);
  if (IsReadable(folder / processor)) folder /= processor;
  if (HasIndex(folder, "_lazy_" + processor) || HasIndex(folder, "_" + processor)) return true;
  // One index for all the GPUs of a build.
  return HasIndex(folder, "") && HasCodeObject(folder, processor);
}

}  // namespace ptxd::cublas
