#include "cache/shared/reader.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "cache/shared/object.h"

namespace ptxd::cache {
namespace {

constexpr int kThreads = 16;
constexpr absl::Duration kProbeInterval = absl::Milliseconds(500);
// A failure this quick is worth another try: a connection that had closed, or a busy store.
constexpr std::chrono::milliseconds kRetryWindow(500);
constexpr absl::Duration kRetryPause = absl::Milliseconds(50);
constexpr int kTries = 3;
// A miss makes up to six reads in turn. A store is slow if this many would take its timeout.
constexpr int kReadsInATimeout = 8;
constexpr absl::Duration kWatchInterval = absl::Milliseconds(50);
// In timeouts. It covers the upload and the analysis between the reads of a miss.
constexpr int kAccountLife = 5;

}  // namespace

SharedReader::SharedReader(ObjectStore& objects)
    : objects_(objects), timeout_(absl::ToChronoNanoseconds(objects.timeout())) {
  for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this] { Serve(); });
  threads_.emplace_back([this] { Probe(); });
  threads_.emplace_back([this] { Watch(); });
}

SharedReader::~SharedReader() { Stop(); }

void SharedReader::Read(const std::string& name, const Key& account, bool urgent, Callback done) {
  {
    const absl::MutexLock lock(mutex_);
    const auto spent = accounts_.find(account);
    if (stats_.is_up && !stopping_ &&
        (spent == accounts_.end() || spent->second.waited < timeout_)) {
      Flight& flight = flights_[name];
      if (urgent || flight.waiters.empty()) (urgent ? urgent_ : patient_).push_back(name);
      flight.waiters.push_back({account, std::move(done)});
      return;
    }
    ++stats_.errors;
  }
  done(std::nullopt);
}

void SharedReader::CloseAccount(const Key& account) {
  const absl::MutexLock lock(mutex_);
  // Other misses of the same source may be waiting on it still.
  const auto found = accounts_.find(account);
  if (found != accounts_.end() && !found->second.is_waiting) accounts_.erase(found);
}

void SharedReader::Stop() {
  {
    const absl::MutexLock lock(mutex_);
    if (std::exchange(stopping_, true)) return;
  }
  for (std::thread& thread : threads_) thread.join();
}

SharedReader::Stats SharedReader::stats() const {
  const absl::MutexLock lock(mutex_);
  return stats_;
}

void SharedReader::Serve() {
  const auto has_work = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !urgent_.empty() || !patient_.empty();
  };
  while (true) {
    std::string name;
    bool tries = false;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
      std::deque<std::string>& queue = urgent_.empty() ? patient_ : urgent_;
      if (queue.empty()) return;
      name = std::move(queue.front());
      queue.pop_front();
      const auto flight = flights_.find(name);
      if (flight == flights_.end() || flight->second.sent) continue;
      flight->second.sent = Clock::now();
      tries = stats_.is_up && !stopping_;
      stats_.errors += !tries;
    }
    const std::optional<Found> found = tries ? Fetch(name) : std::nullopt;
    Flight flight;
    {
      const absl::MutexLock lock(mutex_);
      flight = std::move(flights_.extract(name).mapped());
      if (tries) last_was_slow_ = IsSlow(flight);
      for (const Waiter& waiter : flight.waiters) {
        if (found) accounts_.erase(waiter.account);
      }
    }
    for (const Waiter& waiter : flight.waiters) waiter.done(found);
  }
}

std::optional<SharedReader::Found> SharedReader::Fetch(const std::string& name) {
  const auto on_flowing = [&] {
    const absl::MutexLock lock(mutex_);
    flights_.at(name).is_flowing = true;
  };
  const Clock::time_point last_retry = Clock::now() + kRetryWindow;
  auto object = objects_.Get(name, on_flowing);
  for (int tries = 1;
       absl::IsUnavailable(object.status()) && tries < kTries && Clock::now() < last_retry;
       ++tries) {
    absl::SleepFor(tries * kRetryPause);
    object = objects_.Get(name, on_flowing);
  }
  const bool exists = object.ok() && object->has_value();
  const auto bytes = exists ? UnwrapObject(name, std::move((*object)->bytes)) : std::nullopt;

  const absl::MutexLock lock(mutex_);
  if (bytes) {
    ++stats_.hits;
    return Found{*bytes, (*object)->written};
  }
  if (exists || absl::IsDataLoss(object.status())) {
    ++stats_.corrupt;
    LOG_EVERY_N_SEC(WARNING, 1) << "the shared object " << name << " is corrupt, and is made again";
  } else if (object.ok()) {
    ++stats_.misses;
  } else {
    ++stats_.errors;
    NoteFailure(object.status());
  }
  return std::nullopt;
}

// Also once at the start, so that a wrong setting shows before the first miss.
void SharedReader::Probe() {
  const auto is_wanted = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !stats_.is_up;
  };
  for (bool first = true;; first = false) {
    const absl::Status status = objects_.Get("v1/probe", [] {}).status();
    const absl::MutexLock lock(mutex_);
    if (!status.ok()) {
      NoteFailure(status);
    } else if (!first) {
      stats_.is_up = true;
      LOG(WARNING) << "the shared tier answers again";
    }
    mutex_.Await(absl::Condition(&is_wanted));
    if (mutex_.AwaitWithTimeout(absl::Condition(&stopping_), kProbeInterval)) return;
  }
}

void SharedReader::NoteFailure(const absl::Status& status) {
  LOG_IF(WARNING, std::exchange(stats_.is_up, false) && !stopping_)
      << "cannot read from the shared tier, so misses are compiled here: " << status.message();
}

void SharedReader::Watch() {
  const auto has_work = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !flights_.empty() || !accounts_.empty();
  };
  while (true) {
    std::vector<Waiter> given_up;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
      const Clock::time_point start = Clock::now();
      if (mutex_.AwaitWithTimeout(absl::Condition(&stopping_), kWatchInterval)) return;
      given_up = Charge(Clock::now() - start);
    }
    if (!given_up.empty()) {
      LOG_EVERY_N_SEC(WARNING, 60) << "the shared tier is slow, so misses are compiled here";
    }
    for (const Waiter& waiter : given_up) waiter.done(std::nullopt);
  }
}

bool SharedReader::IsSlow(const Flight& flight) const {
  return flight.sent && !flight.is_flowing &&
         Clock::now() - *flight.sent > timeout_ / kReadsInATimeout;
}

std::vector<SharedReader::Waiter> SharedReader::Charge(Clock::duration time) {
  const Clock::time_point now = Clock::now();
  absl::erase_if(accounts_,
                 [&](const auto& it) { return now - it.second.charged > kAccountLife * timeout_; });
  for (auto& [key, account] : accounts_) account.is_waiting = false;
  std::vector<Waiter> given_up;
  const auto is_slow = [&](const auto& it) { return IsSlow(it.second); };
  if (!last_was_slow_ && std::ranges::none_of(flights_, is_slow)) return given_up;
  for (auto& [name, flight] : flights_) {
    if (flight.is_flowing) continue;
    std::vector<Waiter> staying;
    for (Waiter& waiter : flight.waiters) {
      Account& account = accounts_[waiter.account];
      if (std::exchange(account.charged, now) != now) account.waited += time;
      account.is_waiting = account.waited < timeout_;
      (account.is_waiting ? staying : given_up).push_back(std::move(waiter));
    }
    flight.waiters = std::move(staying);
  }
  absl::erase_if(flights_,
                 [](const auto& it) { return it.second.waiters.empty() && !it.second.sent; });
  stats_.errors += given_up.size();
  return given_up;
}

}  // namespace ptxd::cache
