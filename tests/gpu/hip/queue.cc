#include "tests/gpu/hip/queue.h"

#include <algorithm>
#include <condition_variable>
#include <thread>
#include <utility>

namespace ptxd::test_gpu {
namespace {

constexpr std::chrono::milliseconds kThreadLingers(200);

// For all queues, since their tasks wait for each other. Threads may outlive the process's exit.
std::mutex mutex;
std::condition_variable& changed = *new std::condition_variable;

}  // namespace

struct Queue::Task {
  std::shared_ptr<Queue> queue;  // Null once it is done.
  std::function<void()> work;
  std::vector<Ticket> others;
  std::chrono::steady_clock::time_point end;
};

Queue::Ticket Queue::Push(std::function<void()> work, std::vector<Ticket> others) {
  const std::lock_guard lock(mutex);
  tasks_.push_back(std::make_shared<Task>(shared_from_this(), std::move(work), std::move(others)));
  if (!std::exchange(has_thread_, true)) std::thread(&Queue::Serve, shared_from_this()).detach();
  changed.notify_all();
  return tasks_.back();
}

Queue::Ticket Queue::last() const {
  const std::lock_guard lock(mutex);
  return tasks_.empty() ? nullptr : tasks_.back();
}

bool Queue::IsDone(const Ticket& ticket) {
  const std::lock_guard lock(mutex);
  return !ticket || !ticket->queue;
}

void Queue::Wait(const Ticket& ticket) {
  std::unique_lock lock(mutex);
  while (ticket && ticket->queue) {
    const std::shared_ptr<Queue> queue = ticket->queue;
    while (ticket->queue && !queue->RunNext(lock)) changed.wait(lock);
  }
}

std::chrono::steady_clock::time_point Queue::EndOf(const Ticket& ticket) { return ticket->end; }

bool Queue::RunNext(std::unique_lock<std::mutex>& lock) {
  if (running_ || tasks_.empty()) return false;
  Task& task = *tasks_.front();
  std::erase_if(task.others, [](const Ticket& other) { return !other || !other->queue; });
  if (!task.others.empty()) return false;
  running_ = true;
  lock.unlock();
  std::exchange(task.work, nullptr)();
  lock.lock();
  running_ = false;
  task.end = std::chrono::steady_clock::now();
  task.queue.reset();
  tasks_.pop_front();
  changed.notify_all();
  return true;
}

void Queue::Serve() {
  std::unique_lock lock(mutex);
  while (RunNext(lock) || changed.wait_for(lock, kThreadLingers) != std::cv_status::timeout ||
         !tasks_.empty()) {
  }
  has_thread_ = false;
}

}  // namespace ptxd::test_gpu
