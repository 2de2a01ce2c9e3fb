#include "cache/shared/reader.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>

#include <utility>

#include "cache/shared/object.h"

namespace ptxd::cache {
namespace {

constexpr int kThreads = 16;
constexpr absl::Duration kProbeInterval = absl::Milliseconds(500);
// A failure this quick is worth another try: a connection that had closed, or a busy store.
constexpr absl::Duration kRetryWindow = absl::Milliseconds(500);
constexpr absl::Duration kRetryPause = absl::Milliseconds(50);
constexpr int kTries = 3;

}  // namespace

SharedReader::SharedReader(ObjectStore& objects) : objects_(objects) {
  for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this] { Serve(); });
  threads_.emplace_back([this] { Probe(); });
}

SharedReader::~SharedReader() { Stop(); }

void SharedReader::Read(const std::string& name, bool urgent, Callback done) {
  {
    const absl::MutexLock lock(mutex_);
    if (stats_.is_up && !stopping_) {
      Flight& flight = flights_[name];
      if (urgent || flight.waiters.empty()) (urgent ? urgent_ : patient_).push_back(name);
      flight.waiters.push_back(std::move(done));
      return;
    }
    ++stats_.errors;
  }
  done(std::nullopt);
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
  const auto has_work = [this] { return stopping_ || !urgent_.empty() || !patient_.empty(); };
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
      if (flight == flights_.end() || std::exchange(flight->second.in_hand, true)) continue;
      tries = stats_.is_up && !stopping_;
      stats_.errors += !tries;
    }
    const std::optional<Found> found = tries ? Fetch(name) : std::nullopt;
    std::vector<Callback> waiters;
    {
      const absl::MutexLock lock(mutex_);
      waiters = std::move(flights_.extract(name).mapped().waiters);
    }
    for (const Callback& waiter : waiters) waiter(found);
  }
}

std::optional<SharedReader::Found> SharedReader::Fetch(const std::string& name) {
  const absl::Time last_retry = absl::Now() + kRetryWindow;
  auto object = objects_.Get(name);
  for (int tries = 1;
       absl::IsUnavailable(object.status()) && tries < kTries && absl::Now() < last_retry;
       ++tries) {
    absl::SleepFor(tries * kRetryPause);
    object = objects_.Get(name);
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
  const auto is_wanted = [this] { return stopping_ || !stats_.is_up; };
  for (bool first = true;; first = false) {
    const absl::Status status = objects_.Get("v1/probe").status();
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

}  // namespace ptxd::cache
