// Finds launches that will never end.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "tests/gpu/machine/wave.h"

namespace ptxd::test_gpu {

// A launch is stuck when memory stays as it is, and each wave is blocked or keeps coming back to
// the same registers. A loop that counts its turns is therefore never stuck.
class Watchdog {
 public:
  Watchdog();
  Watchdog(const Watchdog&) = delete;
  ~Watchdog();

  // Takes `waves` as the state to compare with. They must live until the next Watch or Reset.
  void Watch(Grid& grid, std::span<Wave* const> waves);
  void Reset();
  // Called after each round of turns. True once no other stream or thread can be expected to help.
  bool IsDeadlocked();

 private:
  struct Watched {
    const Wave* wave;
    Wave before;
    int repeats = 0;
  };

  bool IsStuck();

  const Grid* grid_ = nullptr;
  u64 digest_ = 0;
  bool confirmed_ = false;  // Found stuck since the last Watch, which then keeps what it has.
  std::vector<Watched> watched_;
  std::optional<std::chrono::steady_clock::time_point> stuck_since_;
};

}  // namespace ptxd::test_gpu
