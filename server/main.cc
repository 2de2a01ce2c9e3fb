// ptxd, the daemon.
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/time/clock.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <memory>
#include <tuple>
#include <variant>

#include "cache/rocks_store.h"
#include "server/engine.h"
#include "server/options.h"
#include "server/scratch.h"
#include "server/service.h"
#include "server/worker_pool.h"

namespace ptxd::server {
namespace {

constexpr int kMaxRequestBytes = 64 << 20;
constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr absl::Duration kTrimDelay = absl::Seconds(1);
// For connections to close once no call is left.
constexpr absl::Duration kCloseTime = absl::Milliseconds(500);
// A private daemon may be started just as the last one exits.
constexpr absl::Duration kHandOverTime = absl::Seconds(5);

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

// False if the time passed with no signal.
bool WaitForStopSignal(absl::Duration time) {
  const sigset_t signals = StopSignals();
  const timespec timeout = absl::ToTimespec(time);
  return sigtimedwait(&signals, nullptr, &timeout) > 0;
}

// Before any thread starts.
void PrepareProcess() {
  const sigset_t signals = StopSignals();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  // A closed output or a file past its size limit is a failed write, and no reason to end.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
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
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kWarning);
}

absl::StatusOr<std::unique_ptr<cache::Store>> OpenStore(const Options& options) {
  const uint64_t store_size = std::max(
      cache::kSmallestStore, options.max_cache_size - UsageLog::DiskShare(options.max_cache_size));
  const absl::Time deadline = absl::Now() + kHandOverTime;
  while (true) {
    auto store = cache::OpenRocksStore(options.data_dir, store_size);
    if (!absl::IsUnavailable(store.status()) || !options.is_on_demand() || absl::Now() > deadline ||
        !options.listen.CheckFree().ok() || WaitForStopSignal(kTick)) {
      return store;
    }
  }
}

// Differs once the file has been replaced, changed, moved or removed.
std::tuple<ino_t, time_t, long> Identity(const std::filesystem::path& file) {
  struct stat info = {};
  stat(file.c_str(), &info);
  return {info.st_ino, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
}

// Returns on a signal, or when the daemon is superseded or has been idle for long enough.
void WaitForEnd(const Options& options, const Activity& activity, const WorkerPool& pool,
                Engine& engine) {
  absl::Time last_busy = absl::Now();
  absl::Time next_trim = last_busy + kTrimDelay;
  int64_t seen = 0;
  while (!WaitForStopSignal(kTick) && !activity.draining) {
    const absl::Time now = absl::Now();
    const int64_t started = activity.started;
    if (std::exchange(seen, started) != started || activity.ended < started || !pool.IsIdle()) {
      last_busy = now;
      next_trim = now + kTrimDelay;
    }
    if (now - last_busy >= options.idle_exit) return;
    engine.ReleaseUnused(/*idle=*/now - last_busy >= kTrimDelay);
    if (now >= next_trim) {
      malloc_trim(0);
      next_trim = now + absl::Minutes(1);
    }
  }
}

// Refuses new calls and waits for the others. A second signal cuts that short. gRPC's own Shutdown
// would also wait for health watches, which never end.
void Drain(const Options& options, grpc::Server& server, Activity& activity) {
  server.GetHealthCheckService()->Shutdown();
  activity.draining = true;
  const absl::Time deadline = absl::Now() + options.drain_timeout;
  while (activity.ended < activity.started && absl::Now() < deadline) {
    if (WaitForStopSignal(kTick / 10)) break;
  }
  server.Shutdown(absl::ToChronoTime(absl::Now() + kCloseTime));
}

absl::Status Run(Options options) {
  const auto store = OpenStore(options);
  if (!store.ok()) return store.status();
  const auto scratch = Scratch::Create(options.data_dir);
  if (!scratch.ok()) return scratch.status();
  options.worker.scratch = (*scratch)->path();
  const auto pool = WorkerPool::Start(options.worker, options.workers, options.worker_idle);
  if (!pool.ok()) return pool.status();

  Activity activity;
  // After an upgrade or a move it could start no worker, while its clients would keep it alive.
  if (options.is_on_demand()) {
    activity.is_superseded = [&worker = options.worker.program,
                              first = Identity(options.worker.program)] {
      return Identity(worker) != first;
    };
  }
  UsageLog usage(options.data_dir, UsageLog::DiskShare(options.max_cache_size),
                 (*pool)->fingerprint());
  Engine engine(**store, **pool, usage);
  Service service(engine, activity);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options.listen.ForGrpc(), grpc::InsecureServerCredentials(), &port);
  // By default gRPC shares a port that is in use.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping during a call, to tell a long compile from a daemon that hangs.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.RegisterService(&service);
  if (absl::Status status = options.listen.CheckFree(); !status.ok()) return status;
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return absl::UnavailableError("cannot listen on " + options.listen.ForGrpc());
  server->GetHealthCheckService()->SetServingStatus(v1::Translator::service_full_name(), true);
  std::cout << "ptxd: listening on " << options.listen.ToString(port) << '\n' << std::flush;

  WaitForEnd(options, activity, **pool, engine);
  Drain(options, *server, activity);
  return absl::OkStatus();
}

}  // namespace
}  // namespace ptxd::server

int main(int argc, char** argv) {
  const auto options = ptxd::server::ParseOptions(argc, argv);
  if (const int* exit_status = std::get_if<int>(&options)) return *exit_status;
  ptxd::server::PrepareProcess();
  const absl::Status status = ptxd::server::Run(std::get<ptxd::server::Options>(options));
  if (!status.ok()) std::cerr << "ptxd: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
