#include "client/shim/capture.h"

#include <algorithm>
#include <utility>

#include "client/shim/capture_state.h"
#include "client/shim/event.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// Breaks the capture of each stream that `forbids`, and returns `error` if there is one.
template <typename Forbids>
CUresult BreakIf(CUresult error, const Forbids& forbids) {
  CUresult result = CUDA_SUCCESS;
  for (auto& [id, member] : captures().members) {
    if (!forbids(member)) continue;
    member.capture->broken = true;
    result = error;
  }
  return result;
}

CUresult Break(Capture& capture, CUresult error) {
  capture.broken = true;
  return error;
}

// Another thread may have ended the capture since the stream was entered.
template <typename Use>
CUresult WithMember(const Stream& stream, const Use& use) {
  const std::lock_guard lock(captures().mutex);
  Member* member = captures().Find(stream);
  if (member == nullptr) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  PTXD_TRY(member->Settle());
  return use(*member);
}

CUresult RecordWork(const Stream& stream, const SharedWork& work) {
  return WithMember(stream, [&](Member& member) {
    member.after = {member.capture->graph->Add(member.after, work)};
    return CUDA_SUCCESS;
  });
}

// Relaxed, since the libraries allocate as they go, and CUDA's modes are our own to enforce.
CUresult BeginInHip(const Member& member) {
  return member.stream.context->Check(
      hip.hipStreamBeginCapture(member.library_stream, CU_STREAM_CAPTURE_MODE_RELAXED));
}

}  // namespace

std::atomic<size_t> captured_streams;

Captures& captures() {
  static auto* const captures = new Captures;
  return *captures;
}

void Member::Follow(Nodes nodes) {
  for (Node* node : nodes) {
    if (std::ranges::count(after, node) == 0) after.push_back(node);
  }
}

CUresult Member::Settle(bool stays) {
  if (library_stream != nullptr) {
    HipGraph graph = nullptr;
    size_t count = 0;
    const HipError error = hip.hipStreamEndCapture(library_stream, &graph);
    if (error != HipError::kSuccess) {
      // HIP 6 never lets such a stream work again.
      library_stream = nullptr;
      capture->broken = true;
      return Fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                  "HIP could not capture a call of hipBLAS (its error %d)",
                  static_cast<int>(error));
    }
    const SharedWork work = MakeLibraryWork(*stream.context, graph);
    capture->broken |= hip.hipGraphGetNodes(graph, nullptr, &count) != HipError::kSuccess;
    if (count != 0) after = {capture->graph->Add(after, work)};
    if (stays) {
      capture->broken |= BeginInHip(*this) != CUDA_SUCCESS;
    } else {
      captures().idle_library_streams.emplace(stream.context->device.ordinal,
                                              std::exchange(library_stream, nullptr));
    }
  }
  return capture->broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

Member* Captures::Find(const Stream& stream) {
  const auto found = members.find(StreamId(stream));
  return found != members.end() ? &found->second : nullptr;
}

Member& Captures::Join(const Stream& stream, std::shared_ptr<Capture> capture) {
  Member& member = members[StreamId(stream)] = {std::move(capture), stream};
  captured_streams = members.size();
  return member;
}

CUresult Captures::End(Member& origin, CUgraph* graph) {
  const std::shared_ptr<Capture> capture = origin.capture;
  const auto is_loose = [&](Node* node) {
    return node->dependents.empty() && std::ranges::count(origin.after, node) == 0 &&
           std::ranges::count(capture->dropped, node) == 0;
  };
  for (auto& [id, member] : members) {
    if (member.capture == capture) member.Settle(/*stays=*/false);
  }
  CUresult result = capture->broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  for (const auto& [id, member] : members) {
    if (result != CUDA_SUCCESS || member.capture != capture) continue;
    if (std::ranges::any_of(member.after, is_loose)) result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  }
  std::erase_if(members, [&](const auto& entry) { return entry.second.capture == capture; });
  captured_streams = members.size();
  capture->graph->in_capture = false;
  if (graph != nullptr) *graph = result == CUDA_SUCCESS ? capture->graph : nullptr;
  if (capture->owns_graph && (result != CUDA_SUCCESS || graph == nullptr)) delete capture->graph;
  return result;
}

// Another thread may be in the middle of a library's call.
bool Captures::CloseLibraryStreams() {
  bool all = true;
  for (auto& [id, member] : members) {
    if (member.library_thread == std::this_thread::get_id()) member.Settle(/*stays=*/false);
    all &= member.library_stream == nullptr;
  }
  return all;
}

bool Captures::Blocks(const Member& member, const Stream& stream) {
  return stream.stream == nullptr && member.stream.context == stream.context &&
         !(member.stream.flags & CU_STREAM_NON_BLOCKING);
}

CUresult CheckStreamUse(Stream* stream) {
  const std::lock_guard lock(captures().mutex);
  stream->captured = captures().Find(*stream) != nullptr;
  return BreakIf(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                 [&](const Member& member) { return Captures::Blocks(member, *stream); });
}

