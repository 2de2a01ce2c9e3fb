// Work that runs in order, beside the calling thread.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace ptxd::test_gpu {

// Safe to call from many threads. It has a thread only while it has work.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  struct Task;
  // Null stands for a task that is done.
  using Ticket = std::shared_ptr<Task>;

  // `work` runs after the queue's earlier work, and after `others`.
  Ticket Push(std::function<void()> work, std::vector<Ticket> others);
  Ticket last() const;

  static bool IsDone(const Ticket& ticket);
  // May run the task here, which saves two switches between threads.
  static void Wait(const Ticket& ticket);
  // The task must be done.
  static std::chrono::steady_clock::time_point EndOf(const Ticket& ticket);

 private:
  bool RunNext(std::unique_lock<std::mutex>& lock);
  void Serve();

  std::deque<Ticket> tasks_;
  bool running_ = false;
  bool has_thread_ = false;
};

}  // namespace ptxd::test_gpu
