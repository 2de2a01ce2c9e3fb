#include "client/shim/event.h"

#include "client/shim/api/cuda_functions.h"
#include "client/shim/capture.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

CUresult EnterEvent(CUevent event) {
  PTXD_TRY(Initialized());
  return event != nullptr ? event->context->Enter() : CUDA_ERROR_INVALID_HANDLE;
}

// For the calls that need it to stand for real work.
CUresult EnterLiveEvent(CUevent event) {
  PTXD_TRY(EnterEvent(event));
  return CheckEventUse(event);
}

CUresult AdoptEvent(Context* context, HipEvent event, unsigned flags, CUevent* out) {
  *out = new CUevent_st{context, Share(event), flags};
  context->Own(*out, [](void* resource) { delete static_cast<CUevent>(resource); });
  return CUDA_SUCCESS;
}

// With the external flag, a capture gets a node that uses the event when the graph runs.
CUresult RecordExternal(const Stream& stream, CUgraphNodeType type, CUevent event) {
  CUgraphNodeParams given{.type = type, .event = event};
  return stream.captured ? Record(stream, given) : CUDA_ERROR_ILLEGAL_STATE;
}

}  // namespace

extern "C" {

CUresult cuEventCreate(CUevent* out, unsigned flags) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr && flags < 2 * CU_EVENT_INTERPROCESS);
  PTXD_REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
  HipEvent event = nullptr;
  PTXD_TRY(context->Check(hip.hipEventCreateWithFlags(&event, flags)));
  return AdoptEvent(context, event, flags, out);
}

CUresult cuEventDestroy_v2(CUevent event) {
  PTXD_TRY(EnterEvent(event));
  event->context->Disown(event);
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream handle, unsigned flags) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  if (event == nullptr || event->context != stream.context) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL);
  if (flags != 0) return RecordExternal(stream, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
  PTXD_TRY(NoteRecord(stream, event));
  if (stream.captured) return CUDA_SUCCESS;
  return stream.context->Check(hip.hipEventRecord(event->event.get(), stream.stream));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return cuEventRecordWithFlags(event, stream, 0);
}

CUresult cuEventQuery(CUevent event) {
  PTXD_TRY(EnterLiveEvent(event));
  return event->context->Check(hip.hipEventQuery(event->event.get()));
}

CUresult cuEventSynchronize(CUevent event) {
  PTXD_TRY(EnterLiveEvent(event));
  return event->context->Check(hip.hipEventSynchronize(event->event.get()));
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  PTXD_TRY(EnterLiveEvent(start));
  if (end == nullptr || end->context != start->context) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_TRY(CheckEventUse(end));
  PTXD_REQUIRE(milliseconds != nullptr);
  return start->context->Check(
      hip.hipEventElapsedTime(milliseconds, start->event.get(), end->event.get()));
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  if (event == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL);
  if (flags != 0) return RecordExternal(stream, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
  bool captured = false;
  PTXD_TRY(NoteWait(stream, event, &captured));
  if (captured) return CUDA_SUCCESS;
  return stream.context->Check(hip.hipStreamWaitEvent(stream.stream, event->event.get(), 0));
}

CUresult cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  PTXD_TRY(EnterEvent(event));
  if (!(event->flags & CU_EVENT_INTERPROCESS)) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_TRY(Put(handle, CUipcEventHandle{}));
  return event->context->Check(hip.hipIpcGetEventHandle(handle, event->event.get()));
}

CUresult cuIpcOpenEventHandle(CUevent* out, CUipcEventHandle handle) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(out != nullptr);
  HipEvent event = nullptr;
  PTXD_TRY(context->Check(hip.hipIpcOpenEventHandle(&event, handle)));
  PTXD_TRY(AdoptEvent(context, event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, out));
  (*out)->recorded = true;
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
