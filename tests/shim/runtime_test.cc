// libcudart.so.12 and .13, called as the code that a CUDA compiler generates calls them.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <tuple>
#include <type_traits>

#include "client/cudart/types.h"
#include "client/fatbin/samples.h"
#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;

// Stand-ins for a program's host functions and variables. Only their addresses matter.
struct Host {
  char fill[8], bump[8], absent[8], counter[8], table[8];
};

class Runtime : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    library_ = dlopen(name_.c_str(), RTLD_NOW);
    ASSERT_NE(library_, nullptr) << dlerror();
    binary_ = Register(wrapper_);
    AddKernel(binary_, host_.fill, "fill");
    AddKernel(binary_, host_.bump, "bump");
    Call<void>("__cudaRegisterVar", binary_, host_.counter, "counter", "counter", 0, 4, 0, 0);
    Call<void>("__cudaRegisterVar", binary_, host_.table, "table", "table", 0, 8, 1, 0);
    Call<void>("__cudaRegisterFatBinaryEnd", binary_);
  }

  void TearDown() override {
    Call<void>("__cudaUnregisterFatBinary", binary_);
    Call("cudaSetDevice", 0);
    Call("cudaGetLastError");
    cuCtxSetCurrent(nullptr);
  }

  // Integers are widened, which suits a parameter of any size.
  template <typename Return = CUresult, typename... Arguments>
  Return Call(const char* name, Arguments... arguments) const {
    using Function =
        Return (*)(std::conditional_t<std::is_integral_v<Arguments>, int64_t, Arguments>...);
    return reinterpret_cast<Function>(dlvsym(library_, name, name_.c_str()))(arguments...);
  }

  void* Register(const fatbin::SampleWrapper& wrapper) const {
    return Call<void*>("__cudaRegisterFatBinary", &wrapper);
  }

  void AddKernel(void* binary, const void* host, const char* name) const {
    Call<void>("__cudaRegisterFunction", binary, host, name, name, -1, 0, 0, 0, 0, 0);
  }

  template <typename T = uint32_t>
  T* Malloc(size_t count) const {
    T* memory = nullptr;
    EXPECT_OK(Call("cudaMalloc", &memory, count * sizeof(T)));
    return memory;
  }

  Words Read(const void* memory, size_t count) const {
    Words words(count);
    EXPECT_OK(Call("cudaMemcpy", words.data(), memory, count * 4, cudaMemcpyDeviceToHost));
    return words;
  }

  CUresult Launch(const void* kernel, void* out, dim3 grid = {}, dim3 block = {},
                  size_t shared = 0) const {
    void* parameters[] = {static_cast<void*>(&out)};
    return Call("cudaLaunchKernel", kernel, grid, block, parameters, shared, nullptr);
  }

  uint32_t Bump() const {
    uint32_t* out = Malloc(1);
    EXPECT_OK(Launch(host_.bump, out));
    return Read(out, 1)[0];
  }

  const std::string name_ = "libcudart.so." + std::to_string(GetParam());
  const std::string image_ = fatbin::MakeFatbin({{CommonPtx(), 80, fatbin::Compression::kZstd}});
  const fatbin::SampleWrapper wrapper_{.fatbin = image_.data()};
  const Host host_{};
  void* library_ = nullptr;
  void* binary_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Cuda, Runtime, testing::Values(12, 13), testing::PrintToStringParamName());

