#include "client/shim/driver.h"

#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/fatbin/fatbin.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/context.h"
#include "client/shim/support.h"
#include "client/shim/visible_devices.h"
#include "proto/target.h"

namespace ptxd::shim {
namespace {

constexpr char kVisibleDevices[] = "CUDA_VISIBLE_DEVICES";

std::atomic<Driver*> started;
std::atomic<CUresult> state = CUDA_ERROR_NOT_INITIALIZED;

// What NVIDIA's GPU of that capability gives a block, and at least what 8.6 does.
uint32_t MaxSharedBytes(uint32_t capability) {
  if (capability == 80 || capability == 87) return 163 << 10;
  return capability >= 90 && capability < 120 ? 227 << 10 : 99 << 10;
}

// The translation counts on the target's figure. A GPU that is not known runs no kernel.
uint32_t LdsBytes(const HipProperties& gpu) {
  const Target* target = FindTarget(gpu.architecture);
  return target != nullptr ? target->lds_bytes : gpu.shared_per_block;
}

// From now on every call gives `kResult`, whatever handle it starts from, and none reaches HIP.
template <CUresult kResult>
void Stop() {
  state = kResult;
  for (Device& device : driver().devices) device.ForgetHipMemory();
#define PTXD_HIP_REFUSE(name, ...) \
  hip.name = [](__VA_ARGS__) { return static_cast<HipError>(kResult); };
  PTXD_HIP_FUNCTIONS(PTXD_HIP_REFUSE)
#undef PTXD_HIP_REFUSE
}

CUresult ReadSettings(Driver& driver) {
  uint32_t wave_mode;
  PTXD_TRY(ReadWaveMode(&wave_mode));
  if (const char* setting = Setting("PTXD_COMPILE_AHEAD")) {
    const std::string_view value = setting;
    if (value != "0" && value != "1") {
      return Fail(CUDA_ERROR_INVALID_VALUE, "PTXD_COMPILE_AHEAD is '%s'. Use 0 or 1",
                  Printable(value).c_str());
    }
    driver.compile_ahead = value == "1";
  }
  const auto capability = fatbin::ComputeCapability();
  if (!capability.ok()) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "%s", capability.error().message.c_str());
  }
  driver.capability_is_set = Setting("PTXD_COMPUTE_CAPABILITY") != nullptr;
  return Put(&driver.capability, *capability);
}

// HIP also reads CUDA_VISIBLE_DEVICES, by other rules, and the list must apply only once. It is
// left to HIP if the program uses HIP too, or a scheduler gave HIP the same list under its own
// name.
std::optional<std::string> ListToApply() {
  const char* list = std::getenv(kVisibleDevices);
  const char* hip_list = Setting("HIP_VISIBLE_DEVICES");
  if (list == nullptr) return std::nullopt;
  if (hip_list != nullptr ? std::strcmp(list, hip_list) == 0 : HipIsLoaded()) return std::nullopt;
  return list;
}

CUresult ListGpus(std::vector<HipProperties>& gpus) {
  if (const std::string reason = LoadHip(); !reason.empty()) {
    return Fail(CUDA_ERROR_NO_DEVICE, "%s", reason.c_str());
  }
  int count = 0;
  HipError error = hip.hipGetDeviceCount(&count);
  if (error == HipError::kSuccess) error = hip.hipInit(0);
  gpus.resize(count);
  for (int i = 0; i < count && error == HipError::kSuccess; ++i) {
    error = hip.hipGetDevicePropertiesR0600(&gpus[i], i);
  }
  if (error == HipError::kSuccess && count > 0) return CUDA_SUCCESS;
  return Fail(CUDA_ERROR_NO_DEVICE,
              "HIP finds no AMD GPU (its error %d). Check that the amdgpu driver is loaded and "
              "that this user can open /dev/kfd and /dev/dri",
              static_cast<int>(error));
}

