#include <bit>
#include <mutex>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/capture.h"
#include "client/shim/context.h"
#include "client/shim/driver.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// A null handle means the current context. A fault does not stop a program from asking about it.
CUresult Resolve(CUcontext handle, Context** context) {
  PTXD_TRY(Initialized());
  *context = handle != nullptr ? handle : CurrentContext();
  if (*context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return (*context)->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

bool AreContextFlags(unsigned flags) {
  return flags <= CU_CTX_FLAGS_MASK && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1;
}

// How the host waits is set for the whole device in HIP, with the same values.
CUresult SetFlags(Context& context, unsigned flags) {
  PTXD_REQUIRE(AreContextFlags(flags));
  if (((context.flags.exchange(flags) ^ flags) & CU_CTX_SCHED_MASK) == 0) return CUDA_SUCCESS;
  PTXD_TRY(context.device.Bind());
  return context.Check(hip.hipSetDeviceFlags(flags & CU_CTX_SCHED_MASK));
}

CUresult FindLimit(Context& context, CUlimit limit, std::atomic<size_t>** value) {
  PTXD_REQUIRE(limit >= 0 && limit < CU_LIMIT_MAX);
  switch (limit) {
    case CU_LIMIT_STACK_SIZE:
      return Put(value, &context.stack_limit);
    case CU_LIMIT_PRINTF_FIFO_SIZE:
      return Put(value, &context.printf_limit);
    case CU_LIMIT_MALLOC_HEAP_SIZE:
      return Put(value, &context.heap_limit);
    default:
      return CUDA_ERROR_UNSUPPORTED_LIMIT;
  }
}

CUresult EnterWithPeer(CUcontext peer, Context** context) {
  PTXD_TRY(EnterCurrent(context));
  return peer != nullptr && peer->active ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

}  // namespace

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* out, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_TRY(device->fault());
  PTXD_TRY(Put(out, device->primary));
  const std::lock_guard lock(device->primary->retain_mutex);
  ++device->primary->retains;
  device->primary->active = true;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  const std::lock_guard lock(device->primary->retain_mutex);
  if (device->primary->retains == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (--device->primary->retains == 0) device->primary->Reset();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  const std::lock_guard lock(device->primary->retain_mutex);
  device->primary->Reset();
  return SetFlags(*device->primary, 0);
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice ordinal, unsigned flags) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  return SetFlags(*device->primary, flags);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned* flags, int* active) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_TRY(Put(flags, device->primary->flags.load()));
  return Put(active, device->primary->active.load());
}

CUresult cuCtxCreate_v2(CUcontext* out, unsigned flags, CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_REQUIRE(out != nullptr && AreContextFlags(flags));
  PTXD_TRY(device->fault());
  *out = new Context(*device);
  (*out)->active = true;
  PushContext(*out);
  return SetFlags(**out, flags);
}

CUresult cuCtxCreate_v3(CUcontext* out, void* /*affinities*/, int affinity_count, unsigned flags,
                        CUdevice ordinal) {
  if (affinity_count != 0) return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
  return cuCtxCreate_v2(out, flags, ordinal);
}

CUresult cuCtxCreate_v4(CUcontext* out, CUctxCreateParams* parameters, unsigned flags,
                        CUdevice ordinal) {
  if (parameters == nullptr) return cuCtxCreate_v2(out, flags, ordinal);
  if (parameters->cigParams != nullptr) return PTXD_UNSUPPORTED("a context shared with graphics");
  return cuCtxCreate_v3(out, parameters->execAffinityParams, parameters->numExecAffinityParams,
                        flags, ordinal);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(context != nullptr);
  if (context == context->device.primary || !context->active.exchange(false)) {
    return CUDA_ERROR_INVALID_CONTEXT;
  }
  context->Reset();
  if (CurrentContext() == context) PopContext();
  return CUDA_SUCCESS;
}

CUresult cuCtxAttach(CUcontext* out, unsigned flags) {
  Context* context;
  PTXD_TRY(Resolve(nullptr, &context));
  PTXD_REQUIRE(out != nullptr && flags == 0);
  ++context->attachments;
  return Put(out, context);
}

CUresult cuCtxDetach(CUcontext context) {
  PTXD_TRY(RequireHandles(context));
  for (int count = context->attachments; count > 0;) {
    if (context->attachments.compare_exchange_weak(count, count - 1)) return CUDA_SUCCESS;
  }
  return cuCtxDestroy_v2(context);
}