TEST_P(Runtime, CapturesAndEditsAGraph) {
  CUgraph graph;
  CUgraphExec exec;
  CUgraphNode kernel, copy;
  uint32_t *out = Malloc(2), *second = out + 1, start = 40;
  void* parameters[] = {static_cast<void*>(&out)};
  EXPECT_OK(Call("cudaProfilerStart"));
  ASSERT_OK(Call("cudaStreamBeginCapture_ptsz", nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_OK(Call("cudaLaunchKernel_ptsz", host_.bump, dim3{}, dim3{}, parameters, 0, nullptr));
  ASSERT_OK(Call("cudaStreamEndCapture", CU_STREAM_PER_THREAD, &graph));
  size_t count = 1;
  ASSERT_OK(Call("cudaGraphGetNodes", graph, &kernel, &count));
  ASSERT_OK(Call("cudaGraphAddMemcpyNodeToSymbol", &copy, graph, &kernel, 1, host_.counter, &start,
                 4, 0, cudaMemcpyHostToDevice));
  ASSERT_OK(Call("cudaGraphInstantiate", &exec, graph, 0));
  EXPECT_OK(Call("cudaGraphLaunch", exec, nullptr));

  // As llama.cpp does it.
  cudaKernelNodeParams shown;
  CUgraphExecUpdateResultInfo info;
  ASSERT_OK(Call("cudaGraphKernelNodeGetParams", kernel, &shown));
  EXPECT_EQ(shown.func, host_.bump);
  *static_cast<uint32_t**>(shown.kernelParams[0]) = second;
  EXPECT_OK(Call("cudaGraphKernelNodeSetParams", kernel, &shown));
  EXPECT_OK(Call("cudaGraphExecUpdate", exec, graph, &info));
  EXPECT_OK(Call("cudaGraphLaunch", exec, nullptr));
  EXPECT_EQ(Read(out, 2), (Words{8, 41}));

  cudaMemcpy3DParms box;
  EXPECT_OK(Call("cudaGraphMemcpyNodeGetParams", copy, &box));
  EXPECT_EQ(box.srcPtr.ptr, &start);
  EXPECT_OK(Call("cudaGraphExecDestroy", exec));
  EXPECT_OK(Call("cudaGraphDestroy", graph));
  EXPECT_OK(Call("cudaProfilerStop"));
}

TEST_P(Runtime, LaunchesAsTheChevronsDo) {
  uint32_t* out = Malloc(6);
  dim3 grid, block;
  size_t shared = 1;
  void* stream = &shared;
  EXPECT_OK(Call("__cudaPushCallConfiguration", dim3{2}, dim3{3}, 0, nullptr));
  EXPECT_OK(Call("__cudaPushCallConfiguration", dim3{9}, dim3{9}, 9, nullptr));
  EXPECT_OK(Call("__cudaPopCallConfiguration", &grid, &block, &shared, &stream));
  EXPECT_EQ(shared, 9);
  EXPECT_OK(Call("__cudaPopCallConfiguration", &grid, &block, &shared, &stream));
  uint32_t a = 1, b = 20, c = 300;
  void* parameters[] = {&a, static_cast<void*>(&out), &b, &c};
  void* kernel = nullptr;
  EXPECT_OK(Call("__cudaGetKernel", &kernel, host_.fill));
  EXPECT_OK(Call("__cudaLaunchKernel", kernel, grid, block, parameters, shared, stream));
  EXPECT_EQ(Read(out, 6), (Words{321, 322, 323, 324, 325, 326}));

  const cudaLaunchConfig_t config{};
  EXPECT_OK(Call("cudaLaunchKernelExC", &config, host_.bump, parameters + 1));
  EXPECT_OK(Call("cudaGetKernel", &kernel, host_.bump));
  EXPECT_OK(Launch(kernel, out));
  EXPECT_OK(Call("cudaGetFuncBySymbol", &kernel, host_.bump));
  EXPECT_OK(LaunchBlock(static_cast<CUfunction>(kernel), reinterpret_cast<CUdeviceptr>(out), 1));
  EXPECT_OK(
      Call("cudaLaunchCooperativeKernel", host_.bump, dim3{}, dim3{}, parameters + 1, 0, nullptr));
  EXPECT_EQ(Read(out, 1), Words{11});
}

TEST_P(Runtime, KeepsEachThreadsLastError) {
  uint32_t* out = Malloc(1);
  StderrOf([&] {
    EXPECT_EQ(Launch(host_.bump, out, {0}), cudaErrorInvalidConfiguration);
    EXPECT_EQ(Launch(host_.bump, out, {}, {1025}), cudaErrorInvalidConfiguration);
    EXPECT_EQ(Launch(host_.bump, out, {}, {}, 1 << 20), cudaErrorInvalidValue);
  });
  EXPECT_EQ(Launch(nullptr, out), cudaErrorInvalidDeviceFunction);
  EXPECT_EQ(Launch(host_.absent, out), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(Call("cudaSetDevice", 99), cudaErrorInvalidDevice);
  EXPECT_OK(Call("cudaDeviceSynchronize"));
  std::thread([&] { EXPECT_OK(Call("cudaPeekAtLastError")); }).join();
  EXPECT_EQ(Call("cudaPeekAtLastError"), cudaErrorInvalidDevice);
  EXPECT_EQ(Call("cudaGetLastError"), cudaErrorInvalidDevice);
  EXPECT_OK(Call("cudaGetLastError"));

  EXPECT_STREQ(Call<const char*>("cudaGetErrorName", 2), "cudaErrorMemoryAllocation");
  EXPECT_STREQ(Call<const char*>("cudaGetErrorString", 2), "out of memory");
  EXPECT_STREQ(Call<const char*>("cudaGetErrorName", 12345), "unrecognized error code");
  EXPECT_THAT(Call<const char*>("cudaGetErrorString", 13), HasSubstr("symbol"));
}

TEST_P(Runtime, ReachesVariablesBySymbol) {
  const uint32_t fifty = 50;
  uint32_t word = 0;
  size_t size = 0;
  void* address = nullptr;
  EXPECT_OK(Call("cudaMemcpyToSymbol", host_.counter, &fifty, 4, 0, cudaMemcpyHostToDevice));
  EXPECT_EQ(Bump(), 51);
  EXPECT_OK(Call("cudaGetSymbolAddress", &address, host_.counter));
  EXPECT_EQ(Read(address, 1), Words{51});
  EXPECT_OK(Call("cudaGetSymbolSize", &size, host_.table));
  EXPECT_EQ(size, 8);
  const auto read = [&](const void* symbol, size_t offset, cudaMemcpyKind kind) {
    return Call("cudaMemcpyFromSymbol", &word, symbol, 4, offset, kind);
  };
  EXPECT_OK(read(host_.table, 4, cudaMemcpyDefault));
  EXPECT_EQ(word, 200);
  EXPECT_EQ(read(host_.table, 5, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(read(host_.table, 0, cudaMemcpyHostToDevice), cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(read(host_.absent, 0, cudaMemcpyDeviceToHost), cudaErrorInvalidSymbol);
  EXPECT_EQ(read(host_.bump, 0, cudaMemcpyDeviceToHost), cudaErrorInvalidSymbol);
}

TEST_P(Runtime, PlacesManagedVariablesWhenAsked) {
  const std::string image =
      fatbin::MakeFatbin({{Ptx(".visible .global .attribute(.managed) .align 4 .u32 total = 5;")}});
  const fatbin::SampleWrapper wrapper{.fatbin = image.data()};
  void* binary = Register(wrapper);
  uint32_t* total = nullptr;
  uint32_t copy = 0;
  Call<void>("__cudaRegisterManagedVar", binary, &total, "total", "total", 0, 4, 0, 0);
  Call<void>("__cudaRegisterFatBinaryEnd", binary);
  ASSERT_EQ(Call<char>("__cudaInitModule", binary), 1);
  ++*total;
  EXPECT_OK(Call("cudaMemcpyFromSymbol", &copy, total, 4, 0, cudaMemcpyDeviceToHost));
  EXPECT_EQ(copy, 6);
  Call<void>("__cudaUnregisterFatBinary", binary);
}

TEST_P(Runtime, ReadsAFatbinOnlyWhenItIsUsed) {
  SHIM_ONLY();
  const std::string image = fatbin::MakeFatbin({{.payload = fatbin::MakeCubin(), .cubin = true}});
  const fatbin::SampleWrapper unreadable{.fatbin = reinterpret_cast<const char*>(8)};
  const fatbin::SampleWrapper wrapper{.fatbin = image.data()};
  void* binaries[] = {Register(unreadable), Register(wrapper)};
  AddKernel(binaries[0], &unreadable, "never");
  AddKernel(binaries[1], host_.absent, "machine_code");
  EXPECT_EQ(Bump(), 8);
  EXPECT_THAT(
      StderrOf([&] { EXPECT_EQ(Launch(host_.absent, nullptr), cudaErrorNoKernelImageForDevice); }),
      HasSubstr("Rebuild with PTX"));
  // As when two libraries have instantiated one template, and one of them is closed.
  AddKernel(binaries[1], host_.bump, "bump");
  for (void* binary : binaries) Call<void>("__cudaUnregisterFatBinary", binary);
  EXPECT_EQ(Bump(), 9);
  EXPECT_EQ(Launch(host_.absent, nullptr), cudaErrorInvalidResourceHandle);
}

TEST_P(Runtime, AllocatesCopiesAndFills) {
  void* none = binary_;
  EXPECT_OK(Call("cudaMalloc", &none, 0));
  EXPECT_EQ(none, nullptr);
  EXPECT_OK(Call("cudaMallocManaged", &none, 0, 1));
  EXPECT_OK(Call("cudaFree", nullptr));
  EXPECT_EQ(Call("cudaMalloc", &none, size_t{1} << 60), cudaErrorMemoryAllocation);
  EXPECT_EQ(Call("cudaFree", &none), cudaErrorInvalidValue);

  Words words = {1, 2, 3, 4, 5, 6, 7, 8};
  uint32_t* line = Malloc(8);
  EXPECT_OK(Call("cudaMemcpy", line, words.data(), 32, cudaMemcpyDefault));
  EXPECT_OK(Call("cudaMemset", line + 1, 0x101, 5));
  EXPECT_OK(Call("cudaMemcpyPeer", line + 6, 0, line, 0, 4));
  EXPECT_EQ(Read(line, 8), (Words{1, 0x01010101, 1, 4, 5, 6, 1, 8}));
  EXPECT_EQ(Call("cudaMemcpy", line, words.data(), 4, 7), cudaErrorInvalidMemcpyDirection);
  EXPECT_EQ(Call("cudaMemcpy", words.data(), line, 4, cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
  EXPECT_EQ(Call("cudaMemcpy", words.data(), line, 33, cudaMemcpyDeviceToHost),
            cudaErrorInvalidValue);
  EXPECT_EQ(Call("cudaMemcpy2D", line, 4, words.data(), 8, 8, 2, cudaMemcpyHostToDevice),
            cudaErrorInvalidPitchValue);

  cudaPitchedPtr box{};
  const cudaPitchedPtr packed{words.data(), 8, 8, 2};
  ASSERT_OK(Call("cudaMalloc3D", &box, cudaExtent{8, 2, 2}));
  cudaMemcpy3DParms copy{
      .srcPtr = packed, .dstPtr = box, .extent = {8, 2, 2}, .kind = cudaMemcpyHostToDevice};
  EXPECT_OK(Call("cudaMemcpy3D", &copy));
  EXPECT_OK(Call("cudaMemset3D", box, 0, cudaExtent{4, 1, 2}));
  copy = {.srcPtr = box, .dstPtr = packed, .extent = {8, 2, 2}, .kind = cudaMemcpyDeviceToHost};
  EXPECT_OK(Call("cudaMemcpy3D_ptds", &copy));
  EXPECT_EQ(words, (Words{0, 2, 3, 4, 0, 6, 7, 8}));
}

TEST_P(Runtime, TellsKindsOfMemoryApart) {
  void *pinned = nullptr, *managed = nullptr, *device = Malloc(1), *pageable = this;
  ASSERT_OK(Call("cudaMallocHost", &pinned, 4));
  ASSERT_OK(Call("cudaMallocManaged", &managed, 4, 1));
  const auto describe = [&](void* pointer) {
    cudaPointerAttributes found[4] = {};
    EXPECT_OK(Call("cudaPointerGetAttributes", found, pointer));
    return std::tuple(found->type, found->device, found->devicePointer, found->hostPointer);
  };
  void* const null = nullptr;
  EXPECT_EQ(describe(device), std::tuple(cudaMemoryTypeDevice, 0, device, null));
  EXPECT_EQ(describe(pinned), std::tuple(cudaMemoryTypeHost, 0, pinned, pinned));
  EXPECT_EQ(describe(managed), std::tuple(cudaMemoryTypeManaged, 0, managed, managed));
  EXPECT_EQ(describe(pageable), std::tuple(cudaMemoryTypeUnregistered, -2, null, pageable));
  const CUmemLocation first{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  EXPECT_OK(GetParam() == 12 ? Call("cudaMemPrefetchAsync", managed, 4, 0, nullptr)
                             : Call("cudaMemPrefetchAsync", managed, 4, first, 0, nullptr));
  EXPECT_OK(Call("cudaFreeHost", pinned));
  EXPECT_OK(Call("cudaFree", managed));
}

TEST_P(Runtime, OrdersWorkWithStreamsAndEvents) {
  void *stream = nullptr, *start = nullptr, *end = nullptr;
  uint32_t* word = Malloc(1);
  ASSERT_OK(Call("cudaStreamCreate", &stream));
  ASSERT_OK(Call("cudaEventCreate", &start));
  ASSERT_OK(Call("cudaEventCreateWithFlags", &end, 1));
  bool called = false;
  EXPECT_OK(Call("cudaEventRecord", start, stream));
  EXPECT_OK(Call("cudaMemsetAsync", word, 1, 4, stream));
  EXPECT_OK(Call("cudaLaunchHostFunc", stream, +[](bool* flag) { *flag = true; }, &called));
  EXPECT_OK(Call("cudaEventRecord", end, stream));
  EXPECT_OK(Call("cudaStreamWaitEvent_ptsz", nullptr, end, 0));
  EXPECT_OK(Call("cudaStreamSynchronize_ptsz", nullptr));
  EXPECT_TRUE(called);
  EXPECT_EQ(Read(word, 1), Words{0x01010101});
  float milliseconds = -1;
  EXPECT_OK(Call("cudaEventElapsedTime", &milliseconds, start, end));
  EXPECT_GE(milliseconds, 0);
  uint64_t legacy = 0, own = 0, named = 0;
  EXPECT_OK(Call("cudaStreamGetId", nullptr, &legacy));
  EXPECT_OK(Call("cudaStreamGetId_ptsz", nullptr, &own));
  EXPECT_OK(Call("cudaStreamGetId", CU_STREAM_PER_THREAD, &named));
  EXPECT_NE(legacy, own);
  EXPECT_EQ(named, own);
  EXPECT_OK(Call("cudaStreamDestroy", stream));
  EXPECT_EQ(Call("cudaStreamDestroy", nullptr), cudaErrorInvalidResourceHandle);
}

TEST_P(Runtime, DescribesTheDeviceInItsVersionsLayout) {
  struct Field {
    size_t in_12, in_13;
    CUdevice_attribute attribute;
  };
  // Offsets in cudaDeviceProp, one after each stretch where the versions differ.
  constexpr Field kFields[] = {{308, 308, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
                               {360, 360, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
                               {388, 384, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
                               {400, 392, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY},
                               {568, 552, CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT},
                               {624, 604, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
                               {688, 668, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH},
                               {696, 672, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
                               {728, 704, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED}};
  const bool old = GetParam() == 12;
  std::string properties(2000, '?');
  ASSERT_OK(
      Call(old ? "cudaGetDeviceProperties_v2" : "cudaGetDeviceProperties", properties.data(), 0));
  if (!OnNvidia()) EXPECT_EQ(properties.find_last_not_of('?') + 1, old ? 1032 : 1008);
  for (const Field& field : kFields) {
    int expected = 0, value = 0;
    EXPECT_OK(Call("cudaDeviceGetAttribute", &expected, field.attribute, 0));
    std::memcpy(&value, &properties[old ? field.in_12 : field.in_13], sizeof value);
    EXPECT_NE(value, 0) << field.attribute;
    EXPECT_EQ(value, expected) << field.attribute;
  }
  int version = 0;
  EXPECT_OK(Call("cudaRuntimeGetVersion", &version));
  EXPECT_EQ(version / 1000, GetParam());
  cudaFuncAttributes attributes[2] = {};
  EXPECT_OK(Call("cudaFuncGetAttributes", attributes, host_.fill));
  EXPECT_EQ(attributes->maxThreadsPerBlock, 1024);
  EXPECT_EQ(attributes->ptxVersion, 80);
}

TEST_P(Runtime, EachDeviceAndEachResetStartsAfresh) {
  EXPECT_EQ(Bump(), 8);
  if (!OnNvidia()) {
    std::thread([&] {
      int device = -1;
      EXPECT_OK(Call("cudaSetDevice", 1));
      EXPECT_OK(Call("cudaGetDevice", &device));
      EXPECT_EQ(device, 1);
      EXPECT_EQ(Bump(), 8);
    }).join();
  }
  EXPECT_EQ(Bump(), 9);
  std::thread([&] { EXPECT_OK(Call("cudaDeviceReset")); }).join();
  EXPECT_EQ(Bump(), 8);

  CUcontext own = NewContext(), current = nullptr;
  EXPECT_EQ(Bump(), 8);
  EXPECT_OK(cuCtxGetCurrent(&current));
  EXPECT_EQ(current, own);
  EXPECT_OK(cuCtxDestroy(own));
}

TEST_P(Runtime, AFaultOutlastsAReset) {
  SHIM_ONLY();
  InNewProcess({}, [&] {
    Launch(host_.bump, nullptr);
    EXPECT_EQ(Call("cudaDeviceSynchronize"), cudaErrorIllegalAddress);
    EXPECT_OK(Call("cudaDeviceReset"));
    EXPECT_EQ(Call("cudaDeviceSynchronize"), cudaErrorIllegalAddress);
  });
}

TEST_P(Runtime, MayForkBeforeItStarts) {
  SHIM_ONLY();
  InNewProcess({}, [&] {
    const pid_t child = fork();
    if (child == 0) std::exit(static_cast<int>(Bump()));
    EXPECT_EQ(Bump(), 8);
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 8 << 8);
  });
}

TEST_P(Runtime, SaysWhatItLacks) {
  SHIM_ONLY();
  const auto call = [&] { EXPECT_EQ(Call("cudaGraphicsMapResources"), cudaErrorNotSupported); };
  EXPECT_EQ(StderrOf(call), "ptxd: cudaGraphicsMapResources is not supported\n");
  EXPECT_EQ(StderrOf(call), "");
  EXPECT_EQ(Call("cudaGetLastError"), cudaErrorNotSupported);
}

TEST_P(Runtime, WithNoGpuEveryCallSaysSo) {
  InNewProcess({{"CUDA_VISIBLE_DEVICES", ""}}, [&] {
    int count = -1;
    EXPECT_EQ(Call("cudaGetDeviceCount", &count), cudaErrorNoDevice);
    if (!OnNvidia()) EXPECT_EQ(count, 0);
    EXPECT_EQ(Launch(host_.bump, nullptr), cudaErrorNoDevice);
    EXPECT_EQ(Call("cudaFree", nullptr), cudaErrorNoDevice);
  });
}

}  // namespace
}  // namespace ptxd::test
