// cuInit, devices, and the settings that shape them.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "client/shim/visible_devices.h"
#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;

MATCHER(IsOneLine, "") { return std::ranges::count(arg, '\n') == 1 && arg.ends_with('\n'); }

int DeviceAttribute(CUdevice_attribute attribute, CUdevice device = 0) {
  int value = -1;
  EXPECT_OK(cuDeviceGetAttribute(&value, attribute, device));
  return value;
}

std::string Uuid(CUdevice device) {
  CUuuid uuid{};
  EXPECT_OK(cuDeviceGetUuid(&uuid, device));
  return shim::FormatUuid({uuid.bytes, sizeof uuid.bytes});
}

// The test GPU's names end in their targets.
void ExpectTargets(const std::vector<std::string>& targets) {
  ASSERT_OK(cuInit(0));
  int count = 0;
  ASSERT_OK(cuDeviceGetCount(&count));
  ASSERT_EQ(count, static_cast<int>(targets.size()));
  for (int i = 0; i < count; ++i) {
    char name[256];
    ASSERT_OK(cuDeviceGetName(name, sizeof name, i));
    EXPECT_THAT(name, HasSubstr(targets[i]));
    NewContext(i);
    EXPECT_EQ(Ask(Get(Load(CommonPtx()), "bump")), 8);
  }
}

TEST(Start, CallsFailBeforeInit) {
  InNewProcess({}, [] {
    int number = 0;
    CUdeviceptr address = 0;
    CUcontext context = nullptr;
    EXPECT_EQ(cuDeviceGetCount(&number), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_EQ(cuCtxGetCurrent(&context), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_OK(cuDriverGetVersion(&number));
    EXPECT_GE(number, 12000);
    EXPECT_EQ(cuInit(1), CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuInit(0));
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
  });
}

// Whether calls that start from each kind of handle all give `expected`.
std::function<bool(CUresult)> UseEverything() {
  NewContext();
  CUmodule module = Load(CommonPtx());
  CUfunction bump = Get(module, "bump");
  const CUdeviceptr out = Upload({0});
  CUstream stream = nullptr;
  CUevent event = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, 0));
  EXPECT_OK(cuEventCreate(&event, 0));
  return [=](CUresult expected) {
    const std::vector results = {cuInit(0),
                                 LaunchBlock(bump, out, 1, 0, stream),
                                 cuCtxSynchronize(),
                                 cuEventDestroy(event),
                                 cuStreamDestroy(stream),
                                 cuMemFree(out),
                                 cuModuleUnload(module)};
    EXPECT_THAT(results, testing::Each(expected));
    return results == std::vector(results.size(), expected);
  };
}

TEST(Start, AChildForkedAfterItHasNoGpu) {
  InNewProcess({}, [] {
    const auto all_give = UseEverything();
    const pid_t child = fork();
    if (child == 0) _exit(all_give(CUDA_ERROR_NOT_INITIALIZED) ? 7 : 1);
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 7 << 8);
    EXPECT_TRUE(all_give(CUDA_SUCCESS));
  });
}

TEST(Start, CallsFromAGlobalDestructorDoNotReachHip) {
  SHIM_ONLY();
  InNewProcess({}, [] {
    const pid_t child = fork();
    if (child == 0) {
      static std::function<bool(CUresult)> all_give;
      std::atexit([] { _exit(all_give(CUDA_ERROR_DEINITIALIZED) ? 7 : 1); });
      all_give = UseEverything();
      std::exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 7 << 8);
  });
}

