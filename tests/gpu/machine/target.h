// The GPUs that the test GPU can be.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ptxd::test_gpu {

struct Target {
  std::string_view name;
  std::string_view features;  // As HIP appends them to the name.
  int major;
  int minor;
  uint32_t elf_machine;
  bool packs_work_item_ids;
  bool hardware_sets_up_scratch;
  uint32_t lds_bytes = 64 << 10;

  bool is_cdna() const { return major == 9; }
  int wave_size() const { return is_cdna() ? 64 : 32; }
};

inline constexpr std::array<Target, 6> kTargets = {{
    {"gfx90a", ":sramecc+:xnack-", 9, 0, 0x3f, true, false},
    {"gfx942", ":sramecc+:xnack-", 9, 4, 0x4c, true, true},
    {"gfx950", ":sramecc+:xnack-", 9, 5, 0x4f, true, true, 160 << 10},
    {"gfx1030", "", 10, 3, 0x36, false, false},
    {"gfx1100", "", 11, 0, 0x41, true, true},
    {"gfx1201", "", 12, 0, 0x4e, true, true},
}};

// Few, since programs size their grids by it.
inline constexpr int kComputeUnits = 8;
inline constexpr int kThreadsPerComputeUnit = 2048;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr uint32_t kMaxScratchBytes = (128 << 10) - 16;  // For each lane.
inline constexpr uint64_t kMemoryBytes = uint64_t{8} << 30;

}  // namespace ptxd::test_gpu