CUresult FindDevices(Driver& driver) {
  const std::optional<std::string> list = ListToApply();
  std::vector<HipProperties> gpus;
  {
    std::optional<HiddenVariable> hidden;
    if (list) hidden.emplace(kVisibleDevices);
    PTXD_TRY(ListGpus(gpus));
  }
  std::optional<std::vector<int>> visible(gpus.size());
  std::iota(visible->begin(), visible->end(), 0);
  if (list) {
    std::vector<std::string> uuids;
    uuids.reserve(gpus.size());
    for (const HipProperties& gpu : gpus) uuids.emplace_back(gpu.uuid, sizeof gpu.uuid);
    visible = SelectDevices(*list, uuids);
    if (!visible) {
      return Fail(CUDA_ERROR_INVALID_DEVICE, "%s='%s' names a GPU twice", kVisibleDevices,
                  Printable(*list).c_str());
    }
    if (visible->empty()) {
      return Fail(CUDA_ERROR_NO_DEVICE, "%s='%s' leaves no GPU of the %zu that HIP finds",
                  kVisibleDevices, Printable(*list).c_str(), gpus.size());
    }
  }
  for (const int i : *visible) driver.devices.emplace_back(driver.devices.size(), i, gpus[i]);
  return CUDA_SUCCESS;
}

CUresult Start() {
  auto driver = std::make_unique<Driver>();
  PTXD_TRY(ReadSettings(*driver));
  PTXD_TRY(FindDevices(*driver));
  if (ptxd_client_create(nullptr, &driver->client) != PTXD_OK) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "%s", ptxd_last_error());
  }
  started.store(driver.release(), std::memory_order_release);
  // HIP has registered its own exit handlers by now, so this one runs before them.
  std::atexit(Stop<CUDA_ERROR_DEINITIALIZED>);
  pthread_atfork(nullptr, nullptr, Stop<CUDA_ERROR_NOT_INITIALIZED>);
  state = CUDA_SUCCESS;
  return CUDA_SUCCESS;
}

}  // namespace

Device::Device(int ordinal, int hip_ordinal, const HipProperties& properties)
    : ordinal(ordinal),
      hip_ordinal(hip_ordinal),
      properties(properties),
      lds_bytes(LdsBytes(properties)),
      primary(new Context(*this)) {}

CUresult Device::NoteAssertion(Assertion& assertion) {
  if (!assertion.is_printed.test_and_set()) {
    std::fwrite(assertion.text, 1, strnlen(assertion.text, sizeof assertion.text), stderr);
  }
  return NoteError(static_cast<HipError>(CUDA_ERROR_ASSERT));
}

