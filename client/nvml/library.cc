#include "client/nvml/library.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>
#include <string_view>

#include "client/fatbin/fatbin.h"
#include "client/shim/support.h"
#include "client/shim/visible_devices.h"

#define TRY(...) \
  if (const Status status = (__VA_ARGS__)) return status
#define REQUIRE(...) TRY((__VA_ARGS__) ? kSuccess : kInvalidArgument)

namespace ptxd::nvml {
namespace {

// The first of NVIDIA's drivers that has the shim's CUDA version.
static_assert(CUDA_VERSION == 13010);
constexpr std::string_view kDriverVersion = "590.00";

// Made by the first Init that succeeds, and never changed, so a handle outlives a Shutdown.
struct Machine {
  std::vector<Gpu> gpus;
  uint32_t capability;
};

std::mutex mutex;
const Machine* machine;
std::atomic<int> users;

Status Fail(Status status, const client::Error& error) {
  shim::Fail(CUDA_SUCCESS, "%s", error.message.c_str());
  return status;
}

Status Started() { return users > 0 ? kSuccess : kUninitialized; }

Status Check(const Gpu* gpu) {
  TRY(Started());
  REQUIRE(std::ranges::any_of(machine->gpus, [&](const Gpu& known) { return &known == gpu; }));
  return kSuccess;
}

template <typename T, typename Value>
Status Put(T* out, const Value& value) {
  REQUIRE(out != nullptr);
  *out = value;
  return kSuccess;
}

Status PutText(char* out, unsigned size, std::string_view text) {
  REQUIRE(out != nullptr);
  if (text.size() >= size) return kInsufficientSize;
  out[text.copy(out, size)] = '\0';
  return kSuccess;
}

Status Find(const Gpu** gpu, const auto& matches) {
  const auto found = std::ranges::find_if(machine->gpus, matches);
  return found != machine->gpus.end() ? Put(gpu, &*found) : kNotFound;
}

std::string Uuid(const Gpu& gpu) { return shim::FormatUuid({gpu.uuid, sizeof gpu.uuid}); }

}  // namespace

Status Init() { return InitWithFlags(0); }

Status InitWithFlags(unsigned flags) {
  const std::lock_guard lock(mutex);
  if (machine == nullptr) {
    const auto capability = fatbin::ComputeCapability();
    if (!capability.ok()) return Fail(kInvalidArgument, capability.error());
    auto gpus = ListGpus();
    if (!gpus.ok()) return Fail(kDriverNotLoaded, gpus.error());
    machine = new Machine{std::move(*gpus), *capability};
  }
  if (machine->gpus.empty() && (flags & kInitWithoutGpus) == 0) return kDriverNotLoaded;
  ++users;
  return kSuccess;
}

Status Shutdown() {
  const std::lock_guard lock(mutex);
  TRY(Started());
  --users;
  return kSuccess;
}

const char* ErrorString(Status status) {
  switch (status) {
    case kSuccess:
      return "Success";
    case kUninitialized:
      return "Uninitialized";
    case kInvalidArgument:
      return "Invalid Argument";
    case kNotSupported:
      return "Not Supported";
    case kNotFound:
      return "Not Found";
    case kInsufficientSize:
      return "Insufficient Size";
    case kDriverNotLoaded:
      return "Driver Not Loaded";
    case kGpuIsLost:
      return "GPU is lost";
    case kVersionMismatch:
      return "Argument Version Mismatch";
  }
  return "Unknown Error";
}

Status GetDriverVersion(char* version, unsigned size) {
  TRY(Started());
  return PutText(version, size, kDriverVersion);
}

Status GetNvmlVersion(char* version, unsigned size) {
  return PutText(version, size, std::to_string(CUDA_VERSION / 1000) + "." += kDriverVersion);
}

Status GetCudaVersion(int* version) { return Put(version, CUDA_VERSION); }

Status GetCount(unsigned* count) {
  TRY(Started());
  return Put(count, machine->gpus.size());
}

Status FindByIndex(unsigned index, const Gpu** gpu) {
  TRY(Started());
  REQUIRE(index < machine->gpus.size());
  return Put(gpu, &machine->gpus[index]);
}

Status FindByUuid(const char* uuid, const Gpu** gpu) {
  TRY(Started());
  REQUIRE(uuid != nullptr);
  return Find(gpu, [&](const Gpu& known) { return Uuid(known) == uuid; });
}

Status FindByPciId(const char* id, const Gpu** gpu) {
  TRY(Started());
  unsigned domain = 0, bus = 0, device = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths prevent overflow.
  REQUIRE(id != nullptr && std::sscanf(id, "%8x:%2x:%2x", &domain, &bus, &device) == 3);
  return Find(gpu, [&](const Gpu& known) {
    return known.pci_domain == domain && known.pci_bus == bus && known.pci_device == device;
  });
}

Status GetIndex(const Gpu* gpu, unsigned* index) {
  TRY(Check(gpu));
  return Put(index, gpu - machine->gpus.data());
}

Status GetName(const Gpu* gpu, char* name, unsigned size) {
  TRY(Check(gpu));
  return PutText(name, size, gpu->name);
}

Status GetUuid(const Gpu* gpu, char* uuid, unsigned size) {
  TRY(Check(gpu));
  return PutText(uuid, size, Uuid(*gpu));
}

Status GetPciInfo(const Gpu* gpu, PciInfo* info) {
  TRY(Check(gpu));
  // HIP does not tell the model's number, which would be the upper half.
  constexpr unsigned kAmd = 0x1002;
  TRY(Put(info, PciInfo{{}, gpu->pci_domain, gpu->pci_bus, gpu->pci_device, kAmd}));
  std::snprintf(info->short_id, sizeof info->short_id, "%04X:%02X:%02X.0", info->domain, info->bus,
                info->device);
  std::snprintf(info->id, sizeof info->id, "%08X:%02X:%02X.0", info->domain, info->bus,
                info->device);
  return kSuccess;
}

Status GetShortPciInfo(const Gpu* gpu, PciInfo* info) {
  PciInfo whole{};
  TRY(GetPciInfo(gpu, &whole));
  REQUIRE(info != nullptr);
  std::memcpy(info, &whole, offsetof(PciInfo, id));
  return kSuccess;
}

Status GetCapability(const Gpu* gpu, int* major, int* minor) {
  TRY(Check(gpu));
  TRY(Put(major, machine->capability / 10));
  return Put(minor, machine->capability % 10);
}

Status GetArchitecture(const Gpu* gpu, unsigned* architecture) {
  TRY(Check(gpu));
  // The first capability of each, from Kepler, which is number 2, to Blackwell.
  constexpr uint32_t kFirst[] = {30, 50, 60, 70, 75, 80, 89, 90, 100};
  return Put(architecture, 1 + (std::ranges::upper_bound(kFirst, machine->capability) - kFirst));
}

Status GetMemory(const Gpu* gpu, Memory* memory) {
  TRY(Check(gpu));
  const auto gpus = ListGpus();
  if (!gpus.ok()) return Fail(kGpuIsLost, gpus.error());
  for (const Gpu& now : *gpus) {
    if (std::memcmp(&now, gpu, offsetof(Gpu, pci_device) + sizeof now.pci_device) != 0) continue;
    return Put(memory,
               Memory{now.total_memory, now.free_memory, now.total_memory - now.free_memory});
  }
  return kGpuIsLost;
}

Status GetMemory2(const Gpu* gpu, Memory2* memory) {
  Memory plain{};
  TRY(GetMemory(gpu, &plain));
  REQUIRE(memory != nullptr);
  if (memory->version != Memory2{}.version) return kVersionMismatch;
  return Put(memory, Memory2{.total = plain.total, .free = plain.free, .used = plain.used});
}

Status GetZero(const Gpu* gpu, unsigned* value) {
  TRY(Check(gpu));
  return Put(value, 0);
}

Status GetFabric(const Gpu* gpu, unsigned* versioned) {
  TRY(Check(gpu));
  REQUIRE(versioned != nullptr);
  constexpr unsigned kSecond = 36 | 2U << 24, kThird = 40 | 3U << 24;
  if (*versioned != kSecond && *versioned != kThird) return kVersionMismatch;
  std::memset(versioned + 1, 0, (*versioned & 0xffffff) - sizeof *versioned);
  return kSuccess;
}

Status Absent(const Gpu* gpu) {
  TRY(Check(gpu));
  return kNotSupported;
}

}  // namespace ptxd::nvml
