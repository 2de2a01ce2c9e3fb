// The test GPU's own guard, on which the tests of calls at exit rely.
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

void* library;
std::string& exports = *new std::string;

void CallEachInAChild() {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::istringstream names(exports);
  for (std::string name; names >> name;) {
    if (!name.starts_with("hip")) continue;
    const pid_t child = fork();
    if (child == 0) _exit(reinterpret_cast<int (*)()>(dlsym(library, name.c_str()))());
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT) continue;
    std::fprintf(stderr, "%s did not abort\n", name.c_str());
    _exit(1);
  }
}

TEST(TestGpu, EveryCallAfterItsTeardownAborts) {
  SHIM_ONLY();
  const std::string path = TreePath("lib/test-gpu/libamdhip64.so.6");
  EXPECT_SAID(InNewProcess({},
                           [&] {
                             exports = RunProgram({PTXD_ENV "/bin/llvm-nm", "-DUj", path}).out;
                             std::atexit(CallEachInAChild);
                             library = dlopen(path.c_str(), RTLD_NOW);
                           }),
              testing::ContainsRegex("torn itself down at exit.*hipFree\\("));
}

}  // namespace
}  // namespace ptxd::test
