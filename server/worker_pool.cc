#include "server/worker_pool.h"

#include <absl/synchronization/notification.h>

#include <algorithm>
#include <utility>

namespace ptxd::server {
namespace {

absl::Status ShuttingDown() { return absl::UnavailableError("the daemon is shutting down"); }

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerPool>> WorkerPool::Start(WorkerOptions options, int workers,
                                                              absl::Duration idle_time) {
  std::unique_ptr<WorkerPool> pool(new WorkerPool(std::move(options), workers, idle_time));
  absl::Status status;
  absl::Notification started;
  const auto start = [&](Worker& worker) {
    status = worker.Start();
    return Product{};
  };
  pool->Submit({.run = start}, [&](const auto&) { started.Notify(); });
  started.WaitForNotification();
  if (!status.ok()) return status;
  return pool;
}

WorkerPool::WorkerPool(WorkerOptions options, int workers, absl::Duration idle_time)
    : shared_{.options = std::move(options)}, idle_time_(idle_time), slots_(workers) {
  for (Slot& slot : slots_) slot.thread = std::thread([this, &slot] { Serve(slot); });
}

WorkerPool::~WorkerPool() { Stop(); }

void WorkerPool::Submit(Task task, ProductCallback done) {
  std::unique_lock lock(mutex_);
  if (shared_.stopping) {
    lock.unlock();
    return done(ShuttingDown());
  }
  // Warming keeps its order, which may be that of use.
  const size_t most = task.demand.priority == Priority::kBackground ? 1 : SIZE_MAX;
  const Rank rank{task.demand.priority, std::min(task.compiles, most), ++arrivals_};
  Waiter waiter{std::move(done), task.demand.withdrawn};
  std::unique_ptr<Flight>& flight = flights_[task.key];
  if (!flight) {
    flight = std::make_unique<Flight>(Flight{.task = std::move(task), .rank = rank});
    queue_[rank] = flight.get();
  } else if (rank < flight->rank && queue_.erase(flight->rank) > 0) {
    flight->rank = rank;
    queue_[rank] = flight.get();
  }
  flight->waiters.push_back(std::move(waiter));
  Dispatch();
}

void WorkerPool::Stop() {
  std::unique_lock lock(mutex_);
  if (shared_.stopping.exchange(true)) return;
  const auto waiting = std::exchange(queue_, {});
  lock.unlock();
  for (Slot& slot : slots_) slot.wake.notify_one();
  for (Slot& slot : slots_) slot.thread.join();
  for (const auto& [rank, flight] : waiting) {
    for (const Waiter& waiter : flight->waiters) waiter.done(ShuttingDown());
  }
}

bool WorkerPool::IsIdle() const {
  const std::lock_guard lock(mutex_);
  return flights_.empty();
}

void WorkerPool::Serve(Slot& slot) {
  Worker worker(shared_);
  std::unique_lock lock(mutex_);
  while (true) {
    const auto woken = [&] { return slot.flight != nullptr || shared_.stopping; };
    if (!slot.wake.wait_for(lock, absl::ToChronoMilliseconds(idle_time_), woken)) {
      slot.running = false;
      slot.source.reset();
      lock.unlock();
      worker.Release();
      lock.lock();
      slot.wake.wait(lock, woken);
    }
    if (slot.flight == nullptr) return;

    const Task& task = slot.flight->task;
    absl::StatusOr<Product> product = absl::CancelledError();
    if (!std::ranges::all_of(slot.flight->waiters, &std::stop_token::stop_requested,
                             &Waiter::withdrawn)) {
      lock.unlock();
      product = task.run(worker);
      lock.lock();
    }

    std::unique_ptr<Flight> landed = std::move(flights_.extract(task.key).mapped());
    slot.flight = nullptr;
    slot.running = worker.is_running();
    slot.source = worker.held_source();
    // The waiters go first, as the next step of their request may outrank all that is queued.
    lock.unlock();
    for (const Waiter& waiter : landed->waiters) waiter.done(product);
    landed.reset();
    lock.lock();
    Dispatch();
  }
}

void WorkerPool::Dispatch() {
  while (!queue_.empty()) {
    Flight* const flight = queue_.begin()->second;
    const auto merit = [&](const Slot& slot) {
      return std::pair(slot.source && slot.source == flight->task.source, slot.running);
    };
    Slot* best = nullptr;
    for (Slot& slot : slots_) {
      if (slot.flight == nullptr && (best == nullptr || merit(slot) > merit(*best))) best = &slot;
    }
    if (best == nullptr) return;
    if (std::get<Priority>(flight->rank) == Priority::kSpare && slots_.size() > 1 &&
        std::ranges::count(slots_, nullptr, &Slot::flight) == 1) {
      return;
    }
    queue_.erase(queue_.begin());
    best->flight = flight;
    best->wake.notify_one();
  }
}

}  // namespace ptxd::server