CUresult cuCtxGetCurrent(CUcontext* out) {
  PTXD_TRY(Initialized());
  return Put(out, CurrentContext());
}

CUresult cuCtxSetCurrent(CUcontext context) {
  PTXD_TRY(Initialized());
  context != nullptr ? ReplaceContext(context) : PopContext();
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(context != nullptr);
  PushContext(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext* out) {
  PTXD_TRY(Initialized());
  if (CurrentContext() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (out != nullptr) *out = CurrentContext();
  PopContext();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice_v2(CUdevice* out, CUcontext handle) {
  Context* context;
  PTXD_TRY(Resolve(handle, &context));
  return Put(out, context->device.ordinal);
}

CUresult cuCtxGetDevice(CUdevice* out) { return cuCtxGetDevice_v2(out, nullptr); }

CUresult cuCtxGetId(CUcontext handle, uint64_t* id) {
  Context* context;
  PTXD_TRY(Resolve(handle, &context));
  return Put(id, context->id.load());
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  Context* context;
  PTXD_TRY(Resolve(handle, &context));
  return Put(version, 3020);
}

CUresult cuCtxGetFlags(unsigned* flags) {
  Context* context;
  PTXD_TRY(Resolve(nullptr, &context));
  return Put(flags, context->flags.load());
}

CUresult cuCtxSetFlags(unsigned flags) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  return SetFlags(*context, flags);
}

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  Context* context;
  PTXD_TRY(Resolve(handle, &context));
  PTXD_TRY(context->Enter());
  PTXD_TRY(CheckContextWait(*context));
  return WaitForDevice(*context);
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

CUresult cuCtxGetLimit(size_t* out, CUlimit limit) {
  Context* context;
  std::atomic<size_t>* value;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_TRY(FindLimit(*context, limit, &value));
  return Put(out, value->load());
}

// HIP's printf buffer and heap grow as needed, so those two limits are only recorded.
CUresult cuCtxSetLimit(CUlimit limit, size_t size) {
  Context* context;
  std::atomic<size_t>* value;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_TRY(FindLimit(*context, limit, &value));
  if (limit == CU_LIMIT_STACK_SIZE) {
    if (size > kMaxStackBytes) {
      return Fail(CUDA_ERROR_INVALID_VALUE,
                  "CU_LIMIT_STACK_SIZE of %zu bytes is more than the %zu that HIP gives a thread",
                  size, kMaxStackBytes);
    }
    size = (size + 15) / 16 * 16;
    PTXD_TRY(context->device.ReserveStack(size, 0));
  }
  *value = size;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* config) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  return Put(config, context->cache_config.load());
}

// A hint in CUDA. An AMD GPU does not trade cache for shared memory.
CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(config >= CU_FUNC_CACHE_PREFER_NONE && config <= CU_FUNC_CACHE_PREFER_EQUAL);
  context->cache_config = config;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig* config) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  return Put(config, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

// The manual has this do nothing on a device whose banks have a fixed size.
CUresult cuCtxSetSharedMemConfig(CUsharedconfig config) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(config >= 0 && config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
  return CUDA_SUCCESS;
}

// No line of the cache persists, so there is none to reset.
CUresult cuCtxResetPersistingL2Cache() {
  Context* context;
  return EnterCurrent(&context);
}

// No profiler is attached, and then CUDA's do nothing either.
CUresult cuProfilerStart() {
  Context* context;
  return EnterCurrent(&context);
}

CUresult cuProfilerStop() { return cuProfilerStart(); }

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  int hip_least = 0, hip_greatest = 0;
  PTXD_TRY(context->Check(hip.hipDeviceGetStreamPriorityRange(&hip_least, &hip_greatest)));
  // HIP has a level below the default. In CUDA the default is the least.
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = hip_greatest;
  return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  Context* context;
  PTXD_TRY(EnterWithPeer(peer, &context));
  PTXD_REQUIRE(flags == 0);
  int can = 0;
  PTXD_TRY(cuDeviceCanAccessPeer(&can, context->device.ordinal, peer->device.ordinal));
  if (can == 0) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  const CUresult result =
      context->Check(hip.hipDeviceEnablePeerAccess(peer->device.hip_ordinal, 0));
  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) PTXD_TRY(result);
  return context->Own(peer, [](void*) {}) ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

// HIP's access is between devices, and stays on for their other contexts.
CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  Context* context;
  PTXD_TRY(EnterWithPeer(peer, &context));
  return context->Disown(peer) ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}

}  // extern "C"
}  // namespace ptxd::shim
