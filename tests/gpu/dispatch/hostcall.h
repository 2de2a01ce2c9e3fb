// The host's half of the calls that ROCm's device library makes for printf and malloc.
#pragma once

#include <map>
#include <vector>

#include "tests/gpu/dispatch/heap.h"
#include "tests/gpu/machine/memory.h"

namespace ptxd::test_gpu {

class Hostcalls {
 public:
  Hostcalls(AddressSpace& space, Heap& heap, int device);

  u64 address() const { return mapping_->base; }

  // Answers the calls that wait, and returns whether there were any. Throws a Fault.
  bool Serve();

 private:
  struct Buffer;

  void AppendToMessage(u64* payload);
  void RequestMemory(u64* payload);

  Heap& heap_;
  AddressSpace::Mapping mapping_;
  Buffer& buffer_;
  std::map<u64, std::vector<u64>> messages_;
  u64 last_message_ = 0;
};

}  // namespace ptxd::test_gpu
