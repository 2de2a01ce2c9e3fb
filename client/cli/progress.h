// How far a batch has come, and how long the rest will take.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "client/cli/inputs.h"

namespace ptxd::client {

// Draws on standard error if that is a terminal, and else prints a line now and then. Kernels are
// not known until their module is read, so it weighs modules by size. Safe to call from many
// threads.
class ProgressBar {
 public:
  // Of one module, so far.
  struct Share {
    double done = 0;
    // The part of that which was in the cache, and so says nothing of the speed.
    double cached = 0;
    uint64_t kernels = 0;
  };

  explicit ProgressBar(std::span<const Input> inputs);
  // Wipes the line.
  ~ProgressBar();

  void Update(size_t input, Share share);
  void Finish(size_t input);

 private:
  using Clock = std::chrono::steady_clock;

  void Move(size_t input, Share share);
  std::string TimeLeft() const;
  void Draw();

  const std::span<const Input> inputs_;
  const std::string all_;
  const bool on_terminal_;
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::vector<Share> shares_;
  double total_weight_ = 0;
  // Weighted.
  Share sum_;
  size_t finished_ = 0;
  Clock::time_point next_draw_;
};

}  // namespace ptxd::client
