#include <memory>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

struct CUevent_st {
  ptxd::shim::Context* context;
  ptxd::shim::HipEvent event;
};

namespace ptxd::shim {
namespace {

CUresult EnterEvent(CUevent event) {
  PTXD_TRY(Initialized());
  return event != nullptr ? event->context->Enter() : CUDA_ERROR_INVALID_HANDLE;
}

void DestroyEvent(void* resource) {
  const std::unique_ptr<CUevent_st> event(static_cast<CUevent>(resource));
  event->context->Check(hip.hipEventDestroy(event->event));
}

}  // namespace

extern "C" {

CUresult cuEventCreate(CUevent* out, unsigned flags) {
  constexpr unsigned kHipFlags = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING;
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr && flags <= (kHipFlags | CU_EVENT_INTERPROCESS));
  PTXD_REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
  HipEvent event = nullptr;
  PTXD_TRY(context->Check(hip.hipEventCreateWithFlags(&event, flags & kHipFlags)));
  *out = new CUevent_st{context, event};
  context->Own(*out, DestroyEvent);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
  PTXD_TRY(EnterEvent(event));
  event->context->Disown(event);
  DestroyEvent(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  if (event == nullptr || event->context != stream.context) return CUDA_ERROR_INVALID_HANDLE;
  return stream.context->Check(hip.hipEventRecord(event->event, stream.stream));
}

// The one flag is for use in a capture.
CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  PTXD_REQUIRE(flags <= 1);
  return flags == 0 ? cuEventRecord(event, stream) : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuEventQuery(CUevent event) {
  PTXD_TRY(EnterEvent(event));
  return event->context->Check(hip.hipEventQuery(event->event));
}

CUresult cuEventSynchronize(CUevent event) {
  PTXD_TRY(EnterEvent(event));
  return event->context->Check(hip.hipEventSynchronize(event->event));
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  PTXD_TRY(EnterEvent(start));
  if (end == nullptr || end->context != start->context) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_REQUIRE(milliseconds != nullptr);
  return start->context->Check(hip.hipEventElapsedTime(milliseconds, start->event, end->event));
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  if (event == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_REQUIRE(flags <= 1);
  if (flags != 0) return CUDA_ERROR_ILLEGAL_STATE;
  return stream.context->Check(hip.hipStreamWaitEvent(stream.stream, event->event, 0));
}

}  // extern "C"
}  // namespace ptxd::shim
