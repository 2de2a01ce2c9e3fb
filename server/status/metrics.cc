#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <fstream>
#include <utility>
#include <vector>

#include "server/status/render.h"

namespace ptxd::server {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Families {
 public:
  // The samples that follow belong to it.
  Families& Add(MetricType type, const char* name, const char* help) {
    all_.push_back({name, help, type});
    return *this;
  }
  Families& Counter(const char* name, const char* help) {
    return Add(MetricType::Counter, name, help);
  }
  Families& Gauge(const char* name, const char* help) { return Add(MetricType::Gauge, name, help); }

  Families& Sample(auto number, Labels labels = {}) {
    const auto value = static_cast<double>(number);
    all_.back().metric.push_back({.label = std::move(labels), .counter{value}, .gauge{value}});
    return *this;
  }

  void Histogram(const char* name, const char* help, const prometheus::ClientMetric& metric) {
    all_.push_back({name, help, MetricType::Histogram, {metric}});
  }

  std::string Serialize() const { return prometheus::TextSerializer().Serialize(all_); }

 private:
  std::vector<prometheus::MetricFamily> all_;
};

void AddEvents(Families& out, const Monitor::Report& events) {
  out.Counter("ptxd_hits_total", "Translate requests answered without compiling.")
      .Sample(events.hits);
  out.Counter("ptxd_misses_total", "Other Translate requests.").Sample(events.misses);
  out.Counter("ptxd_compiles_total", "Units compiled.").Sample(events.compiles);
  out.Histogram("ptxd_compile_seconds", "The time to compile a unit.", events.compile_seconds);
  out.Counter("ptxd_saved_seconds_total", "An estimate of the compile time that hits spared.")
      .Sample(events.saved_seconds);
  out.Histogram("ptxd_queue_wait_seconds", "A job's wait for a worker.", events.wait_seconds);
  out.Counter("ptxd_cache_write_failures_total", "Entries that could not be stored.")
      .Sample(events.write_failures);
  out.Counter("ptxd_calls_total", "Calls that have ended.");
  for (const auto& [call, count] : events.calls) {
    out.Sample(count, {{"method", std::string(call.first)},
                       {"code", absl::StatusCodeToString(call.second)}});
  }
  out.Counter("ptxd_refused_kernels_total", "Kernels refused, by the most frequent causes.");
  for (const auto& [cause, count] : events.causes) out.Sample(count, {{"cause", cause}});
}

void AddPool(Families& out, const WorkerPool::Stats& pool) {
  out.Gauge("ptxd_queue_jobs", "Jobs that wait for a worker.");
  for (size_t i = 0; const char* priority : {"interactive", "background", "spare"}) {
    out.Sample(pool.queued[i++], {{"priority", priority}});
  }
  out.Gauge("ptxd_queue_requests", "Requests that count toward --max-queue.").Sample(pool.requests);
  out.Gauge("ptxd_workers", "How many jobs can run at once.").Sample(pool.workers);
  out.Gauge("ptxd_workers_busy", "Jobs running.").Sample(pool.busy);
  out.Counter("ptxd_worker_deaths_total", "Workers that crashed or passed a limit.")
      .Sample(pool.deaths);
}

void AddShared(Families& out, const Entries::SharedStats& shared) {
  out.Counter("ptxd_shared_reads_total", "Look-ups in the shared tier.")
      .Sample(shared.reads.hits, {{"result", "hit"}})
      .Sample(shared.reads.misses, {{"result", "miss"}})
      .Sample(shared.reads.corrupt, {{"result", "corrupt"}})
      .Sample(shared.reads.errors, {{"result", "error"}});
  out.Counter("ptxd_shared_writes_total", "Writes to the shared tier.")
      .Sample(shared.writes.written, {{"result", "ok"}})
      .Sample(shared.writes.errors, {{"result", "error"}})
      .Sample(shared.writes.dropped, {{"result", "dropped"}});
  out.Gauge("ptxd_shared_backlog", "Entries that wait to be written to the shared tier.")
      .Sample(shared.writes.backlog);
  out.Gauge("ptxd_shared_up", "Whether the shared tier answers.").Sample(shared.reads.is_up);
}

uint64_t ResidentBytes() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

}  // namespace

std::string RenderMetrics(const Snapshot& snapshot) {
  Families out;
  AddEvents(out, snapshot.events);
  AddPool(out, snapshot.pool);
  if (snapshot.shared) AddShared(out, *snapshot.shared);
  const cache::Store::Stats& store = snapshot.store;
  out.Counter("ptxd_evictions_total", "Entries evicted to make room.").Sample(store.evictions);
  out.Counter("ptxd_damaged_total", "Entries dropped as damaged.").Sample(store.damaged);
  out.Gauge("ptxd_cache_entries", "Entries in the local store.").Sample(store.entries);
  out.Gauge("ptxd_cache_bytes", "Their size.").Sample(store.bytes);
  out.Gauge("ptxd_cache_limit_bytes", "--max-cache-size.").Sample(snapshot.max_cache_size);
  out.Gauge("ptxd_calls_active", "Calls under way.").Sample(snapshot.active_calls);
  out.Gauge("ptxd_build_info", "The toolchain.").Sample(1, {{"fingerprint", snapshot.fingerprint}});
  out.Gauge("process_resident_memory_bytes", "Without the workers'.").Sample(ResidentBytes());
  return out.Serialize();
}

}  // namespace ptxd::server
