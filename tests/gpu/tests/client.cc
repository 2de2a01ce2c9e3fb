#include "tests/gpu/tests/client.h"

#include <algorithm>
#include <cstdlib>

#include "tests/support/process.h"

namespace ptxd::test_gpu {

void PrintTo(Error error, std::ostream* out) { *out << "error " << static_cast<int>(error); }

GpuTest::GpuTest(const std::string& source)
    : ordinal_(std::ranges::find(kTargetNames, GetParam()) - kTargetNames.begin()) {
  std::string list;
  for (const std::string& name : kTargetNames) list += (list.empty() ? "" : ",") + name;
  setenv("PTXD_TEST_GPU", list.c_str(), 1);
  unsetenv("HIP_VISIBLE_DEVICES");
  unsetenv("CUDA_VISIBLE_DEVICES");
  EXPECT_OK(hipSetDevice(ordinal_));
  EXPECT_OK(hipModuleLoadData(&module_, ReadCodeObject(source, GetParam()).data()));
}

GpuTest::~GpuTest() { EXPECT_OK(hipModuleUnload(module_)); }

std::string GpuTest::ReadCodeObject(const std::string& source, const std::string& target) {
  return test::ReadFile("tests/gpu/tests/" + source + "." + target);
}

Error GpuTest::StartWith(const std::string& kernel, const Config& config, void** parameters) {
  Function* function = nullptr;
  EXPECT_OK(hipModuleGetFunction(&function, module_, kernel.c_str())) << kernel;
  const auto& [grid, block, lds_size, cooperative, stream] = config;
  return cooperative
             ? hipModuleLaunchCooperativeKernel(function, grid[0], grid[1], grid[2], block[0],
                                                block[1], block[2], lds_size, stream, parameters)
             : hipModuleLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1],
                                     block[2], lds_size, stream, parameters, nullptr);
}

}  // namespace ptxd::test_gpu
