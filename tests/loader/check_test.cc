// `ptxctl check` says whether a program will run.
#include <filesystem>

#include "tests/loader/fixture.h"
#include "tests/support/daemon.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Checking : public LoaderTest {
 protected:
  std::string Check(const std::string& program, int status) const {
    const Outcome outcome =
        Ptxctl({"check", program, "--target", "gfx1100"}, daemon_.client_environment());
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
    return outcome.out;
  }

  // A program that calls two functions of that library.
  std::string Calling(const std::string& library, const std::string& a, const std::string& b) {
    const Words needs = Needs(Library(library, "void " + a + "() {} void " + b + "() {}"));
    return Program("program",
                   "void " + a + "(), " + b + "(); int main() {" + a + "();" + b + "();}", needs);
  }

  Daemon daemon_;
};

TEST_F(Checking, AProgramThatUsesWhatWeHaveWillRun) {
  EXPECT_THAT(Check(Calling("libcudart.so.12", "cudaMalloc", "cudaGraphLaunch"), 0),
              AllOf(HasSubstr("will run, as far as"), HasSubstr("CUDA 12, shared")));
}

TEST_F(Checking, NamesTheFunctionsThatEachLibraryLacks) {
  for (const auto& [library, works, lacked] : {
           std::tuple("libcuda.so.1", "cuInit", "cuGraphicsMapResources"),
           {"libcudart.so.13", "cudaMalloc", "cudaGraphicsMapResources"},
           {"libcublas.so.12", "cublasSgemm_v2", "cublasXtSgemm"},
           {"libnvidia-ml.so.1", "nvmlInit_v2", "nvmlDeviceGetFanSpeed"},
           {"libcuda.so.1", "cuInit", "cuFromTheFuture"},
       }) {
    EXPECT_THAT(Check(Calling(library, works, lacked), 0),
                AllOf(HasSubstr("will run, unless"), HasSubstr(lacked), Not(HasSubstr(works))));
  }
}

TEST_F(Checking, NamesALibraryThatWeDoNotReplaceAndOneThatIsMissing) {
  const std::string program = Calling("libcufft.so.11", "cufftPlan1d", "cufftDestroy");
  EXPECT_THAT(Check(program, 0), AllOf(HasSubstr("cuFFT"), HasSubstr("on the CPU")));
  std::filesystem::remove(folder_ / "libcufft.so.11");
  EXPECT_THAT(Check(program, 1), AllOf(HasSubstr("will not run"), HasSubstr("was not found")));
}

TEST_F(Checking, TellsStaticRuntimesApart) {
  const std::string main = "int main(void) { int out; cudaMalloc(&out); }";
  EXPECT_THAT(Check(Program("new", StaticRuntime(13) + main), 0), HasSubstr("CUDA 13, static"));
  EXPECT_THAT(Check(Program("old", StaticRuntime(10) + main), 1), HasSubstr("CUDA 10 or older"));
  EXPECT_THAT(Check(Program("bare", StaticRuntime(13) + main, {"-s"}), 1), HasSubstr("stripped"));
}

}  // namespace
}  // namespace ptxd::test
