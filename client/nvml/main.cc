// ptxd-gpus: tells our NVML what HIP knows of the GPUs. See gpus.h.
#include <cstdlib>
#include <cstring>
#include <string>

#include "client/common/posix.h"
#include "client/common/spawn.h"
#include "client/nvml/gpus.h"
#include "client/shim/hip.h"
#include "client/shim/support.h"

namespace ptxd::nvml {
namespace {

using shim::hip;
using shim::HipError;

// NVML lists every GPU, and its callers apply CUDA's list themselves. A scheduler may have given
// HIP that same list.
void ForgetVisibleDevices() {
  const char* list = shim::Setting("CUDA_VISIBLE_DEVICES");
  const char* hip_list = shim::Setting("HIP_VISIBLE_DEVICES");
  if (list != nullptr && hip_list != nullptr && std::strcmp(list, hip_list) == 0) {
    unsetenv("HIP_VISIBLE_DEVICES");
  }
  unsetenv("CUDA_VISIBLE_DEVICES");
}

std::string Report() {
  ForgetVisibleDevices();
  if (const std::string reason = shim::LoadHip(); !reason.empty()) return reason;
  int count = 0;
  if (hip.hipGetDeviceCount(&count) != HipError::kSuccess) count = 0;
  std::string report = "\n";
  for (int i = 0; i < count; ++i) {
    shim::HipProperties properties{};
    Gpu gpu{};
    if (hip.hipGetDevicePropertiesR0600(&properties, i) != HipError::kSuccess ||
        hip.hipSetDevice(i) != HipError::kSuccess ||
        hip.hipMemGetInfo(&gpu.free_memory, &gpu.total_memory) != HipError::kSuccess) {
      return "HIP cannot describe GPU " + std::to_string(i);
    }
    std::memcpy(gpu.name, properties.name, sizeof gpu.name - 1);
    std::memcpy(gpu.uuid, properties.uuid, sizeof gpu.uuid);
    gpu.pci_domain = properties.pci_domain;
    gpu.pci_bus = properties.pci_bus;
    gpu.pci_device = properties.pci_device;
    report.append(reinterpret_cast<const char*>(&gpu), sizeof gpu);
  }
  return report;
}

}  // namespace
}  // namespace ptxd::nvml

int main() { return ptxd::client::WriteAll(ptxd::client::kPassedDescriptor, ptxd::nvml::Report()); }
