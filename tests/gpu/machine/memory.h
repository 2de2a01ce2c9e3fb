// The memory that kernels may reach.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "tests/gpu/machine/bits.h"

namespace ptxd::test_gpu {

class Code;

// The same bytes on every run, and nothing that looks like a small number or a valid address.
void FillWithGarbage(void* data, size_t size);

// A bit for each device that may read some memory, and for each that may write it.
struct Grants {
  std::atomic<u64> readers = 0, writers = 0;
};

struct Region {
  // kMapped is physical memory that the program has put in a range of its own.
  enum Kind { kDevice, kHost, kManaged, kRegistered, kMapped, kInternal };

  u64 base = 0;
  u64 size = 0;
  Kind kind = kInternal;
  int device = 0;
  bool writable = true;
  Code* code = nullptr;            // Set where instructions may be fetched.
  const Grants* grants = nullptr;  // If set, peer access does not count.

  bool host_visible() const { return kind == kHost || kind == kManaged || kind == kRegistered; }
  bool Holds(u64 address, u64 bytes) const {
    return address - base <= size && bytes <= size - (address - base);
  }
};

// Every region of every device. Safe to call from many threads.
class AddressSpace {
 public:
  // Keeps a region reachable for as long as it lives.
  using Mapping = std::shared_ptr<const Region>;

  enum Contents { kGarbage, kZeros };

  // Null if the region overlaps another.
  Mapping Map(const Region& region);
  // Maps new memory of `region.size`, set apart from all other. Null if there is none to be had.
  Mapping Allocate(Region region, Contents contents = kGarbage, size_t alignment = 256);
  std::optional<Region> Find(u64 address) const;

 private:
  mutable std::mutex mutex_;
  std::map<u64, Region> regions_;
};

enum class Access { kRead, kWrite, kAtomic };

// Whether an access at `offset` stays inside `size` bytes. Compilers widen narrow loads and atomics
// to the aligned word that holds them, so those may reach the end of the last word.
inline bool InBounds(u64 offset, u64 bytes, u64 size, Access access) {
  const u64 limit = access == Access::kWrite || offset % 4 != 0 ? size : (size + 3) & ~u64{3};
  return offset < size && bytes <= limit - offset;
}

// One launch's view of the address space, for one thread.
class MemoryView {
 public:
  // `devices` has a bit for each device whose memory is reachable from `device`.
  MemoryView(const AddressSpace& space, int device, u64 devices)
      : space_(space), device_(device), devices_(devices) {}

  // Throws a Fault unless the access is allowed.
  u8* Check(u64 address, u64 bytes, Access access) {
    const Region& region = recent_[0];
    if (!InBounds(address - region.base, bytes, region.size, access) ||
        (access != Access::kRead && !region.writable)) {
      Lookup(address, bytes, access);
    }
    return PointerTo(address);
  }

  // The region of the last access that was allowed.
  const Region& last() const { return recent_[0]; }

  // Whether host memory has been reached since the last Forget(), which must also follow an
  // unmapping.
  bool reached_host() const { return reached_host_; }
  void Forget() {
    recent_ = {};
    reached_host_ = false;
  }

 private:
  void Lookup(u64 address, u64 bytes, Access access);

  const AddressSpace& space_;
  int device_;
  u64 devices_;
  std::array<Region, 8> recent_;
  bool reached_host_ = false;
};

}  // namespace ptxd::test_gpu
