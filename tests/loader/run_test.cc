// How `ptxctl run` gets our libraries into a program.
#include <filesystem>

#include "tests/loader/fixture.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using Running = LoaderTest;

const std::string kTheirs = "int cudaRuntimeGetVersion(int* out) { return *out = 1; }";
const std::string kShow = R"(
  int cudaRuntimeGetVersion(int*);
  void show(void) { int version = 0; cudaRuntimeGetVersion(&version); printf("%d", version / 1000); }
)";
const std::string kMain = "int main(void) { show(); }";

TEST_F(Running, OursOutranksARunPathInProgramsLibrariesAndChildren) {
  for (const std::string name : {"libcudart.so.12", "libcudart-9335f6a2.so.12"}) {
    const Words needs = Needs(Library(name, kTheirs));
    const std::string program = Program("program", kShow + kMain, needs);
    ASSERT_EQ(RunProgram({program}).out, "0");
    EXPECT_EQ(Output({program}), "12");
    EXPECT_EQ(Output({"sh", "-c", "$0; LD_LIBRARY_PATH= $0", program}), "1212");
    EXPECT_EQ(Output({Program("opener", kOpener), Library("plugin.so", kShow, needs)}), "12");
  }
}

TEST_F(Running, OursIsOpenedForAFullPathAndForANameWithNoVersion) {
  const std::string program = Program("program", R"(
    int main(int argc, char** argv) {
      int version = 0;
      ((int (*)(int*))dlsym(dlopen(argv[1], RTLD_NOW), "cudaRuntimeGetVersion"))(&version);
      printf("%d", version / 1000);
    })");
  const std::string theirs = Library("libcudart.so.12", kTheirs);
  std::filesystem::create_symlink(theirs, folder_ / "libcudart.so");
  EXPECT_EQ(Output({program, theirs}), "12");
  EXPECT_EQ(Output({program, folder_ / "libcudart.so"}), "12");
}

TEST_F(Running, AStaticRuntimeIsReplacedBeforeConstructorsRun) {
  const std::string early = kShow + "__attribute__((constructor)) void early(void) { show(); }";
  const std::string opener = Program("opener", kOpener);
  for (const auto& [theirs, ours] : {std::pair(11, "1212"), {12, "1212"}, {13, "1313"}}) {
    const std::string program = Program("program", (StaticRuntime(theirs) += early) + kMain);
    const std::string before = ReadFile(program);
    ASSERT_EQ(RunProgram({program}).out, "00");
    EXPECT_EQ(Output({program}), ours);
    EXPECT_EQ(ReadFile(program), before);
    const std::string library = Library("plugin.so", StaticRuntime(theirs) + early);
    EXPECT_EQ(Output({opener, library}), ours);
    EXPECT_EQ(Output({Program("user", "void show(void);" + kMain, Needs(library))}), ours);
  }
}

TEST_F(Running, FunctionsThatAreOnlyNamedLikeTheRuntimesStay) {
  const std::string source = "static " + kTheirs + kShow + "void* keep = dlopen;" + kMain;
  EXPECT_EQ(Output({Program("program", source)}), "0");
}

TEST_F(Running, ALibraryWithMuchStaticTlsStillLoads) {
  const std::string library = Library("big.so", R"(
    __attribute__((tls_model("initial-exec"))) __thread char room[100000];
    void show(void) { printf("%d", ++room[99999]); })");
  EXPECT_EQ(Output({Program("program", "void show(void);" + kMain, Needs(library))}), "1");
}

// As NVIDIA's libraries start.
const std::string kAsksForTable = R"(
  void show(void) {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW), *table;
    for (int i = 0; i < 2; ++i) ((int (*)(void**, char*))dlsym(driver, "cuGetExportTable"))(&table, "0123456789abcdef");
  })";

TEST_F(Running, ALibraryThatWeDoNotReplaceIsNamedOnlyWhenCalled) {
  const std::string cudnn = Library("libcudnn.so.9", kAsksForTable);
  EXPECT_EQ(Output({Program("links", "int main(void) { puts(\"fine\"); }", Needs(cudnn))}),
            "fine\n");
  const Outcome called = Ptxctl({"run", "--", Program("opener", kOpener), cudnn});
  EXPECT_THAT(called.err,
              AllOf(StartsWith("ptxd: the program called cuDNN"), HasSubstr("enabled")));
  EXPECT_EQ(std::ranges::count(called.err, '\n'), 1);
}

TEST_F(Running, AStrippedLibraryIsToldWhatToDo) {
  const std::string library = Library("plugin.so", StaticRuntime(12) + kAsksForTable, {"-s"});
  EXPECT_THAT(Ptxctl({"run", "--", Program("opener", kOpener), library}).err,
              AllOf(HasSubstr("plugin.so"), HasSubstr("stripped"), HasSubstr("-cudart shared")));
}

TEST_F(Running, CachesOfCompiledKernelsAreKeptApart) {
  const Words echo = {"sh", "-c", "echo $TRITON_CACHE_DIR; sh -c 'echo $CUPY_CACHE_DIR'"};
  EXPECT_EQ(Output(echo, {{"CUPY_CACHE_DIR", folder_ / "mine"}}),
            folder_ / "cache/ptxd-jit/triton\n" + folder_ / "mine/ptxd-jit\n");
}

}  // namespace
}  // namespace ptxd::test
