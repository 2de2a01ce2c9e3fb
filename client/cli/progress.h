// One line of progress on a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "client/cli/files.h"

namespace ptxd::client {

// Draws on standard error if that is a terminal, and else does nothing. Kernels are not known until
// their file is read, so the bar weighs files by size. Safe to call from many threads.
class ProgressBar {
 public:
  explicit ProgressBar(std::span<const Input> inputs);
  // Wipes the line.
  ~ProgressBar();

  // So far, `fraction` of the file is done, which is `kernels` of its kernels.
  void Update(size_t file, double fraction, uint64_t kernels);
  void Finish(size_t file);

 private:
  struct File {
    double weight = 0;
    double fraction = 0;
    uint64_t kernels = 0;
  };

  void Draw();

  const bool visible_;
  std::mutex mutex_;
  std::vector<File> files_;
  double total_weight_ = 0;
  double done_weight_ = 0;
  uint64_t done_kernels_ = 0;
  size_t done_files_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace ptxd::client
