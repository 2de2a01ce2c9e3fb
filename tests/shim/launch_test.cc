#include <array>
#include <cstring>
#include <numeric>
#include <string>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;

Words Count(size_t size, uint32_t first) {
  Words words(size);
  std::iota(words.begin(), words.end(), first);
  return words;
}

Words Reversed(size_t size) {
  const Words words = Count(size, 0);
  return {words.rbegin(), words.rend()};
}

class Launch : public ShimTest {
 protected:
  void SetUp() override {
    ShimTest::SetUp();
    module_ = Load(CommonPtx());
    fill_ = Get(module_, "fill");
    out_ = Upload(Words(1024));
  }

  CUresult Shaped(std::array<unsigned, 3> grid, std::array<unsigned, 3> block) {
    return cuLaunchKernel(fill_, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0,
                          nullptr, parameters_, nullptr);
  }

  CUmodule module_;
  CUfunction fill_;
  CUdeviceptr out_;
  uint8_t a_ = 1;
  uint16_t b_ = 300;
  uint32_t c_ = 70000;
  void* parameters_[4] = {&a_, &out_, &b_, &c_};
};

TEST_F(Launch, TakesPointersToParameters) {
  EXPECT_OK(Shaped({3, 1, 1}, {40, 1, 1}));
  EXPECT_EQ(Download(out_, 120), Count(120, 70301));
  EXPECT_EQ(cuLaunchKernel(fill_, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(LaunchBlock(nullptr, out_, 1), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Launch, TakesAPackedBuffer) {
  struct {
    uint8_t a;
    CUdeviceptr out;
    uint16_t b;
    uint32_t c;
    char spare[64];
  } packed{2, out_, 30, 400, {}};
  size_t size = 24;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, &packed,
                   CU_LAUNCH_PARAM_END};
  const auto launch = [&](void** parameters) {
    return cuLaunchKernel(fill_, 2, 1, 1, 4, 1, 1, 0, nullptr, parameters, extra);
  };
  EXPECT_OK(launch(nullptr));
  EXPECT_EQ(Download(out_, 8), Count(8, 432));
  EXPECT_EQ(launch(parameters_), CUDA_ERROR_INVALID_VALUE);
  size = 20;
  EXPECT_OK(launch(nullptr));
  size = 32;
  EXPECT_OK(launch(nullptr));
  extra[0] = reinterpret_cast<void*>(77);
  EXPECT_EQ(launch(nullptr), CUDA_ERROR_INVALID_VALUE);

  size_t offset = 0;
  EXPECT_OK(cuFuncGetParamInfo(fill_, 3, &offset, &size));
  EXPECT_EQ(offset, 20);
  EXPECT_EQ(size, 4);
  EXPECT_EQ(cuFuncGetParamInfo(fill_, 4, &offset, &size), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Launch, TakesNoParametersOrALargeStruct) {
  CUmodule module = Load(Ptx(R"(
.visible .entry nothing() { ret; }
.visible .entry last(.param .u64 out, .param .align 16 .b8 big[4000]) {
  .reg .b32 %r;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.param.u32 %r, [big+3996];
  st.u32 [%p], %r;
  ret;
})"));
  EXPECT_OK(cuLaunchKernel(Get(module, "nothing"), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  Words big = Count(1000, 0);
  void* parameters[] = {&out_, big.data()};
  EXPECT_OK(cuLaunchKernel(Get(module, "last"), 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, nullptr));
  EXPECT_EQ(Download(out_, 1), Words{999});
  big.back() = 5;
  EXPECT_OK(
      cuLaunchCooperativeKernel(Get(module, "last"), 1, 1, 1, 1, 1, 1, 0, nullptr, parameters));
  EXPECT_EQ(Download(out_, 1), Words{5});
}

TEST_F(Launch, RefusesShapesByName) {
  const std::array<unsigned, 3> one = {1, 1, 1};
  using Shape = std::array<unsigned, 3>;
  for (const Shape block :
       {Shape{0, 1, 1}, {1025, 1, 1}, {1, 1, 65}, {32, 33, 1}, {65536, 65536, 1}}) {
    EXPECT_SAID(StderrOf([&] { EXPECT_EQ(Shaped(one, block), CUDA_ERROR_INVALID_VALUE); }),
                HasSubstr("kernel 'fill' cannot have a block"));
  }
  for (const Shape grid : {Shape{0, 1, 1}, {1u << 31, 1, 1}, {1, 65536, 1}, {1, 1, 65536}}) {
    EXPECT_SAID(StderrOf([&] { EXPECT_EQ(Shaped(grid, one), CUDA_ERROR_INVALID_VALUE); }),
                HasSubstr("kernel 'fill' cannot have a grid"));
  }
  EXPECT_OK(Shaped(one, {1024, 1, 1}));
  EXPECT_EQ(Download(out_, 1024), Count(1024, 70301));
  if (OnNvidia()) return;
  EXPECT_SAID(
      StderrOf([&] { EXPECT_EQ(Shaped({1 << 22, 1, 1}, {1024, 1, 1}), CUDA_ERROR_INVALID_VALUE); }),
      HasSubstr("allows 4294967295 threads"));
}

TEST_F(Launch, KeepsToLaunchBounds) {
  CUmodule module = Load(Ptx(R"(
.visible .entry most(.param .u64 out) .maxntid 96, 1, 1 { ret; }
.visible .entry exact(.param .u64 out) .reqntid 64, 1, 1 { ret; })"));
  CUfunction most = Get(module, "most"), exact = Get(module, "exact");
  EXPECT_EQ(Attribute(most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 96);
  EXPECT_EQ(Attribute(exact, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 64);
  EXPECT_OK(LaunchBlock(most, out_, 96));
  EXPECT_OK(LaunchBlock(exact, out_, 64));
  EXPECT_SAID(StderrOf([&] { EXPECT_EQ(LaunchBlock(most, out_, 97), CUDA_ERROR_INVALID_VALUE); }),
              HasSubstr("'most'"), HasSubstr(".maxntid"));
  EXPECT_SAID(StderrOf([&] { EXPECT_EQ(LaunchBlock(exact, out_, 32), CUDA_ERROR_INVALID_VALUE); }),
              HasSubstr("'exact'"), HasSubstr(".reqntid"));
}

TEST_F(Launch, NeedsLeaveForMuchSharedMemory) {
  constexpr auto kMaxDynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUfunction reverse = Get(module_, "reverse");
  EXPECT_EQ(Attribute(reverse, kMaxDynamic), 49152);
  EXPECT_OK(LaunchBlock(reverse, out_, 70, 49152));
  EXPECT_EQ(Download(out_, 70), Reversed(70));
  EXPECT_SAID(
      StderrOf([&] { EXPECT_EQ(LaunchBlock(reverse, out_, 70, 49153), CUDA_ERROR_INVALID_VALUE); }),
      HasSubstr("CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"));
  EXPECT_OK(cuFuncSetAttribute(reverse, kMaxDynamic, 65536));
  EXPECT_EQ(Attribute(reverse, kMaxDynamic), 65536);
  EXPECT_OK(LaunchBlock(reverse, out_, 70, 65536));
  EXPECT_OK(cuFuncSetAttribute(reverse, kMaxDynamic, 99 << 10));
  EXPECT_OK(LaunchBlock(reverse, out_, 60, 99 << 10));
  EXPECT_EQ(Download(out_, 60), Reversed(60));
  EXPECT_OK(cuFuncSetAttribute(reverse, kMaxDynamic, 1024));
  EXPECT_EQ(LaunchBlock(reverse, out_, 70, 1025), CUDA_ERROR_INVALID_VALUE);
  EXPECT_SAID(StderrOf([&] {
                EXPECT_EQ(cuFuncSetAttribute(reverse, kMaxDynamic, 1 << 20),
                          CUDA_ERROR_INVALID_VALUE);
              }),
              HasSubstr("'reverse'"), HasSubstr("101376"));
}

TEST(SharedMemory, FollowsTheComputeCapability) {
  SHIM_ONLY();
  InNewProcess({{"PTXD_COMPUTE_CAPABILITY", "9.0"}}, [] {
    constexpr auto kMaxDynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    NewContext();
    CUfunction last = Get(Load(Ptx(R"(
.extern .shared .align 4 .b8 pool[];
.visible .entry last(.param .u64 out) {
  .reg .b32 %r;
  .reg .b64 %p;
  st.volatile.shared.u32 [pool+232444], 42;
  ld.volatile.shared.u32 %r, [pool+232444];
  ld.param.u64 %p, [out];
  st.u32 [%p], %r;
  ret;
})")),
                          "last");
    const CUdeviceptr out = Upload({0});
    EXPECT_EQ(cuFuncSetAttribute(last, kMaxDynamic, (227 << 10) + 1), CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuFuncSetAttribute(last, kMaxDynamic, 227 << 10));
    EXPECT_OK(LaunchBlock(last, out, 1, 227 << 10));
    EXPECT_EQ(Download(out, 1), Words{42});
  });
}

TEST_F(Launch, MessagesAndAttributesAreTheProgramsOwn) {
  CUfunction kernel = Get(Load(Ptx(R"(
.const .align 4 .b8 table[400];
.visible .entry _Z4scanILi3EEvPf(.param .u64 out) .maxntid 96 {
  .reg .b32 %r;
  .reg .b64 %p;
  ld.const.u32 %r, [table+396];
  bar.red.popc.u32 %r, 0, 1;
  ld.param.u64 %p, [out];
  st.u32 [%p], %r;
  ret;
})")),
                          "_Z4scanILi3EEvPf");
  EXPECT_EQ(Attribute(kernel, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES), 400);
  EXPECT_EQ(Attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), 0);
  EXPECT_SAID(StderrOf([&] { EXPECT_EQ(LaunchBlock(kernel, out_, 97), CUDA_ERROR_INVALID_VALUE); }),
              HasSubstr("'void scan<3>(float*)'"));
}

TEST_F(Launch, FunctionsHaveAttributes) {
  const char* name = nullptr;
  CUmodule module = nullptr;
  EXPECT_OK(cuFuncGetName(&name, fill_));
  EXPECT_STREQ(name, "fill");
  EXPECT_OK(cuFuncGetModule(&module, fill_));
  EXPECT_EQ(module, module_);
  EXPECT_EQ(Attribute(fill_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 1024);
  EXPECT_EQ(Attribute(fill_, CU_FUNC_ATTRIBUTE_PTX_VERSION), 80);
  EXPECT_EQ(Attribute(fill_, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), 0);
  EXPECT_GT(Attribute(fill_, CU_FUNC_ATTRIBUTE_NUM_REGS), 0);
  EXPECT_EQ(Attribute(fill_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT), -1);
  EXPECT_OK(cuFuncSetAttribute(fill_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 50));
  EXPECT_EQ(Attribute(fill_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT), 50);
  EXPECT_EQ(cuFuncSetAttribute(fill_, CU_FUNC_ATTRIBUTE_NUM_REGS, 8), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuFuncSetCacheConfig(fill_, CU_FUNC_CACHE_PREFER_EQUAL));
}

int Occupancy(CUfunction function, int threads, size_t shared = 0) {
  int blocks = -1;
  EXPECT_OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, shared));
  return blocks;
}

TEST_F(Launch, OccupancyAgreesWithItself) {
  CUfunction reverse = Get(module_, "reverse");
  int grid = 0, block = 0, multiprocessors = 0;
  EXPECT_EQ(Occupancy(reverse, 256), 8);
  EXPECT_LT(Occupancy(reverse, 256, 40000), 8);
  EXPECT_EQ(Occupancy(reverse, 2048), 0);
  EXPECT_EQ(Occupancy(reverse, 256, 60000), 0);
  EXPECT_EQ(cuOccupancyMaxActiveBlocksPerMultiprocessor(&grid, reverse, 0, 0),
            CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, reverse, nullptr, 0, 0));
  EXPECT_EQ(block, 1024);
  EXPECT_EQ(grid, 2 * multiprocessors);
  EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, reverse, nullptr, 0, 300));
  EXPECT_EQ(block, 256);
  const CUoccupancyB2DSize hungry = [](int threads) -> size_t {
    return threads > 128 ? 1 << 20 : 0;
  };
  EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, reverse, hungry, 0, 0));
  EXPECT_EQ(block, 128);
  if (OnNvidia()) return;
  size_t shared = 0;
  EXPECT_OK(cuOccupancyAvailableDynamicSMemPerBlock(&shared, reverse, 4, 256));
  EXPECT_EQ(Occupancy(reverse, 256, shared), 4);
  EXPECT_EQ(Occupancy(reverse, 256, shared + 1), 3);
}

TEST_F(Launch, CooperativeGridMustFit) {
  EXPECT_OK(cuLaunchCooperativeKernel(fill_, 2, 1, 1, 32, 1, 1, 0, nullptr, parameters_));
  EXPECT_EQ(Download(out_, 64), Count(64, 70301));
  EXPECT_EQ(cuLaunchCooperativeKernel(fill_, 100000, 1, 1, 1024, 1, 1, 0, nullptr, parameters_),
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

TEST_F(Launch, TakesAttributes) {
  CUevent event;
  ASSERT_OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  CUlaunchAttribute attributes[] = {{CU_LAUNCH_ATTRIBUTE_PRIORITY},
                                    {CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT}};
  attributes[1].value.launchCompletionEvent = {event, 0};
  CUlaunchConfig config{2, 1, 1, 8, 1, 1, 0, nullptr, attributes, 2};
  EXPECT_OK(cuLaunchKernelEx(&config, fill_, parameters_, nullptr));
  EXPECT_OK(cuEventSynchronize(event));
  EXPECT_EQ(Download(out_, 16), Count(16, 70301));

  attributes[1] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1}};
  config.gridDimX = 1000000;
  EXPECT_EQ(cuLaunchKernelEx(&config, fill_, parameters_, nullptr),
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  config.gridDimX = 2;
  attributes[1] = {CUlaunchAttributeID{999}};
  EXPECT_EQ(cuLaunchKernelEx(&config, fill_, parameters_, nullptr), CUDA_ERROR_INVALID_VALUE);
  if (OnNvidia()) return;
  attributes[1] = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {.clusterDim = {2, 1, 1}}};
  EXPECT_SAID(StderrOf([&] {
                EXPECT_EQ(cuLaunchKernelEx(&config, fill_, parameters_, nullptr),
                          CUDA_ERROR_NOT_SUPPORTED);
              }),
              HasSubstr("cluster"));
}

TEST_F(Launch, RefusesAFunctionOfAnotherContext) {
  CUcontext other = NewContext();
  EXPECT_EQ(Shaped({1, 1, 1}, {1, 1, 1}), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuCtxDestroy(other));
}

TEST(WaveMode, SparseHalvesTheBlockAndSaysSo) {
  SHIM_ONLY();
  EXPECT_SAID(
      InNewProcess(
          {{"PTXD_WAVE_MODE", "sparse"}},
          [] {
            NewContext(1);
            CUfunction reverse = Get(Load(CommonPtx()), "reverse");
            CUdeviceptr out = Upload(Words(513));
            int grid = 0, block = 0;
            EXPECT_EQ(Attribute(reverse, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 512);
            EXPECT_EQ(Occupancy(reverse, 256), 4);
            EXPECT_EQ(Occupancy(reverse, 513), 0);
            EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, reverse, nullptr, 0, 0));
            EXPECT_EQ(block, 512);
            EXPECT_OK(LaunchBlock(reverse, out, 512, 2048));
            EXPECT_EQ(Download(out, 512), Reversed(512));
            void* parameters[] = {&out};
            EXPECT_OK(
                cuLaunchCooperativeKernel(reverse, 1, 1, 1, 50, 1, 1, 200, nullptr, parameters));
            EXPECT_EQ(Download(out, 50), Reversed(50));
            EXPECT_EQ(LaunchBlock(reverse, out, 513, 2052), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
            // The mode means nothing to a GPU that has waves of 32.
            NewContext(0);
            EXPECT_EQ(Attribute(Get(Load(CommonPtx()), "reverse"),
                                CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                      1024);
          }),
      HasSubstr("kernel 'reverse'"), HasSubstr("wave mode 'sparse' allows 512"),
      HasSubstr("PTXD_WAVE_MODE=auto"));
}

}  // namespace
}  // namespace ptxd::test
