// The types of NVML that we use, as nvml.h lays them out.
#pragma once

#include <cstdint>

namespace ptxd::nvml {

enum Status : int {
  kSuccess = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7,
  kDriverNotLoaded = 9,
  kGpuIsLost = 15,
  kVersionMismatch = 25,
};

inline constexpr unsigned kInitWithoutGpus = 1;

struct PciInfo {
  char short_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  // Only nvmlDeviceGetPciInfo_v3 has it.
  char id[32];
};

struct Memory {
  uint64_t total, free, used;
};

struct Memory2 {
  unsigned version = sizeof(Memory2) | 2U << 24;
  uint64_t total, reserved, free, used;
};

}  // namespace ptxd::nvml
