#pragma once

#include <map>
#include <mutex>

#include "tests/gpu/machine/memory.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

// The host's half of device malloc. Safe to call from many threads.
class Heap {
 public:
  Heap(AddressSpace& space, int device) : space_(space), device_(device) {}

  // Where ROCm's device library keeps its books. All zeros is a heap without slabs.
  u64 state() {
    constexpr u64 kStateBytes = 128 << 10;
    const std::lock_guard lock(mutex_);
    if (!state_) {
      state_ = space_.Allocate({.size = kStateBytes, .device = device_}, AddressSpace::kZeros);
    }
    return state_->base;
  }

  // 0 if it is too much.
  u64 Allocate(u64 size) {
    constexpr u64 kSlabAlignment = 2 << 20;
    if (size > kMemoryBytes) return 0;
    const AddressSpace::Mapping mapping =
        space_.Allocate({.size = size, .device = device_}, AddressSpace::kGarbage, kSlabAlignment);
    const std::lock_guard lock(mutex_);
    return mapping ? allocations_.emplace(mapping->base, mapping).first->first : 0;
  }

  bool Free(u64 address) {
    const std::lock_guard lock(mutex_);
    return allocations_.erase(address) != 0;
  }

 private:
  AddressSpace& space_;
  int device_;
  std::mutex mutex_;
  AddressSpace::Mapping state_;
  std::map<u64, AddressSpace::Mapping> allocations_;
};

}  // namespace ptxd::test_gpu
