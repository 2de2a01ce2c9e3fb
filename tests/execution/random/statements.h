// Draws statements that have one result however the threads are scheduled.
//
// Besides those of machine.h, they rely on these registers:
//   %thread, %lane               the thread's place in its block and warp
//   %own0..2, %generic0..2       its own bytes in each space, and their generic addresses
//   %board0, %board1             the block's posted words
//   %tally                       the block's total, then its greatest
//   %members0..                  at each depth of branches, the lanes of the warp that are there
//   %trips0.., %t0, %t1, %q, %address   scratch
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/execution/random/machine.h"

namespace ptxd::execution::random {

inline constexpr unsigned kMaxDepth = 3;

class Generator {
 public:
  Generator(uint64_t seed, unsigned threads)
      : random_(seed), threads_(threads), is_fast_math_(Below(3) == 0) {}

  // The whole of a kernel's work. Threads that end early go to the label DONE.
  Statement Body() { return Sequence({}, 24); }

 private:
  struct Place {
    unsigned depth = 0;
    // Whether every running thread of the block comes here together.
    bool is_uniform = true;
  };

  unsigned Below(size_t limit) { return random_() % limit; }
  unsigned Register(unsigned bits);

  // control.cc
  Statement Sequence(Place place, unsigned length);
  Statement Any(Place place);
  Statement Guarded(Statement inner);
  Statement Branch(Place place);
  Statement Loop(Place place);
  Statement Leave();

  // compute.cc
  Statement Compute();
  Statement Scramble();
  Statement Access();
  Statement Tally();

  // collective.cc
  Statement Shuffle(Place place);
  Statement Poll(Place place);
  Statement Exchange();
  Statement CountAtBarrier();

  std::mt19937_64 random_;
  unsigned threads_;
  // Whether to draw only instructions that let the hardware flush f32 denormals.
  bool is_fast_math_;
  unsigned labels_ = 0;
};

// The statement, followed by the hashing of a register that it wrote.
Statement Hashed(Statement inner, unsigned written);

}  // namespace ptxd::execution::random
