// The GPUs as HIP sees them. HIP is asked in a process of its own, ptxd-gpus: programs use NVML so
// that they can still fork, or choose their GPUs, before CUDA starts.
#pragma once

#include <cstdint>
#include <vector>

#include "client/common/result.h"

namespace ptxd::nvml {

// ptxd-gpus writes one of these for each GPU, after a line that is empty or says what went wrong.
struct Gpu {
  char name[256];
  char uuid[16];
  unsigned pci_domain, pci_bus, pci_device;
  uint64_t total_memory, free_memory;
};

// In the order that CUDA_VISIBLE_DEVICES counts in.
client::Result<std::vector<Gpu>> ListGpus();

}  // namespace ptxd::nvml
