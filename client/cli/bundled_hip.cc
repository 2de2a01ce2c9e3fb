#include "client/cli/bundled_hip.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "client/common/posix.h"
#include "client/shim/hip.h"

namespace ptxd::client {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// A child tries, since a runtime that proves unfit cannot be unloaded. It answers through a pipe,
// as SIGCHLD may be ignored.
bool SystemLacksHip() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) < 0) return false;
  const Fd answer(ends[0]);
  const pid_t child = fork();
  if (child == 0) {
    if (!shim::LoadHip().empty()) WriteAll(ends[1], "n");
    _exit(0);
  }
  close(ends[1]);
  char byte = 0;
  const bool lacks = TEMP_FAILURE_RETRY(read(answer.get(), &byte, 1)) == 1;
  if (child > 0) waitpid(child, nullptr, 0);
  return lacks;
}

}  // namespace

void UseBundledHipIfNeeded(const std::string& root) {
  const std::string hip = root + "/lib/hip/libamdhip64.so.6";
  if (!Variable("PTXD_HIP_LIBRARY").empty() || access(hip.c_str(), R_OK) != 0 ||
      !SystemLacksHip()) {
    return;
  }
  setenv("PTXD_HIP_LIBRARY", hip.c_str(), 1);
  // A process has one libstdc++, and the system's may be too old for this HIP. The loader splits
  // the list at spaces too.
  const std::string library = root + "/libexec/ptxd/lib/libstdc++.so.6";
  if (library.find_first_of(" :") != std::string::npos) return;
  const std::string others = Variable("LD_PRELOAD");
  setenv("LD_PRELOAD", (others.empty() ? library : others + ":" + library).c_str(), 1);
}

}  // namespace ptxd::client
