// Whole programs under `ptxctl run`.
#include <filesystem>
#include <string>
#include <vector>

#include "client/fatbin/samples.h"
#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using Command = std::vector<std::string>;

Command operator+(Command first, const Command& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

Outcome Ptxctl(const Command& arguments, const Environment& environment = {}) {
  return RunProgram(Command{TreePath("bin/ptxctl")} + arguments, environment);
}

class Run : public testing::Test {
 protected:
  void SetUp() override { SHIM_ONLY(); }

  // Returns the path of the output.
  std::string Build(const Command& command, const std::string& name) {
    const Outcome outcome =
        RunProgram(Command{"/usr/bin/env"} + command + Command{"-o", folder_ / name});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return folder_ / name;
  }

  std::string BuildC(const std::string& name, const std::string& source, const Command& flags) {
    WriteFile(folder_ / "source.c", source);
    return Build(Command{(PTXD_ENV "/bin/clang"), "-fuse-ld=lld", "-fPIC", "-Wl,--no-as-needed",
                         folder_ / "source.c"} +
                     flags,
                 name);
  }

  std::string BuildLibrary(const std::string& name, const Command& flags = {}) {
    return BuildC(name, "int cuDriverGetVersion(int* v) { return *v = 1; }",
                  Command{"-shared", "-Wl,-soname," + name} + flags);
  }

  void ExpectRefusal(const std::string& program, const std::string& words) {
    const Outcome outcome = Ptxctl({"run", "--", program});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(words), HasSubstr("was not started")));
  }

  TempDir folder_;
};

constexpr char kHello[] = "int puts(const char*); int main() { return puts(\"started\") < 0; }";

TEST_F(Run, PassesArgumentsServerAndStatus) {
  const Outcome outcome = Ptxctl({"--server", "unix:/a", "run", "--", "sh", "-c",
                                  R"(printf '%s|' "$@" "$PTXD_SERVER" "$LD_LIBRARY_PATH"; exit 7)",
                                  "sh", "--help", "", "a b", "[x,y]", "--", "stats"},
                                 {{"LD_LIBRARY_PATH", "/mine"}});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out,
            "--help||a b|[x,y]|--|stats|unix:/a|" +
                fs::canonical(TreePath("bin/ptxctl")).parent_path().parent_path().string() +
                "/lib/shim:/mine|");
  EXPECT_EQ(Ptxctl({"run"}).status, 2);
  EXPECT_THAT(Ptxctl({"run", "--", "no-such-program"}).err, HasSubstr("cannot find"));
  EXPECT_THAT(Ptxctl({"run", "--", folder_.path()}).err, HasSubstr("cannot run"));
}

TEST_F(Run, TheShimOutranksAProgramsRunPath) {
  const std::string program = BuildC(
      "app",
      "int cuDriverGetVersion(int*); int main() { int v; cuDriverGetVersion(&v); return v == 1; }",
      {BuildLibrary("libcuda.so.1"), "-Wl,--disable-new-dtags,-rpath,$ORIGIN"});
  EXPECT_EQ(RunProgram({program}, {{"LD_LIBRARY_PATH", TreePath("lib/shim")}}).status, 1);
  EXPECT_EQ(Ptxctl({"run", "--", program}).status, 0);
}

TEST_F(Run, NamesALibraryThatIsNotReplaced) {
  const Command here = {"-Wl,-rpath,$ORIGIN"};
  const std::string blas = BuildLibrary("libcublas.so.12", here);
  const std::string program =
      BuildC("app", kHello, here + Command{BuildLibrary("libmodel.so", here + Command{blas})});
  ExpectRefusal(program, "needs libcublas.so.12");
  const Outcome forced = Ptxctl({"run", "--force", "--", program});
  EXPECT_EQ(forced.out, "started\n");
  EXPECT_THAT(forced.err, HasSubstr("warning"));
  fs::remove(blas);
  ExpectRefusal(program, "needs libcublas.so.12");
}

TEST_F(Run, NamesAFatbinThatCannotBeUsed) {
  const auto with_fatbin = [&](const std::string& bytes) {
    WriteFile(folder_ / "fatbin", bytes);
    return BuildC("app",
                  R"(__asm__(".pushsection .nv_fatbin,\"a\"\n.incbin \")" + folder_ / "fatbin" +
                      R"(\"\n.popsection");)" + kHello,
                  {});
  };
  const std::string cubin = fatbin::MakeFatbin({{.payload = fatbin::MakeCubin(), .cubin = true}});
  ExpectRefusal(with_fatbin(cubin), "Rebuild with PTX");
  ExpectRefusal(with_fatbin(cubin.substr(0, 100)), "truncated");
  const Outcome mixed = Ptxctl({"run", "--", with_fatbin(cubin + fatbin::MakeFatbin({{"ptx"}}))});
  EXPECT_EQ(mixed.out, "started\n");
  EXPECT_THAT(mixed.err, HasSubstr("in 1 of its 2 modules"));
}

class Nvcc : public Run {
 protected:
  void SetUp() override {
    if (OnNvidia() || RunProgram({"/usr/bin/env", "nvcc", "--version"}).status != 0) {
      GTEST_SKIP() << "needs nvcc";
    }
  }

  std::string Compile(const std::string& name, const Command& flags) {
    return Build(Command{"nvcc", "-cudart", "shared"} + flags, name);
  }

  static void ExpectRight(const std::string& program, Environment environment = {}) {
    for (const char* gpu : {"gfx1100", "gfx942"}) {
      environment["PTXD_TEST_GPU"] = gpu;
      const Outcome outcome = Ptxctl({"run", "--", program}, environment);
      EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
      EXPECT_THAT(outcome.out, AllOf(HasSubstr("are right"), HasSubstr(gpu)));
      EXPECT_EQ(outcome.err, "");
    }
  }
};

TEST_F(Nvcc, HeatRunsOnlyWithTheSharedRuntime) {
  const std::string object = Compile("heat.o", {"-c", "examples/heat.cu"});
  ExpectRight(Compile("heat", {object}));
  ExpectRefusal(Build({"nvcc", object}, "static"), "-cudart shared");
}

TEST_F(Nvcc, SoftmaxRunsWithPerThreadStreams) {
  ExpectRight(Compile("softmax", {"-arch=compute_80", "--compress-mode=speed", "-default-stream",
                                  "per-thread", "examples/softmax.cu"}));
}

TEST_F(Nvcc, PathsRunsAsRelocatableCodeAndIsAHitAfterWarming) {
  WriteFile(folder_ / "other.cu", "__device__ int other; __global__ void Set() { other = 1; }");
  const std::string program =
      Compile("paths", {"-rdc=true", "examples/paths.cu", folder_ / "other.cu"});
  const Daemon daemon;
  const Environment environment = daemon.client_environment();
  ASSERT_EQ(Ptxctl({"warm", program, "--target", "gfx1100,gfx942"}, environment).status, 0);
  const int warmed = Counter("entries", environment);
  ExpectRight(program, environment);
  EXPECT_EQ(Counter("entries", environment), warmed);
}

}  // namespace
}  // namespace ptxd::test
