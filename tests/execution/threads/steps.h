// The steps of which random kernels are made, each as PTX and for the model. The PTX keeps a
// thread's state in %t, %value and %epoch, and the buffer's address in %memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/execution/threads/model.h"

namespace ptxd::execution::threads {

// Holds alike in each aligned group of `size` threads. For a size of 1 it depends on the value.
struct Condition {
  uint32_t size;
  uint32_t factor;
  // It holds for one in so many.
  uint32_t odds = 2;

  // Sets %p.
  std::string Ptx() const;
  bool Holds(const Thread& thread) const;
};

// A group of kMostThreads is the block.
Step Mix(uint32_t constant);
Step Shuffle(uint32_t size);
Step Ballot(uint32_t size);
Step Sum(uint32_t size);
Step SyncWarp(uint32_t size);
// `operands` are the barrier's id, and its count if it has one.
Step Barrier(bool is_aligned, const std::string& operands);
Step CountOdd(bool is_aligned, const std::string& operands);
Step WriteSlot();
Step ReadSlot(uint32_t distance, uint32_t threads);
// Adds the value to a total under a lock, of one of three sorts.
Step AddLocked(uint32_t sort);
// Each thread of a group waits for the value of the one before, or the one after, and passes on its
// own.
Step HandOver(uint32_t size, bool downwards, uint32_t threads);
Step End();

}  // namespace ptxd::execution::threads
