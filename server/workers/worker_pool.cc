#include "server/workers/worker_pool.h"

#include <absl/strings/str_cat.h>
#include <absl/synchronization/notification.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "server/base/clock.h"

namespace ptxd::server {
namespace {

constexpr size_t kMaxTasks = 1 << 20;

absl::Status ShuttingDown() { return absl::UnavailableError("the daemon is shutting down"); }

}  // namespace

absl::StatusOr<std::unique_ptr<WorkerPool>> WorkerPool::Start(Options options, Monitor& monitor) {
  std::unique_ptr<WorkerPool> pool(new WorkerPool(std::move(options), monitor));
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

WorkerPool::WorkerPool(Options options, Monitor& monitor)
    : shared_{.options = std::move(options.worker)},
      idle_time_(options.idle_time),
      monitor_(monitor),
      requests_(options.max_queue, absl::StrCat("the limit of ", options.max_queue,
                                                " requests in the queue (ptxd --max-queue)")),
      slots_(options.workers) {
  for (Slot& slot : slots_) threads_.emplace_back([this, &slot] { Serve(slot); });
}

WorkerPool::~WorkerPool() { Stop(); }

void WorkerPool::Submit(Task task, ProductCallback done) {
  absl::ReleasableMutexLock lock(mutex_);
  if (const absl::Status status = Admit(task); !status.ok()) {
    lock.Release();
    return done(status);
  }
  const cache::Key key = task.key;
  const Priority priority = task.demand.priority;
  // Warming keeps its order, which may be that of use.
  const size_t most = priority == Priority::kBackground ? 1 : SIZE_MAX;
  Waiter waiter{
      std::move(done),
      task.demand,
      {task.demand.caller().client, {priority, std::min(task.compiles, most), ++arrivals_}}};
  std::unique_ptr<Flight>& flight = flights_[key];
  if (!flight) {
    flight = std::make_unique<Flight>(std::move(task), Uptime(), priority);
  } else if (!flight->payer) {
    --queued_[static_cast<size_t>(flight->priority)];
  }
  if (!flight->payer) {
    flight->priority = std::min(flight->priority, priority);
    ++queued_[static_cast<size_t>(flight->priority)];
    queue_.Push(waiter.place, key);
  }
  flight->waiters.push_back(std::move(waiter));
  Dispatch();
}

absl::Status WorkerPool::Admit(const Task& task) {
  if (shared_.stopping) return ShuttingDown();
  Ticket& ticket = *task.demand.ticket;
  // Joining one task adds no work, so any number can wait for the same thing.
  if (!ticket.lease && (task.compiles > 1 || !flights_.contains(task.key))) {
    ticket.lease.emplace(requests_, ticket.caller.client);
    ticket.admission = flights_.size() < kMaxTasks
                           ? ticket.lease->Take(1)
                           : Overloaded("the limit of 1,048,576 jobs in the queue");
  }
  return ticket.admission;
}

void WorkerPool::Stop() {
  {
    const absl::MutexLock lock(mutex_);
    if (shared_.stopping.exchange(true)) return;
    for (Slot& slot : slots_) slot.wake.Signal();
  }
  for (std::thread& thread : threads_) thread.join();
  mutex_.lock();
  const auto waiting = std::exchange(flights_, {});
  mutex_.unlock();
  for (const auto& [key, flight] : waiting) {
    for (const Waiter& waiter : flight->waiters) waiter.done(ShuttingDown());
  }
}

WorkerPool::Stats WorkerPool::GetStats() const {
  const absl::MutexLock lock(mutex_);
  return {.queued = queued_,
          .requests = requests_.used(),
          .workers = slots_.size(),
          .busy = slots_.size() - std::ranges::count(slots_, nullptr, &Slot::flight),
          .deaths = shared_.deaths};
}

bool WorkerPool::IsIdle() const {
  const absl::MutexLock lock(mutex_);
  return flights_.empty();
}

bool WorkerPool::AwaitFlight(Slot& slot, Worker& worker) {
  const absl::Duration idle_end = Uptime() + idle_time_;
  while (slot.flight == nullptr && !shared_.stopping) {
    if (!worker.is_running()) {
      slot.wake.Wait(&mutex_);
    } else if (const absl::Duration left = idle_end - Uptime(); left > absl::ZeroDuration()) {
      slot.wake.WaitWithTimeout(&mutex_, left);
    } else {
      slot.running = false;
      slot.source.reset();
      slot.tenant.reset();
      mutex_.unlock();
      worker.Release();
      mutex_.lock();
    }
  }
  return slot.flight != nullptr;
}

void WorkerPool::Serve(Slot& slot) {
  Worker worker(shared_);
  mutex_.lock();
  while (AwaitFlight(slot, worker)) {
    const Task& task = slot.flight->task;
    absl::StatusOr<Product> product = absl::CancelledError();
    const absl::Duration start = Uptime();
    const auto has_withdrawn = [](const Waiter& it) {
      return it.demand.withdrawn.stop_requested();
    };
    if (!std::ranges::all_of(slot.flight->waiters, has_withdrawn)) {
      monitor_.NoteWait(start - slot.flight->since);
      mutex_.unlock();
      worker.Assign(task.demand.caller().user.tenant);
      product = task.run(worker);
      mutex_.lock();
    }
    queue_.NoteEnd(*slot.flight->payer, Uptime() - start);

    std::unique_ptr<Flight> landed = std::move(flights_.extract(task.key).mapped());
    slot.flight = nullptr;
    slot.running = worker.is_running();
    slot.source = worker.held_source();
    slot.tenant = worker.served();
    // The waiters go first, as the next step of their request may outrank all that is queued.
    mutex_.unlock();
    for (const Waiter& waiter : landed->waiters) waiter.done(product);
    landed.reset();
    mutex_.lock();
    Dispatch();
  }
  mutex_.unlock();
}

void WorkerPool::Dispatch() {
  while (const auto idle = std::ranges::count(slots_, nullptr, &Slot::flight)) {
    const std::optional<FairQueue::Front> front = queue_.Peek();
    if (!front || shared_.stopping) return;
    Flight* const flight = flights_.at(front->job).get();
    if (flight->priority == Priority::kSpare && slots_.size() > 1 && idle == 1) return;
    const auto merit = [&](const Slot& slot) {
      const bool is_free = !slot.tenant || slot.tenant == flight->task.demand.caller().user.tenant;
      return std::tuple(is_free, slot.source && slot.source == flight->task.source, slot.running);
    };
    Slot* best = nullptr;
    for (Slot& slot : slots_) {
      if (slot.flight == nullptr && (best == nullptr || merit(slot) > merit(*best))) best = &slot;
    }
    flight->payer = front->place.client;
    queue_.NoteStart(*flight->payer);
    for (const Waiter& waiter : flight->waiters) queue_.Erase(waiter.place);
    --queued_[static_cast<size_t>(flight->priority)];
    best->flight = flight;
    best->wake.Signal();
  }
}

}  // namespace ptxd::server
