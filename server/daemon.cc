#include "server/daemon.h"

#include <absl/cleanup/cleanup.h>
#include <grpc/support/time.h>
#include <grpcpp/grpcpp.h>
#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <iostream>
#include <memory>
#include <tuple>

#include "cache/local/rocks_store.h"
#include "server/admin/service.h"
#include "server/base/clock.h"
#include "server/base/resources.h"
#include "server/engine/engine.h"
#include "server/rpc/listener.h"
#include "server/rpc/service.h"
#include "server/rpc/standard_services.h"
#include "server/status/http.h"
#include "server/store/scratch.h"

namespace ptxd::server {
namespace {

constexpr int kMaxRequestBytes = 64 << 20;
constexpr int kMaxCallsOfAConnection = 4096;
constexpr absl::Duration kReloadInterval = absl::Milliseconds(500);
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

absl::StatusOr<std::unique_ptr<cache::LocalStore>> OpenStore(const Options& options) {
  const uint64_t size = options.max_cache_size;
  const uint64_t journal_size =
      options.s3.bucket.empty() ? 0 : cache::SharedWriter::DiskShare(size);
  const uint64_t store_size =
      std::max(cache::kSmallestStore, size - UsageLog::DiskShare(size) - journal_size);
  const absl::Duration deadline = Uptime() + kHandOverTime;
  while (true) {
    auto store = cache::OpenRocksStore(options.data_dir, store_size);
    if (!absl::IsUnavailable(store.status()) || !options.is_on_demand() || Uptime() > deadline ||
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

// After an upgrade or a move, a daemon that clients start could start no worker, while they would
// keep it alive.
std::function<bool()> SupersessionCheck(const Options& options) {
  if (!options.is_on_demand()) return nullptr;
  return [worker = options.worker.program, first = Identity(options.worker.program)] {
    return Identity(worker) != first;
  };
}

// The stall limit for a whole connection.
absl::Duration Patience(const Options& options) {
  return std::clamp(options.calls.stall_timeout, absl::Seconds(1), absl::Hours(2));
}

void Configure(grpc::ServerBuilder& builder, const Options& options) {
  // Clients ping during a call, to tell a long compile from a daemon that hangs.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // Cancelling a call does not free what is on its way to a client that has frozen or vanished.
  const auto patience = static_cast<int>(absl::ToInt64Milliseconds(Patience(options)));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, patience);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, patience);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, patience);
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", patience);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsOfAConnection);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
}

// The main thread's work while the daemon serves.
struct Keeper {
  // False on a signal.
  bool Tick(absl::Duration time = kTick) {
    desk.CancelStalled();
    if (Uptime() >= next_reload) {
      for (WatchedFiles* it : files) it->Poll();
      next_reload = Uptime() + kReloadInterval;
    }
    return !WaitForStopSignal(time);
  }

