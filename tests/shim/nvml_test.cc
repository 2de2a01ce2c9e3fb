// libnvidia-ml.so.1, beside what the driver says of the same GPUs.
#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "client/nvml/types.h"
#include "client/shim/visible_devices.h"
#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using namespace nvml;  // NOLINT(google-build-using-namespace)
using testing::HasSubstr;

Status Call(const std::string& name, auto... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* function = dlsym(library, ("nvml" + name).c_str());
  return reinterpret_cast<Status (*)(decltype(arguments)...)>(function)(arguments...);
}

class Nvml : public ShimTest {
 protected:
  void SetUp() override {
    ShimTest::SetUp();
    SHIM_ONLY();
    ASSERT_EQ(Call("Init_v2"), kSuccess);
    ASSERT_EQ(Call("DeviceGetHandleByIndex_v2", 1, &gpu_), kSuccess);
  }
  void TearDown() override {
    Call("Shutdown");
    ShimTest::TearDown();
  }

  void* gpu_ = nullptr;
};

TEST_F(Nvml, NamesAGpuAsTheDriverDoes) {
  char ours[96], drivers[96];
  ASSERT_EQ(Call("DeviceGetName", gpu_, ours, sizeof ours), kSuccess);
  ASSERT_OK(cuDeviceGetName(drivers, sizeof drivers, 1));
  EXPECT_STREQ(ours, drivers);

  CUuuid uuid;
  void* found = nullptr;
  ASSERT_EQ(Call("DeviceGetUUID", gpu_, ours, sizeof ours), kSuccess);
  ASSERT_OK(cuDeviceGetUuid_v2(&uuid, 1));
  EXPECT_EQ(ours, shim::FormatUuid({uuid.bytes, sizeof uuid.bytes}));
  EXPECT_EQ(Call("DeviceGetHandleByUUID", ours, &found), kSuccess);
  EXPECT_EQ(std::exchange(found, nullptr), gpu_);

  PciInfo pci;
  ASSERT_EQ(Call("DeviceGetPciInfo_v3", gpu_, &pci), kSuccess);
  ASSERT_OK(cuDeviceGetPCIBusId(drivers, sizeof drivers, 1));
  EXPECT_STREQ(pci.short_id, drivers);
  EXPECT_EQ(Call("DeviceGetHandleByPciBusId_v2", pci.id, &found), kSuccess);
  EXPECT_EQ(found, gpu_);
}

TEST_F(Nvml, GivesMemoryAndVersions) {
  Memory2 memory{};
  size_t total = 0;
  ASSERT_EQ(Call("DeviceGetMemoryInfo_v2", gpu_, &memory), kSuccess);
  ASSERT_OK(cuDeviceTotalMem(&total, 1));
  EXPECT_EQ(memory.total, total);
  EXPECT_GT(memory.free, 0U);
  EXPECT_EQ(memory.free + memory.used, total);

  int cuda = 0, major = 0, minor = 0, architecture = 0;
  EXPECT_EQ(Call("SystemGetCudaDriverVersion_v2", &cuda), kSuccess);
  EXPECT_EQ(Call("DeviceGetCudaComputeCapability", gpu_, &major, &minor), kSuccess);
  EXPECT_EQ(Call("DeviceGetArchitecture", gpu_, &architecture), kSuccess);
  constexpr int kAmpere = 7;
  EXPECT_EQ(std::tuple(cuda, major, minor, architecture), std::tuple(CUDA_VERSION, 8, 6, kAmpere));
}

TEST_F(Nvml, RefusesWhatIsWrong) {
  char text[4];
  void* found = nullptr;
  Memory2 memory{.version = 1};
  EXPECT_EQ(Call("DeviceGetName", gpu_, text, sizeof text), kInsufficientSize);
  EXPECT_EQ(Call("DeviceGetName", &found, text, sizeof text), kInvalidArgument);
  EXPECT_EQ(Call("DeviceGetHandleByIndex_v2", 2, &found), kInvalidArgument);
  EXPECT_EQ(Call("DeviceGetHandleByUUID", "GPU-0", &found), kNotFound);
  EXPECT_EQ(Call("DeviceGetMemoryInfo_v2", gpu_, &memory), kVersionMismatch);
  EXPECT_THAT(StderrOf([&] { EXPECT_EQ(Call("DeviceGetFanSpeed", gpu_, text), kNotSupported); }),
              HasSubstr("nvmlDeviceGetFanSpeed is not supported"));
  EXPECT_EQ(Call("Shutdown"), kSuccess);
  EXPECT_EQ(Call("DeviceGetName", gpu_, text, sizeof text), kUninitialized);
}

TEST(NvmlStart, ListsEveryGpuAndLeavesCudaUnstarted) {
  SHIM_ONLY();
  InNewProcess({{"CUDA_VISIBLE_DEVICES", "1"}, {"HIP_VISIBLE_DEVICES", "1"}}, [] {
    unsigned count = 0;
    ASSERT_EQ(Call("Init_v2"), kSuccess);
    EXPECT_EQ(Call("DeviceGetCount_v2", &count), kSuccess);
    EXPECT_EQ(count, 2U);
    EXPECT_EQ(dlopen(std::getenv("PTXD_HIP_LIBRARY"), RTLD_LAZY | RTLD_NOLOAD), nullptr);
  });
}

TEST(NvmlStart, SaysWhenThereIsNoHip) {
  SHIM_ONLY();
  EXPECT_SAID(InNewProcess({{"PTXD_HIP_LIBRARY", "/absent.so"}},
                           [] { EXPECT_EQ(Call("Init_v2"), kDriverNotLoaded); }),
              HasSubstr("no HIP runtime"));
}

}  // namespace
}  // namespace ptxd::test
