#include "tests/loader/fixture.h"

#include <cstdlib>
#include <utility>

namespace ptxd::test {

std::string StaticRuntime(int major) {
  std::string source = R"(
    #define RUNTIME(name) __attribute__((visibility("hidden"), noinline, used)) int name(int* out) { \
      if (dlopen("cuGetExportTable", RTLD_NOW)) puts("cudaErrorInsufficientDriver");                 \
      return *out = 1;                                                                               \
    }
    RUNTIME(__cudaRegisterFatBinary) RUNTIME(cudaMalloc) RUNTIME(cudaRuntimeGetVersion)
  )";
  if (major >= 11) source += "RUNTIME(cudaCtxResetPersistingL2Cache)\n";
  if (major <= 12) source += "RUNTIME(cudaThreadSynchronize)\n";
  if (major == 12) source += "RUNTIME(cudaGetDeviceProperties_v2)\n";
  return source;
}

std::string LoaderTest::Program(const std::string& name, const std::string& source, Words flags) {
  WriteFile(folder_ / "source.c", "#include <dlfcn.h>\n#include <stdio.h>\n" + source);
  flags.insert(flags.begin(), {std::getenv("CLANG"), "-fuse-ld=lld", "-w", "-fPIC",
                               folder_ / "source.c", "-ldl", "-o", folder_ / name});
  const Outcome built = RunProgram(flags);
  EXPECT_EQ(built.status, 0) << built.err;
  return folder_ / name;
}

std::string LoaderTest::Library(const std::string& name, const std::string& source, Words flags) {
  flags.insert(flags.end(), {"-shared", "-Wl,-soname," + name});
  return Program(name, source, std::move(flags));
}

Words LoaderTest::Needs(const std::string& library) const {
  return {"-Wl,--no-as-needed", library,
          "-Wl,--disable-new-dtags,-rpath," + folder_.path().string()};
}

Outcome LoaderTest::Ptxctl(Words arguments, Environment environment) const {
  arguments.insert(arguments.begin(), TreePath("bin/ptxctl"));
  environment.insert({{"XDG_CACHE_HOME", folder_ / "cache"},
                      {"PTXD_TEST_GPU", "gfx1100,gfx942"},
                      {"PTXD_HIP_LIBRARY", TreePath("lib/test-gpu/libamdhip64.so.6")}});
  return RunProgram(arguments, environment);
}

std::string LoaderTest::Output(const Words& command, const Environment& environment) const {
  Words arguments = {"run", "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  const Outcome outcome = Ptxctl(arguments, environment);
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

}  // namespace ptxd::test
