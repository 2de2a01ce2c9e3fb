// What one instruction has to do with the counters of outstanding memory operations.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "tests/gpu/machine/arrivals.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

class Counting {
 public:
  Counting(const Target& target, std::string_view text, u32 word);

  // Throws a Fault if the instruction touches a register whose load it has not waited for.
  void Apply(Arrivals& arrivals) const;

 private:
  struct Range {
    int first = 0;
    int count = 0;
  };

  void ReadWait(std::string_view text, u32 word);
  void ReadAccess(const Target& target, std::string_view text);

  std::vector<Range> used_;
  Range loaded_;
  std::array<bool, kCounters> issues_ = {};
  // How many may stay outstanding, or negative if it does not wait.
  std::array<int, kCounters> waits_ = {-1, -1, -1};
};

}  // namespace ptxd::test_gpu