CUresult Device::NoteError(HipError error) {
  const CUresult result = ToCuda(error);
  const bool is_fault =
      result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
      result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_ECC_UNCORRECTABLE ||
      (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
  if (!is_fault) return result;
  CUresult none = CUDA_SUCCESS;
  fault_.compare_exchange_strong(none, result);
  return fault();
}

CUresult Device::CreateOwnStream() {
  if (own_stream_ != nullptr) return CUDA_SUCCESS;
  return Check(hip.hipStreamCreateWithPriority(&own_stream_, CU_STREAM_NON_BLOCKING, 0));
}

CUresult Device::CopyNow(void* to, const void* from, size_t size) {
  const std::lock_guard lock(mutex_);
  PTXD_TRY(CreateOwnStream());
  PTXD_TRY(Check(hip.hipMemcpyAsync(to, from, size, kHipMemcpyDefault, own_stream_)));
  return Check(hip.hipStreamSynchronize(own_stream_));
}

// HIP has one size for the device, which includes the fixed frame. The program chose its limit for
// NVIDIA's frames, and AMD's hold more saved registers.
CUresult Device::ReserveStack(size_t limit, size_t frame) {
  constexpr size_t kFrameGrowth = 4;
  const std::lock_guard lock(mutex_);
  if (limit <= stack_limit_ && frame <= largest_frame_) return CUDA_SUCCESS;
  stack_limit_ = std::max(stack_limit_, limit);
  largest_frame_ = std::max(largest_frame_, frame);
  const size_t size = std::min(kMaxStackBytes, kFrameGrowth * stack_limit_ + largest_frame_);
  return Check(hip.hipDeviceSetLimit(CU_LIMIT_STACK_SIZE, size));
}

CUresult Device::SetLoadersVariables(const ptxd_object& object, HipModule loaded) {
  const auto find = [&](std::string_view name) -> void* {
    void* variable = nullptr;
    size_t size = 0;
    // HIP logs an error for a symbol that it does not find.
    if (memmem(object.data, object.size, name.data(), name.size()) == nullptr) return nullptr;
    return hip.hipModuleGetGlobal(&variable, &size, loaded, name.data()) == HipError::kSuccess
               ? variable
               : nullptr;
  };
  const auto set = [&](void* variable, const void* to) {
    const CUdeviceptr address = ToAddress(to);
    return variable == nullptr ? CUDA_SUCCESS : CopyNow(variable, &address, sizeof address);
  };
  if (void* locks = find(PTXD_LOCKS_SYMBOL)) {
    {
      const std::lock_guard lock(mutex_);
      if (locks_ == nullptr) PTXD_TRY(AllocateZeros(PTXD_LOCK_COUNT * sizeof(uint32_t), &locks_));
    }
    PTXD_TRY(set(locks, locks_));
  }
  void* flag = find(PTXD_ASSERT_FLAG_SYMBOL);
  if (flag == nullptr) return CUDA_SUCCESS;
  {
    const std::lock_guard lock(mutex_);
    if (assertion_ == nullptr) {
      void* pinned = nullptr;
      PTXD_TRY(Check(hip.hipHostMalloc(&pinned, sizeof(Assertion), 0)));
      assertion_ = new (pinned) Assertion;
    }
  }
  PTXD_TRY(set(find(PTXD_ASSERT_TEXT_SYMBOL), assertion_.load()->text));
  return set(flag, &assertion_.load()->has_failed);
}

uint32_t Device::max_shared_bytes() const {
  return std::max(lds_bytes, MaxSharedBytes(driver().capability));
}

CUresult Device::AllocateZeros(size_t size, void** memory) {
  PTXD_TRY(CreateOwnStream());
  void* start = nullptr;
  PTXD_TRY(Check(hip.hipMalloc(&start, size)));
  PTXD_TRY(Check(hip.hipMemsetD8Async(start, 0, size, own_stream_)));
  PTXD_TRY(Check(hip.hipStreamSynchronize(own_stream_)));
  return Put(memory, start);
}

CUresult Device::ReserveOverflow() {
  // A block that overflows has all its LDS, and no multiprocessor has room for three.
  constexpr uint32_t kBlocksPerMultiprocessor = 2;
  // For the slot's header, ptxd's own LDS and padding.
  constexpr uint32_t kSpareBytes = 5 << 10;
  const std::lock_guard lock(mutex_);
  if (overflow_.slots != 0) return CUDA_SUCCESS;
  const uint32_t count = kBlocksPerMultiprocessor * properties.multiprocessors;
  const uint32_t bytes = max_shared_bytes() - lds_bytes + kSpareBytes;
  void* slots = nullptr;
  PTXD_TRY(AllocateZeros(size_t{count} * bytes, &slots));
  overflow_ = {.slots = ToAddress(slots), .slot_count = count, .slot_bytes = bytes};
  return CUDA_SUCCESS;
}

CUresult Initialized() { return state.load(std::memory_order_acquire); }

Driver& driver() { return *started.load(std::memory_order_acquire); }

CUresult ReadWaveMode(uint32_t* mode) {
  const char* setting = Setting("PTXD_WAVE_MODE");
  const std::string_view name = setting != nullptr ? setting : "auto";
  if (name == "auto") return Put(mode, PTXD_WAVE_MODE_AUTO);
  if (name == "paired") return Put(mode, PTXD_WAVE_MODE_PAIRED);
  if (name == "sparse") return Put(mode, PTXD_WAVE_MODE_SPARSE);
  return Fail(CUDA_ERROR_INVALID_VALUE, "PTXD_WAVE_MODE is '%s'. Use auto, paired or sparse",
              Printable(name).c_str());
}

CUresult FindDevice(CUdevice ordinal, Device** device) {
  PTXD_TRY(Initialized());
  if (static_cast<size_t>(ordinal) >= driver().devices.size()) return CUDA_ERROR_INVALID_DEVICE;
  *device = &driver().devices[ordinal];
  return CUDA_SUCCESS;
}

extern "C" {

CUresult cuInit(unsigned flags) {
  PTXD_REQUIRE(flags == 0);
  static const CUresult result = Start();
  return result != CUDA_SUCCESS ? result : Initialized();
}

CUresult cuDriverGetVersion(int* version) { return Put(version, CUDA_VERSION); }

}  // extern "C"
}  // namespace ptxd::shim
