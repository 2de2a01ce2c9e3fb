#include "client/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <iostream>
#include <string>
#include <utility>

#include "client/cli/report.h"

namespace ptxd::client {
namespace {

constexpr std::chrono::milliseconds kDrawInterval(50);
constexpr size_t kCells = 30;

size_t Columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// The last column stays free, since writing to it may wrap.
void Overwrite(std::string line) {
  line.resize(Columns() - 1, ' ');
  std::cerr << "\r" + line + "\r";
}

}  // namespace

ProgressBar::ProgressBar(std::span<const Input> inputs) : visible_(isatty(STDERR_FILENO) == 1) {
  for (const Input& input : inputs) {
    files_.push_back({.weight = static_cast<double>(input.size) + 1});
    total_weight_ += files_.back().weight;
  }
  Draw();
}

ProgressBar::~ProgressBar() {
  if (visible_) Overwrite("");
}

void ProgressBar::Update(size_t file, double fraction, uint64_t kernels) {
  const std::lock_guard lock(mutex_);
  File& state = files_[file];
  done_weight_ += state.weight * (fraction - std::exchange(state.fraction, fraction));
  done_kernels_ += kernels - std::exchange(state.kernels, kernels);
  Draw();
}

void ProgressBar::Finish(size_t file) {
  const std::lock_guard lock(mutex_);
  done_weight_ += files_[file].weight * (1 - files_[file].fraction);
  ++done_files_;
  Draw();
}

void ProgressBar::Draw() {
  const auto now = std::chrono::steady_clock::now();
  const bool complete = done_files_ == files_.size();
  if (!visible_ || (now < next_draw_ && !complete)) return;
  next_draw_ = now + kDrawInterval;
  const size_t percent =
      complete ? 100 : static_cast<size_t>(std::clamp(100 * done_weight_ / total_weight_, 0., 99.));
  Overwrite(std::format("{:3}% [{:<{}}] {}/{} files, {}", percent,
                        std::string(percent * kCells / 100, '#'), kCells, done_files_,
                        files_.size(), Count(done_kernels_, "kernel")));
}

}  // namespace ptxd::client
