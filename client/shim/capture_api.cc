// Beginning, ending and asking about a capture.
#include <algorithm>
#include <memory>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/api/ptxd_shim.h"
#include "client/shim/capture_state.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

bool IsMode(CUstreamCaptureMode mode) {
  return mode >= CU_STREAM_CAPTURE_MODE_GLOBAL && mode <= CU_STREAM_CAPTURE_MODE_RELAXED;
}

// Into a new graph, if `graph` is null.
CUresult Begin(CUstream handle, Graph* graph, Nodes after, CUstreamCaptureMode mode) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  PTXD_REQUIRE(IsMode(mode));
  if (stream.stream == nullptr) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  const std::lock_guard lock(captures().mutex);
  if (captures().Find(stream) != nullptr || (graph != nullptr && graph->in_capture)) {
    return CUDA_ERROR_ILLEGAL_STATE;
  }
  const auto capture = std::make_shared<Capture>(graph != nullptr ? graph : new Graph,
                                                 graph == nullptr, mode, StreamId(stream));
  capture->graph->in_capture = true;
  capture->dropped.assign(after.begin(), after.end());
  captures().Join(stream, capture).Follow(after);
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult ptxdShimCallOutsideCapture(void (*function)(void*), void* data) {
  const std::lock_guard lock(captures().mutex);
  if (!captures().CloseLibraryStreams()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  function(data);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return Begin(handle, nullptr, {}, mode);
}

CUresult cuStreamBeginCapture(CUstream handle) {
  return cuStreamBeginCapture_v2(handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph, const CUgraphNode* after,
                                     const CUgraphEdgeData* /*data*/, size_t count,
                                     CUstreamCaptureMode mode) {
  PTXD_TRY(RequireHandles(graph));
  PTXD_REQUIRE((count == 0 || after != nullptr) && graph->Holds({after, count}));
  return Begin(handle, graph, {after, count}, mode);
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  Stream stream;
  if (graph != nullptr) *graph = nullptr;
  PTXD_TRY(DescribeStream(handle, &stream));
  const std::lock_guard lock(captures().mutex);
  Member* member = captures().Find(stream);
  if (member == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  Capture& capture = *member->capture;
  if (capture.origin != StreamId(stream)) {
    capture.broken = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  }
  if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      capture.thread != std::this_thread::get_id()) {
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  }
  return captures().End(*member, graph);
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, uint64_t* id,
                                   CUgraph* graph, const CUgraphNode** after,
                                   const CUgraphEdgeData** data, size_t* count) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  PTXD_TRY(Put(status, CU_STREAM_CAPTURE_STATUS_NONE));
  if (!AnyCapture()) return CUDA_SUCCESS;
  const std::lock_guard lock(captures().mutex);
  for (const auto& [other_id, other] : captures().members) {
    if (Captures::Blocks(other, stream)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  }
  Member* member = captures().Find(stream);
  if (member == nullptr) return CUDA_SUCCESS;
  if (graph != nullptr || after != nullptr || count != nullptr) member->Settle();
  if (member->capture->broken) return Put(status, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  member->edge_data.resize(member->after.size());
  // Each is optional.
  Put(id, member->capture->id);
  Put(graph, member->capture->graph);
  Put(after, member->after.data());
  Put(data, member->edge_data.data());
  Put(count, member->after.size());
  return Put(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus* status, uint64_t* id,
                                   CUgraph* graph, const CUgraphNode** after, size_t* count) {
  return cuStreamGetCaptureInfo_v3(handle, status, id, graph, after, nullptr, count);
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, uint64_t* id) {
  return cuStreamGetCaptureInfo_v2(handle, status, id, nullptr, nullptr, nullptr);
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return cuStreamGetCaptureInfo(handle, status, nullptr);
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode* after,
                                              const CUgraphEdgeData* /*data*/, size_t count,
                                              unsigned flags) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  PTXD_REQUIRE((count == 0 || after != nullptr) && flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  // They may be the ones that cuStreamGetCaptureInfo pointed to.
  const std::vector<Node*> nodes(after, after + count);
  const std::lock_guard lock(captures().mutex);
  Member* member = captures().Find(stream);
  if (member == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  PTXD_TRY(member->Settle());
  Capture& capture = *member->capture;
  for (Node* const& node : nodes) PTXD_REQUIRE(capture.graph->Holds({&node, 1}));
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
    capture.dropped.insert(capture.dropped.end(), member->after.begin(), member->after.end());
    member->after.clear();
  }
  member->Follow(nodes);
  return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode* after, size_t count,
                                           unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(handle, after, nullptr, count, flags);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  PTXD_TRY(RequireHandles(mode));
  PTXD_REQUIRE(IsMode(*mode));
  int exchanged = *mode;
  PTXD_TRY(ToCuda(hip.hipThreadExchangeStreamCaptureMode(&exchanged)));
  return Put(mode, static_cast<CUstreamCaptureMode>(exchanged));
}

}  // extern "C"
}  // namespace ptxd::shim
