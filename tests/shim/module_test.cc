// Modules, libraries and linking.
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/fatbin/samples.h"
#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using Module = ShimTest;
using Library = ShimTest;
using Link = ShimTest;
using testing::HasSubstr;

struct ErrorLog {
  explicit ErrorLog(size_t size = sizeof text) { values[1] = reinterpret_cast<void*>(size); }
  size_t reported_size() const {
    return static_cast<uint32_t>(reinterpret_cast<size_t>(values[1]));
  }

  char text[2048] = "stale";
  CUjit_option options[2] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[2] = {text, nullptr};
};

CUdeviceptr Global(CUmodule module, const char* name) {
  CUdeviceptr address = 0;
  EXPECT_OK(cuModuleGetGlobal(&address, nullptr, module, name));
  return address;
}

CUlibrary LoadLibrary(const std::string& ptx) {
  CUlibrary library = nullptr;
  EXPECT_OK(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  return library;
}

CUfunction GetKernel(CUlibrary library, const char* name) {
  CUkernel kernel = nullptr;
  EXPECT_OK(cuLibraryGetKernel(&kernel, library, name));
  return reinterpret_cast<CUfunction>(kernel);
}

// `direct` is its own unit. `indirect` calls through a pointer, so it is in the resident one.
const std::string kManagedPtx = Ptx(R"(
.visible .global .attribute(.managed) .align 4 .u32 total[2] = {1, 40};
.func add_ten() {
  .reg .b32 %r;
  ld.global.u32 %r, [total+4];
  add.u32 %r, %r, 10;
  st.global.u32 [total+4], %r;
  ret;
}
.visible .global .align 8 .u64 action = add_ten;
.visible .entry direct(.param .u64 out) {
  .reg .b32 %r;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.global.u32 %r, [total+4];
  add.u32 %r, %r, 1;
  st.global.u32 [total+4], %r;
  st.u32 [%p], %r;
  ret;
}
.visible .entry indirect(.param .u64 out) {
  .reg .b64 %f;
  ld.global.u64 %f, [action];
  shape: .callprototype _ ();
  call %f, (), shape;
  ret;
})");

TEST_F(Module, KernelsAndTheHostShareVariables) {
  CUmodule module = Load(CommonPtx()), twin = Load(CommonPtx());
  EXPECT_EQ(Ask(Get(module, "bump")), 8);
  EXPECT_EQ(Ask(Get(module, "peek")), 208);
  EXPECT_EQ(Download(Global(module, "counter"), 1), Words{8});

  const Words table = {1, 2};
  EXPECT_OK(cuMemcpyHtoD(Global(twin, "table"), table.data(), 8));
  EXPECT_EQ(Ask(Get(twin, "peek")), 9);

  size_t size = 0;
  EXPECT_OK(cuModuleGetGlobal(nullptr, &size, module, "table"));
  EXPECT_EQ(size, 8);
  EXPECT_EQ(cuModuleGetGlobal(nullptr, &size, module, "bump"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuModuleGetGlobal(nullptr, nullptr, module, "table"), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(Global(module, "counter")), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuModuleUnload(module));
  EXPECT_EQ(Ask(Get(twin, "bump")), 8);
}

TEST_F(Module, ListsItsFunctions) {
  CUmodule module = Load(CommonPtx());
  CUfunction functions[5] = {};
  unsigned count = 0;
  CUfunctionLoadingState state;
  EXPECT_OK(cuModuleGetFunctionCount(&count, module));
  ASSERT_EQ(count, 4);
  ASSERT_OK(cuModuleEnumerateFunctions(functions, 5, module));
  EXPECT_OK(cuFuncIsLoaded(&state, functions[0]));
  EXPECT_EQ(state, CU_FUNCTION_LOADING_STATE_UNLOADED);
  EXPECT_OK(cuFuncLoad(functions[0]));
  EXPECT_OK(cuFuncSetBlockShape(functions[0], 32, 1, 1));
  EXPECT_EQ(cuFuncSetBlockShape(functions[0], 32, 0, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuFuncIsLoaded(&state, functions[0]));
  EXPECT_EQ(state, CU_FUNCTION_LOADING_STATE_LOADED);
  EXPECT_THAT(functions,
              testing::UnorderedElementsAre(Get(module, "fill"), Get(module, "reverse"),
                                            Get(module, "bump"), Get(module, "peek"), nullptr));
  EXPECT_EQ(cuModuleGetFunction(functions, module, "counter"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuModuleGetFunction(functions, nullptr, "fill"), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Module, ManagedVariablesAreOneForHostAndKernels) {
  CUmodule module = Load(kManagedPtx);
  auto* total = reinterpret_cast<uint32_t*>(Global(module, "total"));
  ASSERT_NE(total, nullptr);
  EXPECT_EQ(total[1], 40);
  total[1] = 50;
  EXPECT_EQ(Ask(Get(module, "direct")), 51);
  Ask(Get(module, "indirect"));
  EXPECT_EQ(total[1], 61);
}

TEST_F(Module, AnInitializerMayPointToAManagedVariable) {
  std::string masks;
  for (size_t i = 0; i < 8; ++i) masks += ", 0xff" + std::string(2 * i, '0') + "(generic(total))";
  CUmodule module = Load(Ptx(R"(
.visible .global .attribute(.managed) .align 4 .u32 total[2];
.visible .global .align 4 .u32 after;
.visible .global .align 8 .u64 pointers[3] = {generic(total)+4, generic(total)+8, generic(after)};
.visible .global .align 8 .u8 packed[9] = {1)" +
                             masks + R"(};
.visible .entry nothing() { ret; })"));
  const CUdeviceptr total = Global(module, "total");
  std::vector<CUdeviceptr> pointers(4);
  EXPECT_OK(cuMemcpyDtoH(pointers.data(), Global(module, "pointers"), 24));
  EXPECT_OK(cuMemcpyDtoH(&pointers[3], Global(module, "packed") + 1, 8));
  EXPECT_THAT(pointers, testing::ElementsAre(total + 4, total + 8, Global(module, "after"), total));
}

TEST_F(Module, FailsToLoadIfNoKernelTranslates) {
  const std::string ptx =
      Ptx(".visible .entry k() { .reg .f64 %d; .reg .b32 %r; add.u32 %r, %d, 1; ret; }");
  CUmodule module;
  ErrorLog log;
  EXPECT_SAID(StderrOf([&] {
                EXPECT_EQ(cuModuleLoadDataEx(&module, ptx.c_str(), 2, log.options, log.values),
                          CUDA_ERROR_INVALID_PTX);
              }),
              HasSubstr("<ptx>:4:"));
  EXPECT_THAT(log.text, HasSubstr("error"));
}

TEST(Capability, OnceNamedRefusesLaterPtx) {
  SHIM_ONLY();
  const std::string hopper = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }";
  EXPECT_SAID(
      InNewProcess({{"PTXD_COMPUTE_CAPABILITY", "8.6"}},
                   [&] {
                     NewContext();
                     CUmodule module;
                     const std::string fat = fatbin::MakeFatbin({{hopper, 90}});
                     EXPECT_EQ(cuModuleLoadData(&module, hopper.c_str()), CUDA_ERROR_INVALID_PTX);
                     EXPECT_EQ(cuModuleLoadData(&module, fat.data()), CUDA_ERROR_NO_BINARY_FOR_GPU);
                     Load(CommonPtx());
                   }),
      HasSubstr("sm_90"), HasSubstr("PTXD_COMPUTE_CAPABILITY is 8.6"));
  CUcontext context = NewContext();
  Get(Load(hopper), "k");
  EXPECT_OK(cuCtxDestroy(context));
}

TEST_F(Module, ASyntaxErrorFailsTheLoadAndIsLogged) {
  const std::string ptx = Ptx(".visible .entry broken( {\n");
  CUmodule module;
  ErrorLog log, small(10), clean;
  EXPECT_SAID(StderrOf([&] {
                EXPECT_EQ(cuModuleLoadDataEx(&module, ptx.c_str(), 2, log.options, log.values),
                          CUDA_ERROR_INVALID_PTX);
              }),
              HasSubstr("<ptx>:4:"), HasSubstr(log.text));
  EXPECT_THAT(log.text, HasSubstr("error"));
  EXPECT_EQ(log.reported_size(), std::strlen(log.text));
  EXPECT_EQ(cuModuleLoadDataEx(&module, ptx.c_str(), 2, small.options, small.values),
            CUDA_ERROR_INVALID_PTX);
  EXPECT_EQ(small.text, std::string(log.text, 9));
  EXPECT_OK(cuModuleLoadDataEx(&module, CommonPtx().c_str(), 2, clean.options, clean.values));
  EXPECT_STREQ(clean.text, "");
  EXPECT_EQ(clean.reported_size(), 0);
}

TEST_F(Module, TakesJitOptions) {
  CUjit_option options[] = {CU_JIT_WALL_TIME, CU_JIT_MAX_REGISTERS};
  void* values[] = {nullptr, reinterpret_cast<void*>(32)};
  CUmodule module;
  EXPECT_OK(cuModuleLoadDataEx(&module, (CommonPtx() + "// timed").c_str(), 2, options, values));
  float milliseconds = 0;
  std::memcpy(&milliseconds, static_cast<void*>(values), sizeof milliseconds);
  EXPECT_GT(milliseconds, 0);
  options[1] = CUjit_option{999};
  EXPECT_EQ(cuModuleLoadDataEx(&module, CommonPtx().c_str(), 2, options, values),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuModuleLoadData(&module, nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Module, AKernelThatCannotBeTranslatedFailsAlone) {
  SHIM_ONLY();
  CUmodule module =
      Load(CommonPtx() + ".visible .entry hopper() { wgmma.fence.sync.aligned; ret; }");
  CUfunction function;
  EXPECT_SAID(StderrOf([&] {
                EXPECT_EQ(cuModuleGetFunction(&function, module, "hopper"), CUDA_ERROR_INVALID_PTX);
              }),
              HasSubstr("error"), HasSubstr("wgmma"), HasSubstr("hopper"));
  EXPECT_EQ(Ask(Get(module, "bump")), 8);
}

TEST_F(Module, LoadsAFileAsPeopleSaveIt) {
  const TempDir folder;
  std::string text = OnNvidia() ? "" : "\xef\xbb\xbf";
  for (const char c : CommonPtx()) text += c == '\n' ? "\r\n" : std::string(1, c);
  WriteFile(folder / "saved.ptx", text + '\0');
  CUmodule module;
  ASSERT_OK(cuModuleLoad(&module, (folder / "saved.ptx").c_str()));
  EXPECT_EQ(Ask(Get(module, "bump")), 8);
  EXPECT_SAID(StderrOf([&] {
                EXPECT_EQ(cuModuleLoad(&module, (folder / "gone.ptx").c_str()),
                          CUDA_ERROR_FILE_NOT_FOUND);
              }),
              HasSubstr("gone.ptx"));
  WriteFile(folder / "bad.ptx", Ptx("nonsense"));
  EXPECT_SAID(StderrOf([&] {
                EXPECT_EQ(cuModuleLoad(&module, (folder / "bad.ptx").c_str()),
                          CUDA_ERROR_INVALID_PTX);
              }),
              HasSubstr("bad.ptx:4:1"));
}

std::string Answering(int number) {
  return Ptx(
      ".visible .entry ask(.param .u64 out) { .reg .b64 %p; ld.param.u64 %p, [out];"
      "st.u32 [%p], " +
      std::to_string(number) + "; ret; }");
}

TEST_F(Module, LoadsTheBestPtxOfAFatbinInEveryWay) {
  using enum fatbin::Compression;
  const TempDir folder;
  for (const auto compression : {kNone, kLz4, kZstd}) {
    const std::string image = fatbin::MakeFatbin({{Answering(1), 75, compression},
                                                  {Answering(2), 80, compression},
                                                  {Answering(3), 120, compression}});
    const fatbin::SampleWrapper wrapper{.fatbin = image.data()};
    WriteFile(folder / "k.fatbin", image);
    CUmodule modules[3] = {};
    EXPECT_OK(cuModuleLoadData(&modules[0], image.data()));
    EXPECT_OK(cuModuleLoadFatBinary(&modules[1], &wrapper));
    EXPECT_OK(cuModuleLoad(&modules[2], (folder / "k.fatbin").c_str()));
    for (CUmodule module : modules) EXPECT_EQ(Ask(Get(module, "ask")), 2);
    EXPECT_EQ(Ask(GetKernel(LoadLibrary(image), "ask")), 2);
  }
}

TEST_F(Module, NamesImagesThatHoldNoPtx) {
  SHIM_ONLY();
  const TempDir folder;
  const auto expect = [&](const std::string& image, CUresult result, const char* words) {
    CUmodule module;
    WriteFile(folder / "image", image);
    EXPECT_THAT(
        StderrOf([&] { EXPECT_EQ(cuModuleLoad(&module, (folder / "image").c_str()), result); }),
        HasSubstr(words));
  };
  const std::string cubins = fatbin::MakeFatbin({{.payload = fatbin::MakeCubin(), .cubin = true}});
  for (const std::string& image : {fatbin::MakeCubin(), cubins}) {
    CUmodule module;
    ErrorLog log;
    expect(image, CUDA_ERROR_NO_BINARY_FOR_GPU, "Rebuild with PTX");
    EXPECT_EQ(cuModuleLoadDataEx(&module, image.data(), 2, log.options, log.values),
              CUDA_ERROR_NO_BINARY_FOR_GPU);
    EXPECT_THAT(log.text, HasSubstr("Rebuild with PTX"));
  }
  std::string image = fatbin::MakeFatbin({{Answering(1), 80, fatbin::Compression::kZstd}});
  expect(image.substr(0, image.size() - 1), CUDA_ERROR_INVALID_IMAGE, "truncated");
  image[96] ^= 1;
  expect(image, CUDA_ERROR_INVALID_IMAGE, "does not decompress");
}

void OnNewDaemon(const Environment& settings, const std::function<void()>& body) {
  std::optional<Daemon> daemon;
  Environment environment = settings;
  if (!IsNewProcess()) environment.merge(daemon.emplace().client_environment());
  InNewProcess(environment, [&] {
    NewContext();
    body();
  });
}

TEST(FirstLaunch, CompilesOnlyWhatIsAskedForAndThenTheRest) {
  SHIM_ONLY();
  OnNewDaemon({{"PTXD_COMPILE_AHEAD", "0"}}, [] {
    CUmodule module = Load(CommonPtx());
    EXPECT_EQ(Counter("compiles"), 0);
    const CUdeviceptr counter = Global(module, "counter");
    EXPECT_EQ(Counter("compiles"), 1);
    EXPECT_OK(cuMemsetD32(counter, 20, 1));
    EXPECT_EQ(Ask(Get(module, "bump")), 21);
    EXPECT_EQ(Ask(Get(module, "peek")), 221);
    EXPECT_EQ(Global(module, "counter"), counter);
    EXPECT_EQ(Counter("compiles"), 3);
  });
  OnNewDaemon({}, [] {
    Get(Load(CommonPtx()), "fill");
    EXPECT_TRUE(Eventually([] { return Counter("compiles") == 5; }));
  });
}

TEST(Daemon, ThatIsNotThereIsNamed) {
  SHIM_ONLY();
  const TempDir folder;
  EXPECT_SAID(InNewProcess({{"PTXD_SERVER", "unix:" + folder / "nobody"},
                            {"PTXD_FALLBACK", "off"},
                            {"PTXD_CACHE_DIR", folder.path()}},
                           [] {
                             NewContext();
                             CUmodule module;
                             EXPECT_EQ(cuModuleLoadData(&module, CommonPtx().c_str()),
                                       CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
                           }),
              HasSubstr(folder / "nobody"));
}

TEST_F(Library, HasVariablesInEachContext) {
  CUlibrary library = LoadLibrary(CommonPtx());
  CUfunction bump = GetKernel(library, "bump");
  EXPECT_EQ(Ask(bump), 8);
  CUcontext other = NewContext(OnNvidia() ? 0 : 1);
  CUdeviceptr counter = 0;
  ASSERT_OK(cuLibraryGetGlobal(&counter, nullptr, library, "counter"));
  EXPECT_OK(cuMemsetD32(counter, 100, 1));
  EXPECT_EQ(Ask(bump), 101);
  EXPECT_OK(cuCtxDestroy(other));

  CUmodule module;
  CUfunction function;
  ASSERT_OK(cuLibraryGetModule(&module, library));
  ASSERT_OK(cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(bump)));
  EXPECT_EQ(function, Get(module, "bump"));
  EXPECT_EQ(Ask(function), 9);
  EXPECT_EQ(cuModuleUnload(module), CUDA_ERROR_NOT_PERMITTED);
  EXPECT_OK(cuLibraryUnload(library));
}

TEST_F(Library, HasOneCopyOfAManagedVariable) {
  CUlibrary library = LoadLibrary(kManagedPtx);
  EXPECT_EQ(Ask(GetKernel(library, "direct")), 41);
  CUcontext other = NewContext(OnNvidia() ? 0 : 1);
  Ask(GetKernel(library, "indirect"));
  EXPECT_OK(cuCtxDestroy(other));
  CUdeviceptr total = 0;
  ASSERT_OK(cuLibraryGetManaged(&total, nullptr, library, "total"));
  EXPECT_EQ(reinterpret_cast<uint32_t*>(total)[1], 51);
  EXPECT_EQ(cuLibraryGetManaged(&total, nullptr, library, "action"), CUDA_ERROR_NOT_FOUND);
  EXPECT_OK(cuLibraryUnload(library));
}

TEST_F(Library, DescribesItsKernels) {
  constexpr auto kMaxDynamic = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const TempDir folder;
  WriteFile(folder / "library.ptx", CommonPtx());
  CUlibrary library, owner = nullptr;
  ASSERT_OK(cuLibraryLoadFromFile(&library, (folder / "library.ptx").c_str(), nullptr, nullptr, 0,
                                  nullptr, nullptr, 0));
  CUkernel kernels[4], reverse;
  unsigned count = 0;
  const char* name = nullptr;
  EXPECT_EQ(cuLibraryGetKernel(&reverse, library, "absent"), CUDA_ERROR_NOT_FOUND);
  ASSERT_OK(cuLibraryGetKernel(&reverse, library, "reverse"));
  EXPECT_OK(cuLibraryGetKernelCount(&count, library));
  EXPECT_EQ(count, 4);
  EXPECT_OK(cuLibraryEnumerateKernels(kernels, 4, library));
  EXPECT_THAT(kernels, testing::Contains(reverse));
  EXPECT_OK(cuKernelGetName(&name, reverse));
  EXPECT_STREQ(name, "reverse");
  EXPECT_OK(cuKernelGetLibrary(&owner, reverse));
  EXPECT_EQ(owner, library);
  size_t offset = 1, size = 0;
  EXPECT_OK(cuKernelGetParamInfo(reverse, 0, &offset, &size));
  EXPECT_EQ(size, 8);

  int value = 0;
  CUfunction function;
  EXPECT_OK(cuKernelSetAttribute(kMaxDynamic, 60000, reverse, 0));
  EXPECT_OK(cuKernelGetAttribute(&value, kMaxDynamic, reverse, 0));
  EXPECT_EQ(value, 60000);
  ASSERT_OK(cuKernelGetFunction(&function, reverse));
  EXPECT_OK(LaunchBlock(function, Upload({0}), 1, 60000));
  EXPECT_OK(cuFuncSetAttribute(function, kMaxDynamic, 50000));
  EXPECT_OK(cuKernelSetAttribute(kMaxDynamic, 55000, reverse, 0));
  EXPECT_EQ(Attribute(function, kMaxDynamic), 50000);
  EXPECT_OK(cuLibraryUnload(library));
}

// Both have a private variable `own`.
const std::string kCaller = Ptx(R"(
.extern .func (.param .b32 result) answer();
.global .align 4 .u32 own = 2;
.visible .entry ask(.param .u64 out) {
  .reg .b32 %r<2>;
  .reg .b64 %p;
  {
    .param .b32 returned;
    call (returned), answer, ();
    ld.param.b32 %r0, [returned];
  }
  ld.global.u32 %r1, [own];
  add.u32 %r0, %r0, %r1;
  ld.param.u64 %p, [out];
  st.u32 [%p], %r0;
  ret;
} // no last newline)");
const std::string kCallee = Ptx(R"(
.global .align 4 .u32 own = 40;
.visible .func (.param .b32 result) answer() {
  .reg .b32 %r;
  ld.global.u32 %r, [own];
  st.param.b32 [result], %r;
  ret;
})");

CUresult AddPtx(CUlinkState state, std::string ptx, const char* name) {
  return cuLinkAddData(state, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, name, 0, nullptr,
                       nullptr);
}

TEST_F(Link, ResolvesBetweenInputs) {
  const TempDir folder;
  WriteFile(folder / "callee.ptx", (OnNvidia() ? "" : "\xef\xbb\xbf") + kCallee);
  CUlinkState state;
  ASSERT_OK(cuLinkCreate(0, nullptr, nullptr, &state));
  EXPECT_OK(AddPtx(state, kCaller, "a \"name\"\nof two lines"));
  EXPECT_OK(
      cuLinkAddFile(state, CU_JIT_INPUT_PTX, (folder / "callee.ptx").c_str(), 0, nullptr, nullptr));
  void* image = nullptr;
  size_t size = 0;
  ASSERT_OK(cuLinkComplete(state, &image, &size));
  const std::vector<char> copy(static_cast<char*>(image), static_cast<char*>(image) + size);
  EXPECT_OK(cuLinkDestroy(state));
  CUmodule module;
  ASSERT_OK(cuModuleLoadData(&module, copy.data()));
  EXPECT_EQ(Ask(Get(module, "ask")), 42);
}

TEST_F(Link, TakesRelocatableCodeAsItShips) {
  SHIM_ONLY();
  std::string caller = fatbin::MakeFatbin({{kCaller}});
  const std::string callee = fatbin::MakeFatbin({{kCallee, 80, fatbin::Compression::kLz4}});
  std::string object = fatbin::MakeElf({{"__nv_relfatbin", callee}}, ET_REL);
  CUlinkState state;
  void* image = nullptr;
  ASSERT_OK(cuLinkCreate(0, nullptr, nullptr, &state));
  EXPECT_OK(cuLinkAddData(state, CU_JIT_INPUT_FATBINARY, caller.data(), caller.size(), "a", 0,
                          nullptr, nullptr));
  EXPECT_OK(cuLinkAddData(state, CU_JIT_INPUT_OBJECT, object.data(), object.size(), "b", 0, nullptr,
                          nullptr));
  ASSERT_OK(cuLinkComplete(state, &image, nullptr));
  EXPECT_EQ(Ask(Get(Load(static_cast<char*>(image)), "ask")), 42);
  EXPECT_OK(cuLinkDestroy(state));

  const std::string linked = fatbin::MakeFatbin({{.payload = fatbin::MakeCubin(), .cubin = true}});
  const char* const objects[] = {callee.data(), caller.data(), nullptr};
  const fatbin::SampleWrapper wrapper{.version = 2, .fatbin = linked.data(), .objects = objects};
  CUmodule module;
  ASSERT_OK(cuModuleLoadData(&module, &wrapper));
  EXPECT_EQ(Ask(Get(module, "ask")), 42);
}

TEST_F(Link, TakesFromAnArchiveWhatIsNeeded) {
  SHIM_ONLY();
  const auto object = [](const std::string& ptx) {
    return fatbin::MakeElf({{"__nv_relfatbin", fatbin::MakeFatbin({{ptx}})}}, ET_REL);
  };
  std::string archive = fatbin::MakeArchive({
      {"table.o", object(Ptx(".visible .global .u32 first[2] = {1, 2}, forty = 40;"))},
      {"unused.o", object(Ptx(".visible .entry ask() { ret; }"))},
      {"host.o", fatbin::MakeElf({}, ET_REL)},
      {"answer.o", object(Ptx(R"(
.extern .global .u32 forty;
.extern .func missing();
.visible .func never_called() { call missing; ret; }
.visible .func (.param .b32 result) answer() {
  .reg .b32 %r;
  ld.global.u32 %r, [forty];
  st.param.b32 [result], %r;
  ret;
})"))},
      {"again.o", object(kCallee)},
  });
  CUlinkState state;
  void* image = nullptr;
  ASSERT_OK(cuLinkCreate(0, nullptr, nullptr, &state));
  EXPECT_OK(cuLinkAddData(state, CU_JIT_INPUT_LIBRARY, archive.data(), archive.size(), "lib.a", 0,
                          nullptr, nullptr));
  EXPECT_OK(AddPtx(state, kCaller, "caller.ptx"));
  ASSERT_OK(cuLinkComplete(state, &image, nullptr));
  EXPECT_EQ(Ask(Get(Load(static_cast<char*>(image)), "ask")), 42);
  EXPECT_OK(cuLinkDestroy(state));
}

TEST_F(Link, LogsErrorsUnderTheInputsName) {
  SHIM_ONLY();
  ErrorLog log;
  CUlinkState state;
  void* image = nullptr;
  ASSERT_OK(cuLinkCreate(2, log.options, log.values, &state));
  EXPECT_EQ(cuLinkAddData(state, CU_JIT_INPUT_LIBRARY, const_cast<char*>("INPUT(x)"), 8,
                          "libdevrt.a", 0, nullptr, nullptr),
            CUDA_ERROR_INVALID_IMAGE);
  EXPECT_OK(AddPtx(state, kCallee, nullptr));
  EXPECT_OK(AddPtx(state, Ptx("nonsense"), "second.ptx"));
  EXPECT_EQ(cuLinkComplete(state, &image, nullptr), CUDA_ERROR_INVALID_PTX);
  EXPECT_THAT(log.text, testing::AllOf(HasSubstr("libdevrt.a: error: this is not an archive"),
                                       HasSubstr("second.ptx")));
  EXPECT_OK(cuLinkDestroy(state));
}

}  // namespace
}  // namespace ptxd::test
