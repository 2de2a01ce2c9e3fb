#include "client/nvml/gpus.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "client/common/posix.h"
#include "client/common/spawn.h"

namespace ptxd::nvml {
namespace {

using client::Error;
using client::ErrorKind;

client::Result<std::string> RunHelper() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&RunHelper), &self);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return SystemError(ErrorKind::kUnavailable, "cannot start", "ptxd-gpus", errno);
  }
  const client::Fd from(ends[0]);
  {
    const client::Fd to(ends[1]);
    std::error_code ignored;
    client::Command command{
        .arguments = {client::InstallRoot(self.dli_fname, 2) + "/libexec/ptxd/ptxd-gpus"},
        .directory = std::filesystem::current_path(ignored),
        .descriptor = to.get()};
    if (command.directory.empty()) command.directory = "/";
    // It must find the HIP that the program would.
    if (const char* path = std::getenv("LD_LIBRARY_PATH")) {
      command.environment.push_back(std::string("LD_LIBRARY_PATH=") + path);
    }
    if (auto error = SpawnDetached(command)) return *error;
  }
  std::string report;
  char chunk[4096];
  for (ssize_t count = 0;
       (count = TEMP_FAILURE_RETRY(read(from.get(), chunk, sizeof chunk))) > 0;) {
    report.append(chunk, count);
  }
  return report;
}

}  // namespace

client::Result<std::vector<Gpu>> ListGpus() {
  const auto report = RunHelper();
  if (!report.ok()) return report.error();
  if (report->empty())
    return Error{ErrorKind::kUnavailable, "HIP crashed while it listed the GPUs"};
  if (report->front() != '\n') {
    return Error{ErrorKind::kUnavailable, report->substr(0, report->find('\n'))};
  }
  std::vector<Gpu> gpus((report->size() - 1) / sizeof(Gpu));
  if (!gpus.empty()) std::memcpy(gpus.data(), report->data() + 1, gpus.size() * sizeof(Gpu));
  return gpus;
}

}  // namespace ptxd::nvml
