// Runs tasks on worker processes, each task once for all who wait for it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "cache/store.h"
#include "server/worker.h"

namespace ptxd::server {

// A spare task leaves one worker idle, unless there is only one.
enum class Priority { kInteractive, kBackground, kSpare };

// How a caller wants its tasks.
struct Demand {
  Priority priority = Priority::kInteractive;
  // A task is CANCELLED if all who wait for it have withdrawn before it starts.
  std::stop_token withdrawn;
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
    // Tasks with one key do the same thing.
    cache::Key key;
    Demand demand;
    // How many compiles the caller waits for. Within a priority the fewest go first, so that one
    // kernel does not queue behind a library. Otherwise tasks start in the order given.
    size_t compiles = 0;
    // A worker that holds this source is preferred.
    std::optional<cache::Key> source;
    // Runs on the worker's thread.
    std::function<absl::StatusOr<Product>(Worker&)> run;
  };

  // Starts one process, to learn the fingerprint. A process ends after `idle_time` without a task.
  static absl::StatusOr<std::unique_ptr<WorkerPool>> Start(WorkerOptions options, int workers,
                                                           absl::Duration idle_time);
  ~WorkerPool();

  // If a task with this key is waiting or running, joins that one and lends it this rank.
  // `done` is called once, usually on a worker's thread, and may submit more.
  void Submit(Task task, ProductCallback done);
  // Fails every task, present and future, and ends the processes.
  void Stop();

  const std::string& fingerprint() const { return shared_.fingerprint; }
  uint64_t deaths() const { return shared_.deaths; }
  bool IsIdle() const;

 private:
  // Priority, compiles, and order of arrival.
  using Rank = std::tuple<Priority, size_t, uint64_t>;

  struct Waiter {
    ProductCallback done;
    std::stop_token withdrawn;
  };

  struct Flight {
    Task task;
    Rank rank;
    std::vector<Waiter> waiters;
  };

  struct Slot {
    std::thread thread;
    std::condition_variable wake;
    Flight* flight = nullptr;
    // The worker's state when it last fell idle.
    bool running = false;
    std::optional<cache::Key> source;
  };

  WorkerPool(WorkerOptions options, int workers, absl::Duration idle_time);
  void Serve(Slot& slot);
  void Dispatch();

  Worker::Shared shared_;
  const absl::Duration idle_time_;
  mutable std::mutex mutex_;
  std::vector<Slot> slots_;
  absl::flat_hash_map<cache::Key, std::unique_ptr<Flight>> flights_;
  std::map<Rank, Flight*> queue_;
  uint64_t arrivals_ = 0;
};

}  // namespace ptxd::server
