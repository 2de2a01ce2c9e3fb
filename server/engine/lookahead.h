// Compiles the rest of the modules that programs have begun to use, on spare workers.
#pragma once

#include <absl/synchronization/mutex.h>

#include <deque>

#include "cache/store.h"
#include "server/base/executor.h"
#include "server/engine/builder.h"
#include "server/store/keys.h"

namespace ptxd::server {

// Takes one module at a time, so it holds one source in memory. Safe to call from many threads.
class Lookahead {
 public:
  // With this many waiting, a module is passed over until it misses again.
  static constexpr size_t kMaxModules = 256;

  Lookahead(Builder& builder, Executor& executor) : builder_(builder), executor_(executor) {}

  void Add(const cache::Key& source, const Variant& variant);

 private:
  void StartFirst();

  Builder& builder_;
  Executor& executor_;
  absl::Mutex mutex_;
  // The first is under way.
  std::deque<Request> modules_;
};

}  // namespace ptxd::server
