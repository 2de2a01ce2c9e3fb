// What the library exports, and cuGetProcAddress.
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "tests/shim/fixture.h"
#include "tests/shim/idle_hip.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;

constexpr uint64_t kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;

struct Row {
  std::string name, suffix;
  int since;
  bool refuses;
};

const Row kRows[] = {
#define OWN(name, suffix, since, ...) {#name, #suffix, since, false},
#define SAME OWN
#define PER_THREAD OWN
#define LACKED(name, suffix, since) {#name, #suffix, since, true},
#define NARROW LACKED
#include "client/shim/entry_points.inc"
};

void* Symbol(const std::string& name) { return dlsym(RTLD_DEFAULT, name.c_str()); }

void* Find(const std::string& name, int version, uint64_t flags = 0) {
  void* function = nullptr;
  EXPECT_OK(cuGetProcAddress_v2(name.c_str(), &function, version, flags, nullptr)) << name;
  return function;
}

TEST(EntryPoints, EachFormIsFoundFromItsVersionOn) {
  SHIM_ONLY();
  for (const Row& row : kRows) {
    const uint64_t flags = row.suffix.find("_pt") != std::string::npos ? kPerThread : 0;
    ASSERT_NE(Symbol(row.name + row.suffix), nullptr) << row.name << row.suffix;
    EXPECT_EQ(Find(row.name, row.since, flags), Symbol(row.name + row.suffix))
        << row.name << row.suffix;
  }
  EXPECT_EQ(Find("cuCtxCreate", 11030), Symbol("cuCtxCreate_v2"));
  EXPECT_EQ(Find("cuCtxCreate", 12040), Symbol("cuCtxCreate_v3"));
  EXPECT_EQ(Find("cuCtxCreate", 13000), Symbol("cuCtxCreate_v4"));
  EXPECT_EQ(Find("cuMemAlloc", 12000, kPerThread), Symbol("cuMemAlloc_v2"));
  EXPECT_EQ(Find("cuMemcpyHtoD", 12000), Symbol("cuMemcpyHtoD_v2"));
  EXPECT_EQ(Find("cuMemcpyHtoD", 12000, kPerThread), Symbol("cuMemcpyHtoD_v2_ptds"));
}

TEST(EntryPoints, SayWhyOneIsNotFound) {
  void* function = Symbol("cuInit");
  CUdriverProcAddressQueryResult status;
  EXPECT_OK(cuGetProcAddress_v2("cuMemAlloc_v2", &function, 12000, 0, &status));
  EXPECT_EQ(function, nullptr);
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT_OK(cuGetProcAddress_v2("cuLibraryUnload", &function, 11080, 0, &status));
  EXPECT_EQ(function, nullptr);
  EXPECT_EQ(status, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  EXPECT_EQ(cuGetProcAddress_v2("cuInit", &function, 99000, 0, &status), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuGetProcAddress("cuNothing", &function, 11030, 0), CUDA_ERROR_NOT_FOUND);
}

TEST(EntryPoints, ThoseWeLackSaySoOnce) {
  SHIM_ONLY();
  for (const Row& row : kRows) {
    if (!row.refuses) continue;
    const auto function = reinterpret_cast<CUresult (*)()>(Symbol(row.name + row.suffix));
    const auto call = [&] { EXPECT_EQ(function(), CUDA_ERROR_NOT_SUPPORTED); };
    EXPECT_THAT(StderrOf(call), testing::StartsWith("ptxd: " + row.name + row.suffix));
    EXPECT_EQ(StderrOf(call), "");
  }
}

TEST(EntryPoints, PerThreadFormsUseHipsPerThreadStream) {
  SHIM_ONLY();
  InNewProcess({{"PTXD_HIP_LIBRARY", kIdleHipLibrary}}, [] {
    NewContext();
    CUfunction nothing = Get(Load(Ptx(".visible .entry nothing() { ret; }")), "nothing");
    auto* seen = static_cast<uintptr_t*>(dlsym(dlopen(kIdleHipLibrary, RTLD_NOW), kIdleHipStream));
    const auto hip_stream = [&](uint64_t flags, CUstream stream) {
      const auto launch =
          reinterpret_cast<decltype(&cuLaunchKernelEx)>(Find("cuLaunchKernelEx", 12000, flags));
      const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, stream};
      *seen = 99;
      EXPECT_OK(launch(&config, nothing, nullptr, nullptr));
      return *seen;
    };
    EXPECT_EQ(hip_stream(kPerThread, nullptr), 2);
    EXPECT_EQ(hip_stream(kPerThread, CU_STREAM_LEGACY), 0);
    EXPECT_EQ(hip_stream(0, nullptr), 0);
    EXPECT_EQ(hip_stream(0, CU_STREAM_PER_THREAD), 2);

    const auto fill = reinterpret_cast<decltype(&cuMemsetD32)>(Symbol("cuMemsetD32_v2_ptds"));
    const CUdeviceptr word = Upload({0});
    EXPECT_OK(fill(word, 5, 1));
    EXPECT_EQ(Download(word, 1), Words{5});
  });
}

