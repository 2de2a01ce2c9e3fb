#include "tests/gpu/dispatch/watchdog.h"

#include <atomic>
#include <thread>
#include <utility>

namespace ptxd::test_gpu {
namespace {

using std::chrono_literals::operator""ms;

// Enough that waves which pass a changing flag back and forth will have seen it.
constexpr int kRepeats = 16;

// How long the host has to release a launch that waits for its memory, or for the device's.
constexpr auto kHostPatience = 20000ms;
constexpr auto kDevicePatience = 1000ms;

// Launches of the process that are not stuck.
std::atomic<int> advancing = 0;

}  // namespace

Watchdog::Watchdog() { ++advancing; }

Watchdog::~Watchdog() {
  Reset();
  --advancing;
}

void Watchdog::Watch(Grid& grid, std::span<Wave* const> waves) {
  if (std::exchange(confirmed_, false)) return;
  Reset();
  grid.memory.Forget();
  grid_ = &grid;
  digest_ = grid.digest;
  for (const Wave* wave : waves) {
    watched_.push_back({wave, {.pc = wave->pc, .s = wave->s, .vector_file = wave->vector_file}});
  }
}

void Watchdog::Reset() {
  if (stuck_since_) ++advancing;
  stuck_since_.reset();
  confirmed_ = false;
  watched_.clear();
}

bool Watchdog::IsStuck() {
  if (watched_.empty() || grid_->digest != digest_) return false;
  bool stuck = true;
  for (auto& [wave, before, repeats] : watched_) {
    repeats +=
        wave->pc == before.pc && wave->s == before.s && wave->vector_file == before.vector_file;
    stuck &= repeats >= kRepeats;
  }
  return stuck;
}

bool Watchdog::IsDeadlocked() {
  if (!IsStuck()) return false;
  const auto now = std::chrono::steady_clock::now();
  if (!stuck_since_) --advancing;
  if (!stuck_since_ || advancing != 0) stuck_since_ = now;
  // Each verdict needs new repeats, so a launch that has been released gets none.
  for (Watched& watched : watched_) watched.repeats = 0;
  confirmed_ = true;
  const auto patience = grid_->memory.reached_host() ? kHostPatience : kDevicePatience;
  if (now - *stuck_since_ > patience) return true;
  std::this_thread::sleep_for(1ms);
  return false;
}

}  // namespace ptxd::test_gpu