  // Returns on a signal, or when the daemon is superseded or has been idle for long enough.
  void WaitForEnd(const WorkerPool& pool, Engine& engine) {
    absl::Duration last_busy = Uptime();
    absl::Duration next_trim = last_busy + kTrimDelay;
    uint64_t seen = 0;
    while (Tick() && !desk.is_draining()) {
      const absl::Duration now = Uptime();
      const uint64_t started = desk.started();
      if (std::exchange(seen, started) != started || desk.active() > 0 || !pool.IsIdle()) {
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

  // Lets a proxy notice, then refuses new calls and waits for the others. A second signal cuts that
  // short. gRPC's own Shutdown would also wait for health watches, which never end.
  void Drain(HealthService& health) {
    Log(LogLevel::kInfo, "draining");
    health.StopServing();
    bool patient = true;
    for (const absl::Duration end = Uptime() + options.drain_delay; patient && Uptime() < end;) {
      patient = Tick();
    }
    desk.StartDraining();
    const absl::Duration deadline = Uptime() + options.drain_timeout;
    while (patient && desk.active() > 0 && Uptime() < deadline) patient = Tick(kTick / 10);
  }

  const Options& options;
  FrontDesk& desk;
  std::vector<WatchedFiles*> files;
  absl::Duration next_reload;
};

void ShutDown(grpc::Server& server) {
  const gpr_timespec time =
      gpr_time_from_millis(absl::ToInt64Milliseconds(kCloseTime), GPR_TIMESPAN);
  server.Shutdown(gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), time));
}

void Announce(const Options& options, int port, const Http& http, const std::string& fingerprint) {
  const std::string address = options.listen.ToString(port);
  std::string lines = "ptxd: listening on " + address + '\n';
  if (options.http)
    lines += "ptxd: status page on http://" + options.http->ToString(http.port()) + "/\n";
  std::cout << lines << std::flush;
  Log(LogLevel::kInfo, "ready",
      {{"address", address}, {"fingerprint", fingerprint}, {"bucket", options.s3.bucket}});
  if (!options.auth.tokens.empty() && options.tls.certificate.empty() &&
      !options.listen.IsLocal()) {
    Log(LogLevel::kWarning, "tokens cross the network in the clear, as there is no --tls-cert");
  }
}

}  // namespace

void BlockStopSignals() {
  const sigset_t signals = StopSignals();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

absl::Status RunDaemon(Options options) {
  const auto objects = options.s3.bucket.empty() ? nullptr : cache::OpenS3Store(options.s3);
  if (!objects.ok()) return objects.status();
  Tls tls(options.tls);
  Auth auth(options.auth);
  Http http(/*page_is_public=*/options.insecure);
  const DescriptorShares descriptors = ShareDescriptors(options.workers);
  absl::Status status = tls.files().Load();
  status.Update(auth.files().Load());
  // Before the store, which may take long to open.
  if (status.ok() && options.http)
    status = http.Listen(*options.http, descriptors.http_connections);
  if (!status.ok()) return status;

  const auto store = OpenStore(options);
  if (!store.ok()) return store.status();
  const auto scratch = Scratch::Create((*store)->folder());
  if (!scratch.ok()) return scratch.status();
  options.worker.scratch = (*scratch)->path();
  options.worker.scratch_owner = (*scratch)->owner();
  Monitor monitor;
  const auto pool = WorkerPool::Start(
      {options.worker, options.workers, options.worker_idle, options.max_queue}, monitor);
  if (!pool.ok()) return pool.status();
  const std::string& fingerprint = (*pool)->fingerprint();
  Entries entries(**store, fingerprint, monitor);
  if (*objects) entries.Share(**objects, cache::SharedWriter::DiskShare(options.max_cache_size));
  UsageLog usage((*store)->folder(), UsageLog::DiskShare(options.max_cache_size), fingerprint);
  FrontDesk desk(auth, monitor, options.calls, SupersessionCheck(options));
  Engine engine(entries, **pool, usage, monitor);
  Service service(engine, desk);
  Admin admin(entries, usage);
  AdminService admin_service(admin, std::bind_front(&FrontDesk::Serve, &desk));
  HealthService health(desk);

  RegisterReflection();
  grpc::ServerBuilder builder;
  std::unique_ptr<grpc::experimental::PassiveListener> sink;
  builder.experimental().AddPassiveListener(tls.Credentials(options.auth.tokens.empty()), sink);
  Configure(builder, options);
  LimitReflectionStalls(builder, desk);
  builder.RegisterService(&service);
  builder.RegisterService(&admin_service);
  builder.RegisterService(&health);
  if (status = options.listen.CheckFree(); !status.ok()) return status;
  if (!options.beyond_loopback.empty() && !options.listen.IsLocal()) {
    return absl::FailedPreconditionError(options.beyond_loopback);
  }
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return absl::InternalError("cannot start gRPC");
  auto listener = Listener::Start(options.listen, *sink,
                                  {.first_descriptor = descriptors.first_connection,
                                   .asks_for_users = options.auth.owner.has_value(),
                                   .patience = Patience(options)});
  if (!listener.ok()) return listener.status();

  std::atomic<bool> is_ready = true;
  http.Show([&] {
    Snapshot snapshot = engine.TakeSnapshot();
    snapshot.max_cache_size = options.max_cache_size;
    snapshot.active_calls = desk.active();
    snapshot.is_ready = is_ready;
    return snapshot;
  });
  const absl::Cleanup hider = [&] { http.Show(nullptr); };
  Announce(options, (*listener)->port(), http, fingerprint);

  Keeper keeper{options, desk, {&tls.files(), &auth.files()}};
  keeper.WaitForEnd(**pool, engine);
  is_ready = false;
  keeper.Drain(health);
  listener->reset();
  ShutDown(*server);
  return absl::OkStatus();
}

}  // namespace ptxd::server
