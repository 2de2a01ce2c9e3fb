// The reference for kernels whose threads depend on each other. Each thread runs by itself, and
// knows nothing of waves.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ptxd::execution::threads {

// The kernel's buffer, in words. Results are compared up to kLocks.
inline constexpr uint32_t kMostThreads = 128;
inline constexpr uint32_t kTotals = kMostThreads;
inline constexpr uint32_t kLocks = kTotals + 4;
inline constexpr uint32_t kSlots = kLocks + 8;
inline constexpr uint32_t kMail = kSlots + kMostThreads;

struct Thread {
  uint32_t t = 0;
  uint32_t value = 0;
  // Counts the hand-overs so far, so that each has mail of its own.
  uint32_t epoch = 0;
  // The counters of loops, saved epochs and return addresses.
  std::vector<uint32_t> stack;
  size_t next = 0;
  bool has_ended = false;
  // What it waits at, and what that gave it.
  std::string meeting;
  std::optional<uint32_t> result;
};

struct Model;

struct Step {
  std::string ptx;
  // False if the thread must try again later. Null if the step does nothing.
  std::function<bool(Model&, Thread&)> run;
};

struct Model {
  using Members = std::vector<const Thread*>;

  // Waits for the live threads of the aligned group of that size, and gives what `compute` made for
  // this one while all were there.
  std::optional<uint32_t> Meet(
      Thread& thread, const std::string& kind, uint32_t size,
      const std::function<uint32_t(const Thread&, const Members&)>& compute);

  // False if the threads come to a standstill.
  bool Run(const std::vector<Step>& steps);

  std::vector<Thread> threads;
  std::vector<uint32_t> memory;
};

}  // namespace ptxd::execution::threads
