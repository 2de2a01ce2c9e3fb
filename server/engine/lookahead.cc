#include "server/engine/lookahead.h"

#include <algorithm>

#include "server/engine/warm.h"

namespace ptxd::server {

void Lookahead::Add(const cache::Key& source, const Variant& variant) {
  const auto is_same = [&](const Request& other) {
    return other.source == source && other.variant.target == variant.target &&
           other.variant.wave_mode == variant.wave_mode;
  };
  const absl::MutexLock lock(mutex_);
  if (modules_.size() == kMaxModules || std::ranges::any_of(modules_, is_same)) return;
  modules_.push_back({source, variant});
  if (modules_.size() == 1) StartFirst();
}

void Lookahead::StartFirst() {
  // A failure is met again, and reported, if the kernel is ever asked for.
  const auto done = [this](const absl::Status&) {
    const absl::MutexLock lock(mutex_);
    modules_.pop_front();
    if (!modules_.empty()) StartFirst();
  };
  executor_.Post([this, done, module = modules_.front()] {
    const Caller caller{.user = {.tenant = builder_.keys().tenant()}};
    StartWarming(builder_, {module.source, module.variant}, Demand::For(caller, Priority::kSpare),
                 {.progress = [](const auto&) {}, .done = done});
  });
}

}  // namespace ptxd::server
