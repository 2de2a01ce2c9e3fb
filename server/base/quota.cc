#include "server/base/quota.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

namespace ptxd::server {
namespace {

constexpr std::string_view kOverloadMark = "ptxd/overloaded";
constexpr absl::Duration kRetryDelay = absl::Milliseconds(500);
constexpr uint64_t kGroupShare = 7;

}  // namespace

absl::Status Overloaded(std::string_view limit) {
  absl::Status status = absl::ResourceExhaustedError(
      absl::StrCat("the daemon is overloaded: this client has its share of ", limit,
                   ". Try again in ", absl::FormatDuration(kRetryDelay)));
  status.SetPayload(kOverloadMark, {});
  return status;
}

std::optional<absl::Duration> RetryDelay(const absl::Status& status) {
  return status.GetPayload(kOverloadMark) ? std::optional(kRetryDelay) : std::nullopt;
}

Quota::Lease::~Lease() {
  if (amount_ == 0) return;
  const absl::MutexLock lock(quota_.mutex_);
  quota_.used_ -= amount_;
  Group& group = quota_.groups_.at(client_.group);
  if ((group.connections.at(client_.connection) -= amount_) == 0) {
    group.connections.erase(client_.connection);
  }
  if ((group.used -= amount_) == 0) quota_.groups_.erase(client_.group);
}

absl::Status Quota::Lease::Take(uint64_t amount) {
  if (amount == 0) return absl::OkStatus();
  const absl::MutexLock lock(quota_.mutex_);
  const uint64_t free = quota_.capacity_ - std::min(quota_.used_, quota_.capacity_);
  if (free == 0) return Overloaded(quota_.limit_);
  Group& group = quota_.groups_[client_.group];
  const auto held = group.connections.find(client_.connection);
  if (group.used >= kGroupShare * free ||
      (held != group.connections.end() && held->second >= std::min(free, quota_.most_for_one_))) {
    return Overloaded(quota_.limit_);
  }
  group.connections[client_.connection] += amount;
  group.used += amount;
  quota_.used_ += amount;
  amount_ += amount;
  return absl::OkStatus();
}

uint64_t Quota::used() const {
  const absl::MutexLock lock(mutex_);
  return used_;
}

}  // namespace ptxd::server
