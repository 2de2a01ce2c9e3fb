// HIP has devices and no contexts. A context here is a device and a list of what to free.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "client/shim/driver.h"
#include "client/shim/support.h"

// Never freed, so that a thread on which it is still current gets an error. Safe to call from many
// threads.
struct CUctx_st {
 public:
  using Release = void (*)(void* resource);

  explicit CUctx_st(ptxd::shim::Device& device) : device(device) {}

  // Makes its device HIP's current one. Fails if it is destroyed or a kernel has faulted.
  CUresult Enter() const {
    if (!active.load(std::memory_order_relaxed)) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    PTXD_TRY(device.fault());
    return device.Bind();
  }
  CUresult Check(ptxd::shim::HipError error) const { return device.Check(error); }

  // Reset calls `release` on each resource that has not been disowned. Both say whether they
  // changed anything.
  bool Own(void* resource, Release release);
  bool Disown(void* resource);
  bool Owns(void* resource);
  // Waits for the device, releases everything, and leaves the context inactive.
  void Reset();

  ptxd::shim::Device& device;
  std::atomic<bool> active = false;
  std::atomic<uint64_t> id = ptxd::shim::NextId();
  std::atomic<unsigned> flags = 0;
  std::atomic<CUfunc_cache> cache_config = CU_FUNC_CACHE_PREFER_NONE;
  std::atomic<size_t> stack_limit = ptxd::shim::kDefaultStackBytes;
  std::atomic<size_t> printf_limit = 1 << 20;
  std::atomic<size_t> heap_limit = 8 << 20;

  // By cuCtxAttach.
  std::atomic<int> attachments = 0;

  // For a primary context. The mutex orders its changes of state.
  std::mutex retain_mutex;
  int retains = 0;

 private:
  std::mutex mutex_;
  std::unordered_map<void*, Release> resources_;
};

namespace ptxd::shim {

using Context = CUctx_st;

// For the calls that need no context: the driver has started, and none of these is null.
template <typename... Handles>
CUresult RequireHandles(const Handles*... handles) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE((... && (handles != nullptr)));
  return CUDA_SUCCESS;
}

// This thread's, or null.
Context* CurrentContext();
void PushContext(Context* context);
void PopContext();
void ReplaceContext(Context* context);

// Enters the current context.
CUresult EnterCurrent(Context** context);

}  // namespace ptxd::shim
