// Small C programs and libraries, built by the test and started by `ptxctl run`.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/support/process.h"

namespace ptxd::test {

using Words = std::vector<std::string>;

// What marks a copy of the static runtime of that major version. Its cudaRuntimeGetVersion gives 1.
std::string StaticRuntime(int major);

// Opens the library that its argument names, and calls its `show`.
inline constexpr char kOpener[] = R"(
  int main(int argc, char** argv) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (!library) return puts(dlerror()), 1;
    ((void (*)(void))dlsym(library, "show"))();
  })";

class LoaderTest : public testing::Test {
 protected:
  // Both give the file's path. A library's name is its soname too.
  std::string Program(const std::string& name, const std::string& source, Words flags = {});
  std::string Library(const std::string& name, const std::string& source, Words flags = {});

  // Links that library, and finds it by DT_RPATH, which outranks LD_LIBRARY_PATH.
  Words Needs(const std::string& library) const;

  Outcome Ptxctl(Words arguments, Environment environment = {}) const;
  // What the program prints. It must succeed, with nothing on stderr.
  std::string Output(const Words& command, const Environment& environment = {}) const;

  TempDir folder_;
};

}  // namespace ptxd::test