CUresult RefuseInCapture(const Stream& stream) {
  return WithMember(stream, [](Member& member) {
    return Break(*member.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  });
}

// HIP keeps the thread's mode, so that RelaxedCapture serves for both.
CUresult CheckUnsafeCall() {
  if (!AnyCapture()) return CUDA_SUCCESS;
  const int mode = RelaxedCapture().previous_mode();
  if (mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  const std::lock_guard lock(captures().mutex);
  return BreakIf(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&](const Member& member) {
    const Capture& capture = *member.capture;
    if (capture.thread == std::this_thread::get_id()) {
      return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    }
    return mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  });
}

CUresult CheckContextWait(const Context& context) {
  if (!AnyCapture()) return CUDA_SUCCESS;
  const std::lock_guard lock(captures().mutex);
  return BreakIf(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                 [&](const Member& member) { return member.stream.context == &context; });
}

CUresult CheckEventUse(CUevent event) {
  if (!AnyCapture()) return CUDA_SUCCESS;
  const std::lock_guard lock(captures().mutex);
  const std::shared_ptr<Capture> capture = event->capture.lock();
  return capture ? Break(*capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_SUCCESS;
}

CUresult Record(const Stream& stream, CUgraphNodeParams& given) {
  return WithMember(stream, [&](Member& member) {
    Node* node;
    PTXD_TRY(member.capture->graph->Add(member.after, given, nullptr, &node));
    member.after = {node};
    return CUDA_SUCCESS;
  });
}

// The kernel may have to be compiled, so that comes before the lock.
CUresult CaptureLaunch(const Stream& stream, CUfunction function, const CUlaunchConfig& c,
                       void** parameters, void** extra, bool cooperative) {
  SharedWork work;
  if (function == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  PTXD_TRY(
      MakeKernelWork({function, c.gridDimX, c.gridDimY, c.gridDimZ, c.blockDimX, c.blockDimY,
                      c.blockDimZ, c.sharedMemBytes, parameters, extra, nullptr, stream.context},
                     &work));
  if (work->context != stream.context) return CUDA_ERROR_INVALID_HANDLE;
  if (cooperative) {
    PTXD_TRY(WithAttributes(*work, {{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {.cooperative = 1}}}, &work));
  }
  return RecordWork(stream, work);
}

CUresult OpenToLibraries(const Stream& stream, HipStream* hip_stream) {
  return WithMember(stream, [&](Member& member) {
    member.library_thread = std::this_thread::get_id();
    if (member.library_stream != nullptr) return Put(hip_stream, member.library_stream);
    if (auto idle = captures().idle_library_streams.extract(stream.context->device.ordinal)) {
      member.library_stream = idle.mapped();
    } else {
      PTXD_TRY(stream.context->Check(
          hip.hipStreamCreateWithPriority(&member.library_stream, CU_STREAM_NON_BLOCKING, 0)));
    }
    PTXD_TRY(BeginInHip(member));
    return Put(hip_stream, member.library_stream);
  });
}

CUresult NoteRecord(const Stream& stream, CUevent event) {
  event->recorded.store(!stream.captured, std::memory_order_relaxed);
  if (stream.captured) {
    return WithMember(stream, [&](Member& member) {
      event->capture = member.capture;
      event->nodes = member.after;
      return CUDA_SUCCESS;
    });
  }
  if (!AnyCapture()) return CUDA_SUCCESS;
  const std::lock_guard lock(captures().mutex);
  event->capture.reset();
  return CUDA_SUCCESS;
}

CUresult NoteWait(const Stream& stream, CUevent event, bool* captured) {
  *captured = false;
  if (!AnyCapture()) return CUDA_SUCCESS;
  const std::lock_guard lock(captures().mutex);
  const std::shared_ptr<Capture> capture = event->capture.lock();
  Member* member = captures().Find(stream);
  *captured = capture != nullptr || member != nullptr;
  if (capture == nullptr) {
    if (member == nullptr || !event->recorded) return CUDA_SUCCESS;
    return Break(*member->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  }
  if (stream.stream == nullptr) return Break(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (member == nullptr) member = &captures().Join(stream, capture);
  if (member->capture != capture) {
    capture->broken = true;
    return Break(*member->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  PTXD_TRY(member->Settle());
  member->Follow(event->nodes);
  return CUDA_SUCCESS;
}

CUresult WaitForDevice(const Context& context) {
  if (AnyCapture()) {
    const std::lock_guard lock(captures().mutex);
    captures().CloseLibraryStreams();
  }
  return context.Check(hip.hipDeviceSynchronize());
}

// A stream that has been joined may go before the capture ends.
void LeaveCapture(const Stream& stream) {
  if (!AnyCapture()) return;
  const std::lock_guard lock(captures().mutex);
  Member* member = captures().Find(stream);
  if (member == nullptr) return;
  if (member->capture->origin == stream.id)
    return static_cast<void>(captures().End(*member, nullptr));
  member->Settle(/*stays=*/false);
  member->stream.flags = CU_STREAM_NON_BLOCKING;
}

}  // namespace ptxd::shim
