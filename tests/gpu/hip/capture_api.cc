#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/graph.h"

namespace ptxd::test_gpu {
namespace {

struct Capture {
  CaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
};

std::mutex mutex;
auto& captures = *new std::map<Stream*, Capture>;
thread_local CaptureMode thread_mode = CaptureMode::kGlobal;

bool IsMode(CaptureMode mode) {
  return mode >= CaptureMode::kGlobal && mode <= CaptureMode::kRelaxed;
}

bool IsNull(const Stream& stream) { return &stream == stream.device.null_stream().get(); }

bool BreakIf(const std::function<bool(const Capture&)>& forbids) {
  bool any = false;
  const std::lock_guard lock(mutex);
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do.
  for (const auto& [stream, capture] : captures) {
    if (!forbids(capture)) continue;
    stream->capture_status = CaptureStatus::kInvalidated;
    any = true;
  }
  return any;
}

}  // namespace

Error Submit(const Stream* handle, const std::function<Error(Command*)>& make) {
  return OnStream(handle, [&](Stream& stream) {
    if (stream.capture_status == CaptureStatus::kInvalidated) return Error::kCaptureInvalidated;
    Command command;
    if (const Error error = make(&command); error != Error::kSuccess) return error;
    if (stream.capture_status == CaptureStatus::kNone) return command(stream);
    const std::lock_guard lock(mutex);
    auto& nodes = captures.at(&stream).graph->nodes;
    std::vector<size_t> after;
    if (!nodes.empty()) after = {nodes.size() - 1};
    nodes.push_back(std::make_shared<Node>(Node::kOther, std::move(command), after));
    return Error::kSuccess;
  });
}

bool BreakAllCaptures() {
  return BreakIf([](const Capture&) { return true; });
}

bool BreakCapturesThatForbidUnsafeCalls() {
  return thread_mode != CaptureMode::kRelaxed && BreakIf([](const Capture& capture) {
           if (capture.thread == std::this_thread::get_id()) {
             return capture.mode != CaptureMode::kRelaxed;
           }
           return thread_mode == CaptureMode::kGlobal && capture.mode == CaptureMode::kGlobal;
         });
}

bool BreakCapturesThatForbidWaiting(Stream& stream) {
  if (stream.capture_status == CaptureStatus::kNone) {
    return !IsNull(stream) && BreakCapturesThatForbidUnsafeCalls();
  }
  stream.capture_status = CaptureStatus::kInvalidated;
  return true;
}

void DropCapture(Stream& stream) {
  const std::lock_guard lock(mutex);
  captures.erase(&stream);
}

void DieIfCaptured(const Stream& stream, const char* what) {
  if (stream.capture_status == CaptureStatus::kNone) return;
  Die(std::string("capturing ") + what + " is not emulated");
}

Error hipThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  CheckAlive();
  if (mode == nullptr || !IsMode(*mode)) return Error::kInvalidValue;
  std::swap(thread_mode, *mode);
  return Error::kSuccess;
}

Error hipStreamBeginCapture(Stream* stream, CaptureMode mode) {
  CheckAlive();
  return OnStream(stream, [&](Stream& found) {
    if (IsNull(found)) return Error::kCaptureUnsupported;
    if (!IsMode(mode)) return Error::kInvalidValue;
    if (found.capture_status == CaptureStatus::kActive) return Error::kIllegalState;
    const std::lock_guard lock(mutex);
    captures[&found] = {mode};
    return Give(&found.capture_status, CaptureStatus::kActive);
  });
}

// As in HIP 6, a stream whose capture failed goes on refusing work.
Error hipStreamEndCapture(Stream* stream, Graph** graph) {
  CheckAlive();
  if (graph == nullptr) return Error::kInvalidValue;
  return OnStream(stream, [&](Stream& found) {
    const std::lock_guard lock(mutex);
    if (!captures.contains(&found)) return Error::kIllegalState;
    const Capture capture = captures.at(&found);
    if (capture.mode != CaptureMode::kRelaxed && capture.thread != std::this_thread::get_id()) {
      return Error::kCaptureWrongThread;
    }
    captures.erase(&found);
    *graph = nullptr;
    if (found.capture_status == CaptureStatus::kInvalidated) return Error::kCaptureInvalidated;
    found.capture_status = CaptureStatus::kNone;
    return Give(graph, Publish(capture.graph));
  });
}

Error hipStreamIsCapturing(Stream* stream, CaptureStatus* status) {
  CheckAlive();
  return OnStream(stream, [&](Stream& found) {
    const std::lock_guard lock(mutex);
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do.
    for (const auto& [captured, capture] : captures) {
      if (IsNull(found) && captured->blocking) return Error::kCaptureImplicit;
    }
    return Give(status, found.capture_status.load());
  });
}

}  // namespace ptxd::test_gpu
