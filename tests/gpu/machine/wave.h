// The state that instructions act on.
#pragma once

#include <array>
#include <bit>
#include <unordered_map>
#include <vector>

#include "tests/gpu/machine/arrivals.h"
#include "tests/gpu/machine/bits.h"
#include "tests/gpu/machine/memory.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

inline constexpr int kMaxLanes = 64;

// Places in the scalar register file, after the numbered registers.
inline constexpr int kVcc = 106;
inline constexpr int kTtmp = 108;
inline constexpr int kM0 = 124;
inline constexpr int kExec = 126;
inline constexpr int kFlatScratch = 128;
inline constexpr int kDiscard = 130;  // Takes what is written to `null`.
inline constexpr int kScc = 132;
inline constexpr int kScalarRegisters = 134;

// Vector register numbers from here up are accumulation registers.
inline constexpr int kFirstAgpr = 256;

// Windows of 4 GiB in the flat address space, above every host address.
inline constexpr u64 kSharedAperture = u64{1} << 48;
inline constexpr u64 kPrivateAperture = u64{2} << 48;

// What the waves of a launch share.
struct Grid {
  const Target& target;
  MemoryView memory;
  // Counts cycles: one for an instruction, more for a sleep.
  u64 clock = 0;
  // A sum over memory's contents, so a change that is undone leaves it as it was.
  u64 digest = 0;
  // The barrier between workgroups that RDNA 2 and gfx90a have.
  u32 arrived_waves = 0;
  u64 barriers_completed = 0;

  // By line. Nothing that a kernel writes reaches it.
  static constexpr u64 kLineBytes = 64;
  std::unordered_map<u64, std::array<u8, kLineBytes>> scalar_cache;

  // A wave that watches the time is not stuck, so reading it counts as a change.
  u64 ReadClock() {
    ++digest;
    return clock;
  }

  void NoteChange(const void* place, u64 before, u64 after) {
    const u64 weight = AddressOf(place) * 0x9e3779b97f4a7c15;
    digest += (after - before) * ((weight ^ weight >> 29) | 1);
  }
};

struct Block {
  std::array<u32, 3> id;
  std::vector<u8> lds;  // With room for the rest of the last word.
  u32 lds_size = 0;
  int live_waves = 0;
  int arrived_waves = 0;
  u64 barriers_completed = 0;

  // A barrier waits only for waves that have not ended.
  void CompleteBarrierIfAllArrived() {
    if (arrived_waves == 0 || arrived_waves < live_waves) return;
    arrived_waves = 0;
    ++barriers_completed;
  }
};

struct Wave {
  enum State { kRunning, kSleeping, kAtBarrier, kAtGridBarrier, kEnded };

  Grid* grid = nullptr;
  Block* block = nullptr;
  int index = 0;  // In its block.
  int size = 0;
  State state = kRunning;
  u64 pc = 0;  // Already past the instruction that is executing.
  u32 mode = 0;
  u64 barriers_passed = 0;
  u64 awaited_grid_barrier = 0;
  u32 indexed_operands = 0;  // Set by s_set_gpr_idx_on: a bit for each source, then the result.

  std::array<u32, kScalarRegisters> s;
  int vgprs = 0;
  int agprs = 0;
  std::vector<u32> vector_file;
  Arrivals arrivals;

  u32 scratch_size = 0;  // For each lane.
  u64 scratch_base = 0;  // The address that the kernel's prologue should arrive at.
  std::vector<u8> scratch;

  u32* v(int reg) {
    return &vector_file[(reg < kFirstAgpr ? reg : reg - kFirstAgpr + vgprs) * size];
  }
  u64 Pair(int reg) const { return s[reg] | u64{s[reg + 1]} << 32; }
  void SetPair(int reg, u64 value) {
    s[reg] = value;
    s[reg + 1] = value >> 32;
  }
  u64 VectorPair(int reg, int lane) { return v(reg)[lane] | u64{v(reg + 1)[lane]} << 32; }

  // A lane mask is one register or two, by the size of the wave.
  u64 Mask(int reg) const { return size == 64 ? Pair(reg) : s[reg]; }
  void SetMask(int reg, u64 mask) {
    s[reg] = mask;
    if (size == 64) s[reg + 1] = mask >> 32;
  }
  u64 exec() const { return Mask(kExec); }
};

template <typename Function>
void ForEachLane(u64 mask, const Function& function) {
  for (; mask != 0; mask &= mask - 1) function(std::countr_zero(mask));
}

}  // namespace ptxd::test_gpu
