// ptxd, the daemon.
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>
#include <variant>

#include "server/base/log.h"
#include "server/daemon.h"
#include "server/options.h"

namespace ptxd::server {
namespace {

// Before any thread starts.
void PrepareProcess() {
  BlockStopSignals();
  // A closed output or a file past its size limit is a failed write, and no reason to end.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  // Sent when a terminal closes, and to ask for a reload, which happens unasked.
  signal(SIGHUP, SIG_IGN);
  // If our parent ignored it, workers could not be waited for.
  signal(SIGCHLD, SIG_DFL);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // Left alone, glibc keeps up to 64 MiB of free memory in each of many arenas, where malloc_trim
  // does not reach it.
  mallopt(M_ARENA_MAX, 8);
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

}  // namespace
}  // namespace ptxd::server

int main(int argc, char** argv) {
  const auto options = ptxd::server::ParseOptions(argc, argv);
  if (const int* exit_status = std::get_if<int>(&options)) return *exit_status;
  ptxd::server::PrepareProcess();
  ptxd::server::StartLog(std::get<ptxd::server::Options>(options).log);
  const absl::Status status = ptxd::server::RunDaemon(std::get<ptxd::server::Options>(options));
  ptxd::server::FlushLog();
  if (!status.ok()) std::cerr << "ptxd: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
