#include <algorithm>
#include <climits>
#include <string>

#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/memory.h"
#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {
namespace {

Properties PropertiesOf(const Device& device) {
  const Target& target = device.target;
  Properties properties = {
      .total_memory = kMemoryBytes,
      .lds_per_block = target.lds_bytes,
      .registers_per_block = 65536,
      .wave_size = target.wave_size(),
      .pitch = INT_MAX,
      .threads_per_block = kMaxBlockThreads,
      .block_limits = {kMaxBlockThreads, kMaxBlockThreads, kMaxBlockThreads},
      .grid_limits = {INT_MAX, 65536, 65536},
      .clock_khz = 1000000,
      .constant_memory = INT_MAX,
      .major = target.major,
      .minor = target.minor,
      .overlaps = 1,
      .compute_units = kComputeUnits,
      .maps_host_memory = 1,
      .concurrent_kernels = 1,
      .pci_bus = device.position + 1,
      .async_engines = 2,
      .unified = 1,
      .memory_clock_khz = 1000000,
      .memory_bus_width = 256,
      .l2_size = 4 << 20,
      .threads_per_unit = kThreadsPerComputeUnit,
      .stream_priorities = 1,
      .lds_per_unit = target.lds_bytes,
      .registers_per_unit = 65536,
      .managed_memory = 1,
      .host_atomics = HasPcieAtomics(),
      .concurrent_managed_access = 1,
      .uses_host_pointers = 1,
      .cooperative_launch = 1,
  };
  const std::string name(target.name);
  std::ranges::copy("ptxd test GPU " + name, properties.name);
  std::ranges::copy(name + std::string(target.features), properties.architecture);
  // HIP's are 16 hexadecimal digits, as text.
  std::ranges::copy(Hex(0x7e57000000000000 + device.position).substr(2), properties.uuid);
  return properties;
}

Error SetPeerAccess(int peer, bool enabled) {
  return OnDevice([&](Device& device) {
    if (!Runtime::Get().FindDevice(peer) || peer == device.ordinal) return Error::kInvalidDevice;
    const u64 bit = u64{1} << peer;
    if (enabled) {
      return device.reachable_devices.fetch_or(bit) & bit ? Error::kPeerAccessAlreadyEnabled
                                                          : Error::kSuccess;
    }
    return device.reachable_devices.fetch_and(~bit) & bit ? Error::kSuccess
                                                          : Error::kPeerAccessNotEnabled;
  });
}

}  // namespace

Error hipInit(unsigned flags) {
  CheckAlive();
  return OnDevice([&](Device&) { return flags == 0 ? Error::kSuccess : Error::kInvalidValue; });
}

Error hipRuntimeGetVersion(int* version) {
  CheckAlive();
  return Give(version, Runtime::Get().version);
}

// Only those that Properties lacks.
Error hipDeviceGetAttribute(int* value, int attribute, int ordinal) {
  CheckAlive();
  constexpr int kVirtualMemory = 89, kStreamWaitValue = 10013;
  if (Runtime::Get().FindDevice(ordinal) == nullptr) return Error::kInvalidDevice;
  return attribute == kVirtualMemory || attribute == kStreamWaitValue ? Give(value, 1)
                                                                      : Error::kInvalidValue;
}

Error hipGetDeviceCount(int* count) {
  CheckAlive();
  const Error error = Give(count, Runtime::Get().devices.size());
  return OnDevice([&](Device&) { return error; });
}

Error hipGetDevicePropertiesR0600(Properties* properties, int ordinal) {
  CheckAlive();
  const Device* device = Runtime::Get().FindDevice(ordinal);
  return device != nullptr ? Give(properties, PropertiesOf(*device)) : Error::kInvalidDevice;
}

Error hipSetDevice(int ordinal) {
  CheckAlive();
  if (Runtime::Get().FindDevice(ordinal) == nullptr) return Error::kInvalidDevice;
  return Give(&Runtime::current_ordinal, ordinal);
}

Error hipGetDevice(int* ordinal) {
  CheckAlive();
  return OnDevice([&](Device& device) { return Give(ordinal, device.ordinal); });
}

// At most one way to wait may be chosen. None changes anything here.
Error hipSetDeviceFlags(unsigned flags) {
  CheckAlive();
  const unsigned waiting = flags & 7;
  return flags >= 32 || (waiting & (waiting - 1)) != 0 ? Error::kInvalidValue : Error::kSuccess;
}

Error hipDeviceSynchronize() {
  CheckAlive();
  if (BreakAllCaptures()) return Error::kCaptureUnsupported;
  return OnDevice([](Device& device) {
    device.Wait();
    TrimPools(device);
    return device.TakeFault();
  });
}

Error hipDeviceSetLimit(int limit, size_t value) {
  CheckAlive();
  constexpr int kStackSize = 0;
  constexpr int kInitialHeapSize = 2;  // The heap grows on demand whatever this is.
  return OnDevice([&](Device& device) {
    if (limit == kInitialHeapSize) return Error::kSuccess;
    if (limit != kStackSize) return Error::kUnsupportedLimit;
    return value <= kMaxScratchBytes ? Give(&device.stack_size, value) : Error::kInvalidValue;
  });
}

Error hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  CheckAlive();
  Give(least, 1);
  Give(greatest, -1);
  return Error::kSuccess;
}

Error hipDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  CheckAlive();
  Runtime& runtime = Runtime::Get();
  if (!runtime.FindDevice(ordinal) || !runtime.FindDevice(peer)) return Error::kInvalidDevice;
  return Give(can, ordinal != peer);
}

Error hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  CheckAlive();
  return flags == 0 ? SetPeerAccess(peer, true) : Error::kInvalidValue;
}

Error hipDeviceDisablePeerAccess(int peer) {
  CheckAlive();
  return SetPeerAccess(peer, false);
}

}  // namespace ptxd::test_gpu
