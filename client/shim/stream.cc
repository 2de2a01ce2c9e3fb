#include "client/shim/stream.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/api/ptxd_shim.h"
#include "client/shim/capture.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

constinit thread_local bool per_thread_default = false;

bool IsDefault(CUstream handle) {
  return handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

void DestroyStream(void* resource) {
  const std::unique_ptr<Stream> stream(static_cast<Stream*>(resource));
  LeaveCapture(*stream);
  RemoveStream(stream->id);
  stream->context->Check(hip.hipStreamDestroy(stream->stream));
}

// Runs `call(status)` on a host thread when the stream gets there.
template <typename Call>
CUresult AddCallback(const Stream& stream, Call call) {
  using Pending = std::pair<Context*, Call>;
  const auto run = [](HipStream, HipError status, void* data) {
    const std::unique_ptr<Pending> pending(static_cast<Pending*>(data));
    pending->second(pending->first->Check(status));
  };
  auto* pending = new Pending(stream.context, call);
  const HipError error = hip.hipStreamAddCallback(stream.stream, run, pending, 0);
  if (error != HipError::kSuccess) delete pending;
  return stream.context->Check(error);
}

}  // namespace

PerThreadDefault::PerThreadDefault() : was_(std::exchange(per_thread_default, true)) {}
PerThreadDefault::~PerThreadDefault() { per_thread_default = was_; }

CUresult DescribeStream(CUstream handle, Stream* stream) {
  if (!IsDefault(handle)) {
    *stream = *handle;
    return stream->context->Enter();
  }
  const bool per_thread = handle == nullptr ? per_thread_default : handle == CU_STREAM_PER_THREAD;
  *stream = {.stream = per_thread ? HipStreamPerThread() : nullptr};
  return EnterCurrent(&stream->context);
}

CUresult EnterStream(CUstream handle, Stream* stream) {
  PTXD_TRY(DescribeStream(handle, stream));
  return AnyCapture() ? CheckStreamUse(stream) : CUDA_SUCCESS;
}

CUresult EnterLiveStream(CUstream handle, Stream* stream) {
  PTXD_TRY(EnterStream(handle, stream));
  return stream->captured ? RefuseInCapture(*stream) : CUDA_SUCCESS;
}

uint64_t StreamId(const Stream& stream) {
  if (stream.id != 0) return stream.id;
  thread_local const uint64_t thread_id = NextId();
  return stream.context->id + (stream.stream != nullptr ? thread_id << 32 : 0);
}

extern "C" {

CUresult ptxdShimEnterStream(CUstream handle, void** hip_stream, int* hip_device) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  if (stream.captured) PTXD_TRY(OpenToLibraries(stream, &stream.stream));
  PTXD_TRY(Put(hip_stream, stream.stream));
  return Put(hip_device, stream.context->device.hip_ordinal);
}

CUresult cuStreamCreateWithPriority(CUstream* out, unsigned flags, int priority) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr && flags <= CU_STREAM_NON_BLOCKING);
  int least = 0, greatest = 0;
  if (priority != 0) PTXD_TRY(cuCtxGetStreamPriorityRange(&least, &greatest));
  priority = std::clamp(priority, greatest, least);
  HipStream stream = nullptr;
  PTXD_TRY(context->Check(hip.hipStreamCreateWithPriority(&stream, flags, priority)));
  *out = new Stream{context, stream, flags, priority, NextId()};
  AddStream((*out)->id);
  context->Own(*out, DestroyStream);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* out, unsigned flags) {
  return cuStreamCreateWithPriority(out, flags, 0);
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  PTXD_TRY(Initialized());
  if (IsDefault(handle)) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_TRY(handle->context->Enter());
  handle->context->Disown(handle);
  DestroyStream(handle);
  return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterLiveStream(handle, &stream));
  return stream.context->Check(hip.hipStreamQuery(stream.stream));
}

CUresult cuStreamSynchronize(CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterLiveStream(handle, &stream));
  return stream.context->Check(hip.hipStreamSynchronize(stream.stream));
}

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  return Put(flags, stream.flags);
}

CUresult cuStreamGetPriority(CUstream handle, int* priority) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  return Put(priority, stream.priority);
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  return Put(context, stream.context);
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext* context, void** green_context) {
  if (green_context != nullptr) *green_context = nullptr;
  return cuStreamGetCtx(handle, context);
}

CUresult cuStreamGetDevice(CUstream handle, CUdevice* device) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  return Put(device, stream.context->device.ordinal);
}

CUresult cuStreamGetId(CUstream handle, uint64_t* id) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  return Put(id, StreamId(stream));
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data,
                             unsigned flags) {
  PTXD_REQUIRE(callback != nullptr && flags == 0);
  Stream stream;
  PTXD_TRY(EnterLiveStream(handle, &stream));
  return AddCallback(stream, [=](CUresult status) { callback(handle, status, data); });
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  PTXD_REQUIRE(function != nullptr);
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  if (stream.captured) {
    CUgraphNodeParams given{.type = CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}};
    return Record(stream, given);
  }
  return AddCallback(stream, [=](CUresult status) {
    if (status == CUDA_SUCCESS) function(data);
  });
}

}  // extern "C"
}  // namespace ptxd::shim