TEST(Start, ErrorsHaveNamesAndDescriptions) {
  const char* text = nullptr;
#define PTXD_CUDA_ERROR(name, value, description)                   \
  if (cuGetErrorName(name, &text) == CUDA_SUCCESS || !OnNvidia()) { \
    EXPECT_STREQ(text, #name);                                      \
  }
#include "client/shim/api/cuda_errors.inc"
#undef PTXD_CUDA_ERROR
  EXPECT_OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
  EXPECT_STREQ(text, "out of memory");
  EXPECT_EQ(cuGetErrorName(CUresult{12345}, &text), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(text, nullptr);
}

void ExpectNoDevice() {
  int count = 0;
  EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
}

TEST(Start, WithoutHipSaysSoInOneLine) {
  SHIM_ONLY();
  EXPECT_SAID(InNewProcess({{"PTXD_HIP_LIBRARY", "/no/such\nhip.so"}}, ExpectNoDevice), IsOneLine(),
              HasSubstr("no HIP runtime"), HasSubstr("/no/such?hip.so"));
  EXPECT_SAID(InNewProcess({{"PTXD_HIP_LIBRARY", "libm.so.6"}}, ExpectNoDevice), IsOneLine(),
              HasSubstr("lacks hipInit"));
}

// The shim looks up every function before it asks for devices, so this also shows that all exist.
TEST(Start, RealHipWithoutAGpuSaysSoInOneLine) {
  SHIM_ONLY();
  const Environment environment = {{"PTXD_HIP_LIBRARY", PTXD_ENV "/lib/libamdhip64.so.6"},
                                   {"HIP_VISIBLE_DEVICES", "-1"}};
  EXPECT_SAID(InNewProcess(environment, ExpectNoDevice), IsOneLine(),
              HasSubstr("finds no AMD GPU"));
}

TEST(Start, WrongSettingsAreNamed) {
  SHIM_ONLY();
  const Environment wrong = {
      {"PTXD_WAVE_MODE", "wide"}, {"PTXD_COMPUTE_CAPABILITY", "86"}, {"PTXD_COMPILE_AHEAD", "no"}};
  for (const auto& setting : wrong) {
    EXPECT_SAID(InNewProcess({setting}, [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_INVALID_VALUE); }),
                IsOneLine(), HasSubstr(setting.first + " is '" + setting.second));
  }
}

TEST(Device, IsDescribedAsCudaDescribesOne) {
  ASSERT_OK(cuInit(0));
  int count = 0, value = 0;
  ASSERT_OK(cuDeviceGetCount(&count));
  for (CUdevice device = 0; device < count; ++device) {
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE, device), 32);
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device), 1024);
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, device), 64);
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, device), 65535);
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, device), 49152);
    EXPECT_GE(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device),
              65536);
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device), 2048);
    EXPECT_GT(DeviceAttribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device), 0);
    size_t memory = 0;
    EXPECT_OK(cuDeviceTotalMem(&memory, device));
    EXPECT_GT(memory, 1 << 20);

    char bus[16], name[4];
    CUdevice found = -1;
    ASSERT_OK(cuDeviceGetPCIBusId(bus, sizeof bus, device));
    EXPECT_OK(cuDeviceGetByPCIBusId(&found, bus));
    EXPECT_EQ(found, device);
    EXPECT_OK(cuDeviceGetName(name, sizeof name, device));
    EXPECT_EQ(strnlen(name, sizeof name), 3);
  }
  EXPECT_EQ(cuDeviceGet(&value, count), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuDeviceGet(&value, -1), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuDeviceGet(nullptr, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuDeviceGetByPCIBusId(&value, "7777:ee:1f.0"), CUDA_ERROR_INVALID_DEVICE);
  EXPECT_EQ(cuDeviceGetAttribute(&value, CUdevice_attribute{0}, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuDeviceGetAttribute(&value, CUdevice_attribute{9999}, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST(Device, ComputeCapabilityIs86UnlessSet) {
  SHIM_ONLY();
  const auto expect = [](int major, int minor) {
    ASSERT_OK(cuInit(0));
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), major);
    EXPECT_EQ(DeviceAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), minor);
  };
  InNewProcess({{"PTXD_COMPUTE_CAPABILITY", "12.1"}}, [&] { expect(12, 1); });
  expect(8, 6);
}

TEST(VisibleDevices, EndAtTheFirstEntryThatNamesNoGpu) {
  for (const char* list : {"", "-1", "99", "x,0", "GPU-zz", ",0"}) {
    EXPECT_SAID(InNewProcess({{"CUDA_VISIBLE_DEVICES", list}}, ExpectNoDevice), IsOneLine(),
                HasSubstr("CUDA_VISIBLE_DEVICES"));
  }
  for (const char* list : {"0,99,0", "0,", " 0", "0x", "0,-1"}) {
    InNewProcess({{"CUDA_VISIBLE_DEVICES", list}}, [&] {
      int count = 0;
      EXPECT_OK(cuInit(0));
      EXPECT_OK(cuDeviceGetCount(&count));
      EXPECT_EQ(count, 1);
      EXPECT_STREQ(std::getenv("CUDA_VISIBLE_DEVICES"), list);
    });
  }
  InNewProcess({{"CUDA_VISIBLE_DEVICES", "0,0"}},
               [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_INVALID_DEVICE); });
}

TEST(VisibleDevices, SelectAndReorderOnce) {
  SHIM_ONLY();
  InNewProcess({{"CUDA_VISIBLE_DEVICES", "1"}}, [] { ExpectTargets({"gfx942"}); });
  InNewProcess({{"CUDA_VISIBLE_DEVICES", "1,0"}}, [] { ExpectTargets({"gfx942", "gfx1100"}); });
  InNewProcess({{"CUDA_VISIBLE_DEVICES", "1"}, {"HIP_VISIBLE_DEVICES", "1"}},
               [] { ExpectTargets({"gfx942"}); });
  InNewProcess({{"CUDA_VISIBLE_DEVICES", "1"}, {"HIP_VISIBLE_DEVICES", "1,0"}},
               [] { ExpectTargets({"gfx1100"}); });
}

TEST(VisibleDevices, TakeUuids) {
  SHIM_ONLY();
  std::string list;
  if (!IsNewProcess()) {
    ASSERT_OK(cuInit(0));
    list = Uuid(1) + "," + Uuid(0);
  }
  InNewProcess({{"CUDA_VISIBLE_DEVICES", list}}, [] { ExpectTargets({"gfx942", "gfx1100"}); });
}

}  // namespace
}  // namespace ptxd::test
