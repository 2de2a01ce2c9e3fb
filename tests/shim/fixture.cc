#include "tests/shim/fixture.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

void PrintTo(CUresult result, std::ostream* out) {
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  *out << (name != nullptr ? name : "unknown") << " (" << static_cast<int>(result) << ")";
}

namespace ptxd::test {
namespace {

// Which of the test's calls of InNewProcess this process is for.
constexpr char kBodyVariable[] = "PTXD_TEST_BODY";

std::optional<Daemon> shared_daemon;

}  // namespace

bool OnNvidia() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&cuInit), &library);
  return std::string_view(library.dli_fname).find("/shim/") == std::string_view::npos;
}

Daemon& SharedDaemon() { return *shared_daemon; }

int Counter(const std::string& name, const Environment& environment) {
  const std::string stats =
      RunProgram({TreePath("bin/ptxctl"), "stats", "--json"}, environment).out;
  return std::stoi(stats.substr(stats.find(':', stats.find('"' + name + '"')) + 1));
}

bool IsNewProcess() { return std::getenv(kBodyVariable) != nullptr; }

std::string InNewProcess(const Environment& environment, const std::function<void()>& body) {
  static std::map<std::string, int> calls;
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string name = std::string(test.test_suite_name()) + "." + test.name();
  const std::string call = std::to_string(calls[name]++);
  if (IsNewProcess()) {
    if (call != std::getenv(kBodyVariable)) return {};
    body();
    std::puts("body ran");
    std::exit(testing::Test::HasFailure());
  }
  Environment child = environment;
  child[kBodyVariable] = call;
  const Outcome outcome = RunProgram(
      {std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=" + name}, child);
  EXPECT_TRUE(outcome.status == 0 && outcome.out.ends_with("body ran\n"))
      << "status " << outcome.status << " with " << testing::PrintToString(environment) << "\n"
      << outcome.out << outcome.err;
  return outcome.err;
}

std::string StderrOf(const std::function<void()>& body) {
  testing::internal::CaptureStderr();
  body();
  return testing::internal::GetCapturedStderr();
}

std::string Ptx(const std::string& body) {
  return ".version 8.1\n.target sm_80\n.address_size 64\n" + body;
}

const std::string& CommonPtx() {
  static const std::string ptx = Ptx(R"(
.visible .global .align 4 .u32 counter = 7;
.visible .const .align 4 .u32 table[2] = {100, 200};
.extern .shared .align 4 .b8 dynamic[];

.visible .entry fill(.param .u8 a, .param .u64 out, .param .u16 b, .param .u32 c) {
  .reg .b32 %r<8>;
  .reg .b64 %p<2>;
  ld.param.u8 %r0, [a];
  ld.param.u16 %r1, [b];
  ld.param.u32 %r2, [c];
  ld.param.u64 %p0, [out];
  mov.u32 %r3, %ctaid.x;
  mov.u32 %r4, %ntid.x;
  mov.u32 %r5, %tid.x;
  mad.lo.u32 %r3, %r3, %r4, %r5;
  add.u32 %r0, %r0, %r1;
  add.u32 %r0, %r0, %r2;
  add.u32 %r0, %r0, %r3;
  mad.wide.u32 %p0, %r3, 4, %p0;
  st.u32 [%p0], %r0;
  ret;
}

.visible .entry reverse(.param .u64 out) {
  .reg .b32 %r<5>;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  mov.u32 %r0, %tid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, dynamic;
  mad.lo.u32 %r3, %r0, 4, %r2;
  st.shared.u32 [%r3], %r0;
  bar.sync 0;
  sub.u32 %r1, %r1, %r0;
  sub.u32 %r1, %r1, 1;
  mad.lo.u32 %r3, %r1, 4, %r2;
  ld.shared.u32 %r4, [%r3];
  mad.wide.u32 %p, %r0, 4, %p;
  st.u32 [%p], %r4;
  ret;
}

.visible .entry bump(.param .u64 out) {
  .reg .b32 %r;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.global.u32 %r, [counter];
  add.u32 %r, %r, 1;
  st.global.u32 [counter], %r;
  st.u32 [%p], %r;
  ret;
}

.visible .entry peek(.param .u64 out) {
  .reg .b32 %r<2>;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.const.u32 %r0, [table+4];
  ld.global.u32 %r1, [counter];
  add.u32 %r0, %r0, %r1;
  st.u32 [%p], %r0;
  ret;
}
)");
  return ptx;
}

CUcontext NewContext(CUdevice device) {
  CUcontext context = nullptr;
  EXPECT_OK(cuInit(0));
  EXPECT_OK(cuCtxCreate_v2(&context, 0, device));
  return context;
}

CUstream NewStream() {
  CUstream stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

Gate::Gate(CUstream stream) {
  const auto wait = [](void* data) {
    const std::unique_ptr<std::future<void>> opened(static_cast<std::future<void>*>(data));
    opened->wait();
  };
  EXPECT_OK(cuLaunchHostFunc(stream, wait, new std::future(opened_.get_future())));
}

CUmodule Load(const std::string& ptx) {
  CUmodule module = nullptr;
  EXPECT_OK(cuModuleLoadData(&module, ptx.c_str()));
  return module;
}

CUfunction Get(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  EXPECT_OK(cuModuleGetFunction(&function, module, name)) << name;
  return function;
}

CUdeviceptr Upload(const Words& words) {
  CUdeviceptr address = 0;
  EXPECT_OK(cuMemAlloc(&address, words.size() * 4));
  EXPECT_OK(cuMemcpyHtoD(address, words.data(), words.size() * 4));
  return address;
}

Words Download(CUdeviceptr address, size_t count) {
  Words words(count);
  EXPECT_OK(cuMemcpyDtoH(words.data(), address, count * 4));
  return words;
}

int Attribute(CUfunction function, CUfunction_attribute attribute) {
  int value = -2;
  EXPECT_OK(cuFuncGetAttribute(&value, attribute, function));
  return value;
}

CUresult LaunchBlock(CUfunction function, CUdeviceptr out, unsigned threads, unsigned shared,
                     CUstream stream) {
  void* parameters[] = {&out};
  return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, shared, stream, parameters, nullptr);
}

uint32_t Ask(CUfunction function) {
  const CUdeviceptr out = Upload({0});
  EXPECT_OK(LaunchBlock(function, out, 1));
  const uint32_t answer = Download(out, 1)[0];
  EXPECT_OK(cuMemFree(out));
  return answer;
}

}  // namespace ptxd::test

int main(int argc, char** argv) {
  using namespace ptxd::test;  // NOLINT(google-build-using-namespace)
  // A new process must not write the report or the marker files that are its parent's.
  if (IsNewProcess()) {
    for (const char* name :
         {"XML_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE", "GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"})
      unsetenv(name);
  }
  testing::InitGoogleTest(&argc, argv);
  if (!IsNewProcess() && !OnNvidia()) {
    Environment environment = shared_daemon.emplace().client_environment();
    environment["PTXD_HIP_LIBRARY"] = TreePath("lib/test-gpu/libamdhip64.so.6");
    environment["PTXD_TEST_GPU"] = "gfx1100,gfx942";
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "PTXD_WAVE_MODE",
                             "PTXD_COMPUTE_CAPABILITY", "PTXD_COMPILE_AHEAD"})
      unsetenv(name);
  }
  const int status = RUN_ALL_TESTS();
  shared_daemon.reset();
  return status;
}
