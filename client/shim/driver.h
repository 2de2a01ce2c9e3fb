// The state that cuInit makes. It is never destroyed: programs call the driver while they exit.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "client/sdk/ptxd.h"
#include "client/shim/hip.h"

namespace ptxd::shim {

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kMaxThreadsPerBlock = 1024;
inline constexpr unsigned kMaxBlockZ = 64;
inline constexpr unsigned kMaxGridX = 0x7fffffff;
inline constexpr unsigned kMaxGridYZ = 0xffff;
inline constexpr int kMaxBlocksPerMultiprocessor = 32;
// What a kernel may use without asking for more.
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr size_t kPitchAlignment = 256;
inline constexpr size_t kDefaultStackBytes = 1024;
// HIP 6 accepts a larger stack, and then cuts it to this at the launch.
inline constexpr size_t kMaxStackBytes = 16 << 10;

// One visible GPU. Safe to call from many threads.
class Device {
 public:
  Device(int ordinal, int hip_ordinal, const HipProperties& properties);

  // Makes it this thread's device in HIP. The other calls need that.
  CUresult Bind() const { return ToCuda(hip.hipSetDevice(hip_ordinal)); }

  // The CUDA result for a HIP call on this device. A kernel's fault is kept for good.
  CUresult Check(HipError error) {
    Assertion* assertion = assertion_.load(std::memory_order_acquire);
    if (assertion != nullptr && assertion->has_failed.load(std::memory_order_acquire) != 0)
        [[unlikely]] {
      return NoteAssertion(*assertion);
    }
    return error == HipError::kSuccess ? CUDA_SUCCESS : NoteError(error);
  }
  CUresult fault() const { return fault_.load(std::memory_order_relaxed); }

  // Copies at once, without waiting for the program's streams.
  CUresult CopyNow(void* to, const void* from, size_t size);

  // From now on, a kernel that recurses or calls through pointers gets a stack that fits a
  // CU_LIMIT_STACK_SIZE of `limit` on top of a fixed frame of `frame` bytes.
  CUresult ReserveStack(size_t limit, size_t frame);

  // Makes a failed assertion in this object the device's fault, in place of a trap, and gives
  // it the locks for 128-bit atomics.
  CUresult SetLoadersVariables(const ptxd_object& object, HipModule loaded);

  // For when HIP has gone, and its memory with it.
  void ForgetHipMemory() { assertion_ = nullptr; }

  // What a block may ask for.
  uint32_t max_shared_bytes() const;
  // Makes room, once, for the shared memory that LDS cannot hold.
  CUresult ReserveOverflow();
  // Only after that.
  const ptxd_overflow_parameter& overflow() const { return overflow_; }

  const int ordinal;
  const int hip_ordinal;
  const HipProperties properties;
  // What a workgroup has, and the device reports.
  const uint32_t lds_bytes;
  CUctx_st* const primary;

 private:
  // In pinned memory, where kernels fill it.
  struct Assertion {
    std::atomic<uint32_t> has_failed = 0;
    std::atomic_flag is_printed;
    char text[PTXD_ASSERT_TEXT_BYTES] = {};
  };

  // With the mutex held.
  CUresult AllocateZeros(size_t size, void** memory);
  CUresult NoteAssertion(Assertion& assertion);
  CUresult NoteError(HipError error);
  // Needs `mutex_`.
  CUresult CreateOwnStream();

  std::atomic<CUresult> fault_ = CUDA_SUCCESS;
  std::atomic<Assertion*> assertion_ = nullptr;
  std::mutex mutex_;
  HipStream own_stream_ = nullptr;
  size_t stack_limit_ = 0;
  size_t largest_frame_ = 0;
  ptxd_overflow_parameter overflow_{};
  void* locks_ = nullptr;
};

struct Driver {
  std::deque<Device> devices;
  ptxd_client* client = nullptr;
  // 86 for compute capability 8.6.
  uint32_t capability = 0;
  // Whether the user named it. PTX for a later one is then refused, as NVIDIA's driver does.
  bool capability_is_set = false;
  bool compile_ahead = true;
};

// CUDA_ERROR_NOT_INITIALIZED until cuInit has succeeded, and in a child forked after that.
// CUDA_ERROR_DEINITIALIZED from just before HIP tears itself down at exit.
CUresult Initialized();
// Only after that.
Driver& driver();

// PTXD_WAVE_MODE as it is now: a program may set it anew for each module.
CUresult ReadWaveMode(uint32_t* mode);

CUresult FindDevice(CUdevice ordinal, Device** device);

}  // namespace ptxd::shim
