// Runs one kernel over a grid.
#pragma once

#include <array>
#include <vector>

#include "tests/gpu/dispatch/heap.h"
#include "tests/gpu/loader/kernel.h"
#include "tests/gpu/machine/memory.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

using Shape = std::array<u32, 3>;

inline u64 Volume(const Shape& shape) { return u64{shape[0]} * shape[1] * shape[2]; }

struct Launch {
  const Kernel& kernel;
  const Target& target;
  AddressSpace& space;
  Heap& heap;
  int device;
  u64 reachable_devices;  // A bit for each.
  Shape grid;
  Shape block;
  u32 dynamic_lds_size;
  u32 stack_size;  // For kernels that cannot say how much they need.
  bool cooperative;
  std::vector<u8> arguments;  // The hidden ones are left to fill in.
};

int BlocksPerComputeUnit(const Kernel& kernel, u64 threads, u64 dynamic_lds_size);

// Runs to the end on this thread. Throws a Fault that names the kernel and the instruction.
void Run(const Launch& launch);

// By all launches of the process. An instruction counts once for a wave.
u64 ExecutedInstructions();

}  // namespace ptxd::test_gpu
