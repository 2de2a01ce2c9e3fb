#include "tests/cublas/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "tests/support/process.h"

namespace ptxd::test {

void Choose(Path path) {
  const auto set = [&](const char* variable, const std::string& rocm6, const std::string& rocm7) {
    const std::string file =
        TreePath("lib/test-gpu/blas/" + (path == Path::kRocm6 ? rocm6 : rocm7));
    setenv(variable, path == Path::kOwn ? "none" : file.c_str(), 1);
  };
  set("PTXD_HIPBLAS_LIBRARY", "libhipblas.so.2", "libhipblas.so.3");
  set("PTXD_HIPBLASLT_LIBRARY", "libhipblaslt.so.0", "libhipblaslt.so.1");
}

test_hipblas::Log* StandInLog(const char* variable) {
  const char* file = std::getenv(variable);
  void* stand_in = file != nullptr ? dlopen(file, RTLD_NOW | RTLD_NOLOAD) : nullptr;
  if (stand_in == nullptr) return nullptr;
  return static_cast<test_hipblas::Log*>(dlsym(stand_in, "ptxd_test_hipblas_log"));
}

Library::Library(std::string name) : name_(std::move(name)) {
  const TempDir folder;
  std::filesystem::copy_file(TreePath("lib/shim/" + name_), folder / name_);
  library_ = dlopen((folder / name_).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library_ == nullptr) throw std::runtime_error(dlerror());
}

void* Library::Find(const std::string& name) const {
  void* function = dlvsym(library_, ("cublas" + name).c_str(), name_.c_str());
  if (function == nullptr) throw std::runtime_error(dlerror());
  return function;
}

}  // namespace ptxd::test
