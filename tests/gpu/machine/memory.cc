#include "tests/gpu/machine/memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

// An overrun by less than this never lands in the next allocation.
constexpr size_t kGapBytes = 4096;

// Past this, pages are left untouched so that a large allocation costs nothing until it is used.
constexpr size_t kMaxGarbageBytes = 16 << 20;

}  // namespace

void FillWithGarbage(void* data, size_t size) {
  static const auto kPattern = [] {
    std::array<u32, 4099> words;
    u64 state = 1;
    for (u32& word : words) {
      state = state * 6364136223846793005 + 1442695040888963407;
      // Normal as floats, because the host is slow on denormals in idle lanes.
      word = (state >> 32 & 0x87ffffff) | 0x48000001;
    }
    return words;
  }();
  for (size_t done = 0; done < size; done += sizeof kPattern) {
    std::memcpy(static_cast<u8*>(data) + done, kPattern.data(),
                std::min(size - done, sizeof kPattern));
  }
}

AddressSpace::Mapping AddressSpace::Map(const Region& region) {
  const std::lock_guard lock(mutex_);
  const auto next = regions_.lower_bound(region.base + region.size);
  if (next != regions_.begin()) {
    const Region& previous = std::prev(next)->second;
    if (previous.base + previous.size > region.base) return nullptr;
  }
  return {&regions_.emplace(region.base, region).first->second, [this](const Region* mapped) {
            const std::lock_guard unmapping(mutex_);
            regions_.erase(regions_.find(mapped->base));
          }};
}

AddressSpace::Mapping AddressSpace::Allocate(Region region, Contents contents, size_t alignment) {
  if (region.size > LowBits(48)) return nullptr;
  const size_t padded = region.size + alignment + kGapBytes;
  void* data = contents == kZeros ? std::calloc(padded, 1) : std::malloc(padded);
  if (data == nullptr) return nullptr;
  region.base = RoundUp(AddressOf(data), alignment);
  if (contents == kGarbage) {
    FillWithGarbage(PointerTo(region.base), std::min(region.size + 4, kMaxGarbageBytes));
  }
  Mapping mapping = Map(region);
  const Region* mapped = mapping.get();
  return {mapped, [mapping = std::move(mapping), data](const Region*) mutable {
            mapping.reset();
            std::free(data);
          }};
}

std::optional<Region> AddressSpace::Find(u64 address) const {
  const std::lock_guard lock(mutex_);
  const auto next = regions_.upper_bound(address);
  if (next == regions_.begin() || !std::prev(next)->second.Holds(address, 1)) return std::nullopt;
  return std::prev(next)->second;
}

void MemoryView::Lookup(u64 address, u64 bytes, Access access) {
  const auto refuse = [&](const std::string& why) {
    return Fault(Fault::kAddress, std::string(access == Access::kRead ? "a read" : "a write") +
                                      " of " + std::to_string(bytes) + " bytes at " + Hex(address) +
                                      " " + why);
  };
  auto region = std::ranges::find_if(recent_, [&](const Region& r) { return r.Holds(address, 1); });
  if (region == recent_.end()) {
    std::optional<Region> found = space_.Find(address);
    if (!found) throw refuse("is outside every allocation");
    if (found->grants != nullptr) {
      if (!Field(found->grants->readers, device_, 1)) {
        throw refuse("is in memory that this device was given no access to");
      }
      found->writable = Field(found->grants->writers, device_, 1);
    } else if (!found->host_visible() && !Field(devices_, found->device, 1)) {
      throw refuse("is in the memory of device " + std::to_string(found->device));
    }
    reached_host_ |= found->host_visible();
    *--region = *found;
  }
  const u64 room = region->base + region->size - address;
  if (region->kind == Region::kMapped && bytes > room) {
    Lookup(address + room, bytes - room, access);
    return Lookup(address, room, access);
  }
  if (!InBounds(address - region->base, bytes, region->size, access)) {
    throw refuse("runs past the allocation of " + std::to_string(region->size) + " bytes at " +
                 Hex(region->base));
  }
  if (access != Access::kRead && !region->writable) throw refuse("is in read-only memory");
  std::rotate(recent_.begin(), region, region + 1);
}

}  // namespace ptxd::test_gpu
