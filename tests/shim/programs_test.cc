// Programs that nvcc builds, under `ptxctl run`.
#include <string>
#include <vector>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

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

class Nvcc : public testing::Test {
 protected:
  void SetUp() override {
    if (OnNvidia() || RunProgram({"/usr/bin/env", "nvcc", "--version"}).status != 0) {
      GTEST_SKIP() << "needs nvcc";
    }
  }

  // Returns the path of the output.
  std::string Compile(const std::string& name, const Command& flags) {
    const Outcome outcome =
        RunProgram(Command{"/usr/bin/env", "nvcc", "-o", folder_ / name} + flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return folder_ / name;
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

  TempDir folder_;
};

TEST_F(Nvcc, HeatRunsWithEitherRuntimeUnlessStripped) {
  const std::string object = Compile("heat.o", {"-c", "examples/heat.cu"});
  ExpectRight(Compile("shared", {"-cudart", "shared", object}));
  ExpectRight(Compile("static", {object}));
  const Outcome stripped = Ptxctl({"run", "--", Compile("stripped", {"-Xlinker=-s", object})});
  EXPECT_EQ(stripped.status, 1);
  EXPECT_THAT(stripped.err, AllOf(HasSubstr("-cudart shared"), HasSubstr("was not started")));
}

TEST_F(Nvcc, SoftmaxRunsWithPerThreadStreams) {
  ExpectRight(Compile("softmax", {"-arch=compute_80", "--compress-mode=speed", "-default-stream",
                                  "per-thread", "examples/softmax.cu"}));
}

TEST_F(Nvcc, ArraysAndObjectsHaveTheHeadersLayouts) {
  ExpectRight(Compile("textures", {"-I.", "-w", "tests/shim/textures.cu"}));
}

TEST_F(Nvcc, SwirlWritesAPicture) {
  const std::string program = Compile("swirl", {"examples/swirl.cu"});
  const Outcome outcome = Ptxctl({"run", "--", program, folder_ / "swirl.ppm"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(ReadFile(folder_ / "swirl.ppm"),
              AllOf(testing::StartsWith("P6 256 256 255\n"), testing::SizeIs(15 + 256 * 256 * 3)));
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
