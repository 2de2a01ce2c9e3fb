// A few threads for work that may wait for the disk, which must not hold up gRPC's threads.
#pragma once

#include <absl/functional/any_invocable.h>
#include <absl/synchronization/mutex.h>

#include <deque>
#include <thread>
#include <vector>

namespace ptxd::server {

class Executor {
 public:
  explicit Executor(int threads);
  // Runs what was posted first.
  ~Executor();

  void Post(absl::AnyInvocable<void()> work);

 private:
  void Serve();

  absl::Mutex mutex_;
  std::deque<absl::AnyInvocable<void()>> queue_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace ptxd::server
