// Compiles the rest of the modules that programs have begun to use, on spare workers.
#pragma once

#include <absl/synchronization/mutex.h>

#include <deque>

#include "cache/store.h"
#include "server/base/executor.h"
#include "server/engine/builder.h"
#include "server/store/keys.h"

namespace ptxd::server {

// Serves the builder's tenant. Takes one module at a time, so it holds one source in memory. Safe
// to call from many threads.
class Lookahead {
 public:
  // With this many waiting, a module is passed over until it misses again.
  static constexpr size_t kMaxModules = 256;

  Lookahead(Builder& builder, Executor& executor) : builder_(builder), executor_(executor) {}

  void Add(const cache::Key& source, const Variant& variant);

 private:
  void StartFirst() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Builder& builder_;
  Executor& executor_;
  absl::Mutex mutex_;
  // The first is under way.
  std::deque<Request> modules_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ptxd::server
