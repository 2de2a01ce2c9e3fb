// The allocations behind the HIP calls. All of it is safe to call from many threads.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "tests/gpu/hip/runtime.h"
#include "tests/gpu/hip/shared_file.h"

namespace ptxd::test_gpu {

// Takes bytes from a device's free memory for as long as the result lives. Null if it lacks them.
std::shared_ptr<void> Charge(Device& device, u64 bytes);

class Allocation {
 public:
  // These give null if they fail. The second maps another process's memory.
  static std::shared_ptr<Allocation> Create(Device& device, const Region& region);
  static std::shared_ptr<Allocation> Attach(Device& device, const IpcHandle& handle);

  explicit Allocation(AddressSpace::Mapping mapping) : mapping_(std::move(mapping)) {}
  Allocation(const Allocation&) = delete;
  ~Allocation();

  const Region& region() const { return *mapping_; }
  void* start() const { return PointerTo(mapping_->base); }
  bool is_attached() const { return attached_ != nullptr; }

  // For device memory. The first call moves it into a file, and so must wait for the device.
  Error Export(IpcHandle* handle);

 private:
  std::shared_ptr<void> charge_;
  std::shared_ptr<u8> attached_;
  const AddressSpace::Mapping mapping_;
  std::mutex mutex_;
  std::shared_ptr<SharedFile> exported_;
};

// Those that the program holds, by their start.
Handles<Allocation>& Allocations();

std::optional<Region> RegionAt(const void* address);
// Whether one region holds all these bytes.
bool IsAllocated(const void* address, u64 size);

inline void Grant(Grants& grants, int ordinal, Protection protection) {
  const u64 bit = u64{1} << ordinal;
  protection != Protection::kNone ? grants.readers |= bit : grants.readers &= ~bit;
  protection == Protection::kReadWrite ? grants.writers |= bit : grants.writers &= ~bit;
}

// These are in pool_api.cc. The first follows each wait, and lets idle memory beyond the pools'
// thresholds go. The second takes memory that the device has done with, if it came from a pool.
void TrimPools(Device& device);
void ReturnToPool(const std::shared_ptr<Allocation>& allocation);

}  // namespace ptxd::test_gpu
