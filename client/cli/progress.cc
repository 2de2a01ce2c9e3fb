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
constexpr std::chrono::seconds kLogInterval(30);
constexpr size_t kCells = 20;

double Weight(const Input& input) { return static_cast<double>(input.size) + 1; }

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

ProgressBar::ProgressBar(std::span<const Input> inputs)
    : inputs_(inputs),
      all_(CountInputs(inputs)),
      on_terminal_(isatty(STDERR_FILENO) == 1),
      shares_(inputs.size()),
      next_draw_(on_terminal_ ? start_ : start_ + kLogInterval) {
  for (const Input& input : inputs) total_weight_ += Weight(input);
  Draw();
}

ProgressBar::~ProgressBar() {
  if (on_terminal_) Overwrite("");
}

void ProgressBar::Update(size_t input, Share share) {
  const std::lock_guard lock(mutex_);
  Move(input, share);
}

// What is left of a module that failed took no time either.
void ProgressBar::Finish(size_t input) {
  const std::lock_guard lock(mutex_);
  const Share last = shares_[input];
  ++finished_;
  Move(input, {1, last.cached + 1 - last.done, last.kernels});
}

void ProgressBar::Move(size_t input, Share share) {
  const Share before = std::exchange(shares_[input], share);
  sum_.done += Weight(inputs_[input]) * (share.done - before.done);
  sum_.cached += Weight(inputs_[input]) * (share.cached - before.cached);
  sum_.kernels += share.kernels - before.kernels;
  Draw();
}

std::string ProgressBar::TimeLeft() const {
  const double compiled = sum_.done - sum_.cached;
  if (compiled <= total_weight_ * 1e-6) return "";
  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  const auto left = static_cast<int64_t>(elapsed * (total_weight_ - sum_.done) / compiled);
  if (left < 100) return std::format(", {} s left", left);
  const int64_t minutes = (left + 30) / 60;
  if (minutes < 100) return std::format(", {} min left", minutes);
  return std::format(", {} h {} min left", minutes / 60, minutes % 60);
}

void ProgressBar::Draw() {
  const auto now = Clock::now();
  const bool complete = finished_ == inputs_.size();
  if (now < next_draw_ && !(complete && on_terminal_)) return;
  next_draw_ = now + (on_terminal_ ? kDrawInterval : kLogInterval);
  const size_t percent =
      complete ? 100 : static_cast<size_t>(std::clamp(100 * sum_.done / total_weight_, 0., 99.));
  const std::string line =
      std::format("{:3}% [{:<{}}] {}/{}, {}{}", percent, std::string(percent * kCells / 100, '#'),
                  kCells, finished_, all_, Count(sum_.kernels, "kernel"), TimeLeft());
  if (on_terminal_) return Overwrite(line);
  std::cerr << line + "\n";
}

}  // namespace ptxd::client