// Checks that a shim needs nothing but `below` and glibc 2.28, and returns what it exports.
std::set<std::string> ExportsOf(const std::string& name, const std::string& below) {
  const std::string shim = TreePath("lib/shim/" + name);
  std::istringstream needed(RunProgram({PTXD_ENV "/bin/llvm-readobj", "--needed-libs", shim}).out);
  std::set<std::string> libraries;
  for (std::string line; std::getline(needed, line);) {
    if (line.starts_with("  ")) libraries.insert(line.substr(2, line.find('.') - 2));
  }
  EXPECT_EQ(libraries.erase(below), 1);
  EXPECT_THAT(libraries,
              testing::IsSubsetOf({"libc", "libm", "libdl", "libpthread", "ld-linux-x86-64"}));

  std::istringstream imports(RunProgram({PTXD_ENV "/bin/llvm-nm", "-Dju", shim}).out);
  int newest = 0;
  for (std::string symbol; imports >> symbol;) {
    const size_t at = symbol.find("@GLIBC_2.");
    if (at != std::string::npos) newest = std::max(newest, std::stoi(symbol.substr(at + 9)));
  }
  EXPECT_THAT(newest, testing::AllOf(testing::Gt(0), testing::Le(28)));

  std::istringstream exports(
      RunProgram({PTXD_ENV "/bin/llvm-nm", "-Dj", "--defined-only", shim}).out);
  return {std::istream_iterator<std::string>(exports), {}};
}

TEST(Exports, AreTheDriverApiAlone) {
  SHIM_ONLY();
  std::set<std::string> expected = {"ptxdShimCallOutsideCapture", "ptxdShimEnterStream"};
  for (const Row& row : kRows) expected.insert(row.name + row.suffix);
  EXPECT_EQ(ExportsOf("libcuda.so.1", "libptxd"), expected);
  EXPECT_TRUE(std::filesystem::equivalent(TreePath("lib/shim/libcuda.so.1"),
                                          TreePath("lib/shim/libcuda.so")));
}

TEST(Exports, AreTheRuntimeApiAloneUnderItsVersion) {
  SHIM_ONLY();
  const auto expect = [](const std::string& library, const std::vector<const char*>& names) {
    std::set<std::string> expected;
    for (const char* name : names) expected.insert(name + ("@@" + library));
    EXPECT_EQ(ExportsOf(library, "libcuda"), expected);
  };
#undef LACKED
#undef PER_THREAD
#define PER_THREAD CALL
#define CALL(name, ...) #name,
#define STREAM(name, ...) #name, (#name "_ptsz"),
#define COPY(name, ...) #name, (#name "_ptds"), (#name "Async"), (#name "Async_ptsz"),
#define LACKED CALL
#define ELSEWHERE CALL
#define PTXD_CUDART_VERSION 12090
  const std::vector<const char*> in_12 = {
#include "client/cudart/entry_points.inc"
  };
#undef PTXD_CUDART_VERSION
#define PTXD_CUDART_VERSION 13000
  const std::vector<const char*> in_13 = {
#include "client/cudart/entry_points.inc"
  };
  expect("libcudart.so.12", in_12);
  expect("libcudart.so.13", in_13);
}

TEST(Example, RunsOnAPrivateDaemonWhenNoneIsNamed) {
  SHIM_ONLY();
  const TempDir cache;
  const Outcome outcome = RunProgram({"examples/saxpy", "examples/vectors.ptx"},
                                     {{"LD_LIBRARY_PATH", TreePath("lib/shim")},
                                      {"PTXD_SERVER", ""},
                                      {"PTXD_CACHE_DIR", cache.path()}});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("10000 of 10000 results are right"));
}

}  // namespace
}  // namespace ptxd::test
