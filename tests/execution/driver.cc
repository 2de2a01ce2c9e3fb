#include "tests/execution/driver.h"

#include <dlfcn.h>

#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/daemon.h"
#include "tests/support/process.h"

namespace ptxd::execution {
namespace {

[[noreturn]] void Die(const std::string& message) {
  std::cerr << message << '\n';
  std::exit(1);
}

bool OnTestGpu() { return !OnNvidia() && Setting("PTXD_TEST_REAL_GPU") != "1"; }

std::string TestGpuTargets() {
  return Setting("PTXD_TEST_TARGETS", "gfx1100,gfx942,gfx90a,gfx1030,gfx1201,gfx950");
}

Driver Load() {
  if (!OnNvidia()) {
    static const test::Daemon daemon;
    for (const auto& [name, value] : daemon.client_environment())
      setenv(name.c_str(), value.c_str(), 1);
  }
  if (OnTestGpu()) {
    setenv("PTXD_HIP_LIBRARY", test::TreePath("lib/test-gpu/libamdhip64.so.6").c_str(), 1);
    setenv("PTXD_TEST_GPU", TestGpuTargets().c_str(), 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
  }
  const std::string path =
      OnNvidia() ? Setting("PTXD_TEST_LIBCUDA") : test::TreePath("lib/shim/libcuda.so.1");
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) Die(dlerror());
  Driver driver;
#define PTXD_RESOLVE(name, suffix, ...)                                                     \
  driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(library, "cu" #name suffix)); \
  if (driver.name == nullptr) Die(dlerror());
  PTXD_DRIVER_FUNCTIONS(PTXD_RESOLVE)
#undef PTXD_RESOLVE
  if (const int result = driver.Init(0)) Die("cuInit returned " + std::to_string(result));
  return driver;
}

}  // namespace

const Driver& Cuda() {
  static const Driver driver = Load();
  return driver;
}

std::string ErrorName(int result) {
  const char* name = nullptr;
  return Cuda().GetErrorName(result, &name) == 0 ? name : "error " + std::to_string(result);
}

std::vector<std::string> DeviceNames() {
  std::vector<std::string> names;
  if (OnTestGpu()) {
    std::istringstream list(TestGpuTargets());
    for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  } else {
    int count = 0;
    if (Cuda().DeviceGetCount(&count) != 0 || count == 0) Die("there is no GPU");
    names.reserve(count);
    for (int i = 0; i < count; ++i) names.push_back("gpu" + std::to_string(i));
  }
  return names;
}

bool OnNvidia() { return !Setting("PTXD_TEST_LIBCUDA").empty(); }

std::string Setting(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

}  // namespace ptxd::execution
