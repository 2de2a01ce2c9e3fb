// Runs tasks on worker processes, each task once for all who wait for it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cache/store.h"
#include "server/base/monitor.h"
#include "server/base/quota.h"
#include "server/workers/fair_queue.h"
#include "server/workers/worker.h"

namespace ptxd::server {

// A request's place in the queue. It is taken at the first task, and lasts as long as this does.
struct Ticket {
  Caller caller;
  // The rest is the pool's.
  std::optional<Quota::Lease> lease;
  absl::Status admission;
};

// How a caller wants its tasks.
struct Demand {
  static Demand For(Caller caller, Priority priority, std::stop_token withdrawn = {}) {
    return {priority, std::move(withdrawn), std::make_shared<Ticket>(std::move(caller))};
  }

  const Caller& caller() const { return ticket->caller; }
  bool is_urgent() const { return priority == Priority::kInteractive; }

  Priority priority = Priority::kInteractive;
  // A task is CANCELLED if all who wait for it have withdrawn before it starts.
  std::stop_token withdrawn;
  std::shared_ptr<Ticket> ticket = std::make_shared<Ticket>();
};

// What a task made, or found that another had made.
struct Product {
  cache::Blob bytes;
  // If set, `bytes` is a worker::Result::Refusal whose places are in this source.
  std::optional<cache::Key> refused_in;
  // False if it came from the store.
  bool fresh = false;
};

using ProductCallback = std::function<void(const absl::StatusOr<Product>&)>;

// Safe to call from many threads.
class WorkerPool {
 public:
  struct Task {
    // Tasks with one key do the same thing, for the same tenant.
    cache::Key key;
    Demand demand;
    // How many compiles the caller waits for. Within a connection's tasks of one priority the
    // fewest go first, so that one kernel does not queue behind a library. Otherwise they start in
    // the order given.
    size_t compiles = 0;
    // A worker that holds this source is preferred.
    std::optional<cache::Key> source;
    // Runs on the worker's thread.
    std::function<absl::StatusOr<Product>(Worker&)> run;
  };

  struct Options {
    WorkerOptions worker;
    int workers = 0;
    // A process ends after this long without a task.
    absl::Duration idle_time;
    // Of requests that have tasks.
    uint64_t max_queue = 0;
  };

  struct Stats {
    uint64_t all_queued() const { return queued[0] + queued[1] + queued[2]; }

    // Tasks, by priority.
    std::array<uint64_t, 3> queued{};
    uint64_t requests = 0;
    uint64_t workers = 0;
    uint64_t busy = 0;
    uint64_t deaths = 0;
  };

  // Starts one process, to learn the fingerprint.
  static absl::StatusOr<std::unique_ptr<WorkerPool>> Start(Options options, Monitor& monitor);
  ~WorkerPool();

  // If a task with this key is waiting or running, joins that one and lends it this rank.
  // `done` is called once, usually on a worker's thread, and may submit more. If the queue has no
  // room for the request, all its tasks fail as Overloaded.
  void Submit(Task task, ProductCallback done);
  // Fails every task, present and future, and ends the processes.
  void Stop();

  const std::string& fingerprint() const { return shared_.fingerprint; }
  Stats GetStats() const;
  bool IsIdle() const;

 private:
  struct Waiter {
    ProductCallback done;
    Demand demand;
    FairQueue::Place place;
  };

  struct Flight {
    Task task;
    absl::Duration since;
    // The highest of its waiters'.
    Priority priority;
    std::vector<Waiter> waiters;
    // Set once it runs.
    std::optional<Client> payer;
  };

  struct Slot {
    absl::CondVar wake;
    Flight* flight = nullptr;
    // The worker's state when it last fell idle.
    bool running = false;
    std::optional<cache::Key> source;
    std::optional<std::string> tenant;
  };

  WorkerPool(Options options, Monitor& monitor);
  absl::Status Admit(const Task& task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Serve(Slot& slot);
  // False if the pool stops first. Ends the slot's process if it is idle for too long.
  bool AwaitFlight(Slot& slot, Worker& worker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Dispatch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Worker::Shared shared_;
  const absl::Duration idle_time_;
  Monitor& monitor_;
  Quota requests_;
  mutable absl::Mutex mutex_;
  std::vector<Slot> slots_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<cache::Key, std::unique_ptr<Flight>> flights_ ABSL_GUARDED_BY(mutex_);
  FairQueue queue_ ABSL_GUARDED_BY(mutex_);
  std::array<uint64_t, 3> queued_ ABSL_GUARDED_BY(mutex_) = {};
  uint64_t arrivals_ ABSL_GUARDED_BY(mutex_) = 0;
  // One for each slot.
  std::vector<std::thread> threads_;
};

}  // namespace ptxd::server
