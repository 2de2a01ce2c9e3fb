#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {

struct Event {
  Device& device;
  bool timed;
  std::atomic<Queue::Ticket> record;
};

namespace {

constexpr unsigned kNonBlocking = 1;
constexpr unsigned kDisableTiming = 2;

Handles<Event>& events = *new Handles<Event>;

template <typename Call>
Error OnEvent(const Event* handle, const Call& call) {
  const std::shared_ptr<Event> event = events.Find(handle);
  return event ? call(*event) : Error::kInvalidHandle;
}

// The null stream also stands for the streams that keep in order with it.
std::vector<Queue::Ticket> Unfinished(const Stream& stream) {
  if (&stream == stream.device.null_stream().get()) return stream.device.Predecessors(&stream);
  return {stream.queue->last()};
}

Error Finish(Device& device, const std::vector<Queue::Ticket>& tickets, bool wait) {
  if (wait) std::ranges::for_each(tickets, Queue::Wait);
  return std::ranges::all_of(tickets, Queue::IsDone) ? device.TakeFault() : Error::kNotReady;
}

}  // namespace

Error hipStreamCreateWithPriority(Stream** stream, unsigned flags, int /*priority*/) {
  if (stream == nullptr || flags > kNonBlocking) return Error::kInvalidValue;
  return OnDevice([&](Device& device) {
    return Give(stream, Runtime::Get().streams.Add(device.NewStream(flags != kNonBlocking)));
  });
}

Error hipStreamDestroy(Stream* stream) {
  return Runtime::Get().streams.Take(stream) ? Error::kSuccess : Error::kInvalidHandle;
}

Error hipStreamQuery(Stream* stream) {
  return OnStream(stream,
                  [](Stream& s) { return Finish(s.device, Unfinished(s), /*wait=*/false); });
}

Error hipStreamSynchronize(Stream* stream) {
  return OnStream(stream, [](Stream& s) { return Finish(s.device, Unfinished(s), /*wait=*/true); });
}

Error hipStreamWaitEvent(Stream* stream, Event* event, unsigned flags) {
  if (flags != 0) return Error::kInvalidValue;
  return OnStream(stream, [&](Stream& waiting) {
    return OnEvent(event, [&](Event& awaited) {
      waiting.Push([] {}, awaited.record);
      return Error::kSuccess;
    });
  });
}

Error hipStreamAddCallback(Stream* stream, StreamCallback callback, void* data, unsigned flags) {
  if (callback == nullptr || flags != 0) return Error::kInvalidValue;
  return OnStream(stream, [&](Stream& found) {
    found.Push([=, &device = found.device] { callback(stream, device.PeekFault(), data); });
    return Error::kSuccess;
  });
}

Error hipLaunchHostFunc(Stream* stream, HostFunction function, void* data) {
  if (function == nullptr) return Error::kInvalidValue;
  return OnStream(stream, [&](Stream& found) {
    found.Push([=] { function(data); });
    return Error::kSuccess;
  });
}

Error hipThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  thread_local CaptureMode own = CaptureMode::kGlobal;
  if (mode == nullptr || *mode < CaptureMode::kGlobal || *mode > CaptureMode::kRelaxed) {
    return Error::kInvalidValue;
  }
  std::swap(own, *mode);
  return Error::kSuccess;
}

Error hipEventCreateWithFlags(Event** event, unsigned flags) {
  if (event == nullptr) return Error::kInvalidValue;
  return OnDevice([&](Device& device) {
    return Give(event, events.Add(std::make_shared<Event>(device, !(flags & kDisableTiming))));
  });
}

Error hipEventDestroy(Event* event) {
  return events.Take(event) ? Error::kSuccess : Error::kInvalidHandle;
}

Error hipEventRecord(Event* event, Stream* stream) {
  return OnStream(stream, [&](Stream& found) {
    return OnEvent(event, [&](Event& recorded) {
      if (&recorded.device != &found.device) return Error::kInvalidHandle;
      recorded.record = found.Push([] {});
      return Error::kSuccess;
    });
  });
}

Error hipEventQuery(Event* event) {
  return OnEvent(event, [](Event& e) { return Finish(e.device, {e.record}, /*wait=*/false); });
}

Error hipEventSynchronize(Event* event) {
  return OnEvent(event, [](Event& e) { return Finish(e.device, {e.record}, /*wait=*/true); });
}

Error hipEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return OnEvent(start, [&](Event& first) {
    return OnEvent(end, [&](Event& second) {
      const Queue::Ticket from = first.record;
      const Queue::Ticket to = second.record;
      if (!from || !to || !first.timed || !second.timed || &first.device != &second.device) {
        return Error::kInvalidHandle;
      }
      if (!Queue::IsDone(from) || !Queue::IsDone(to)) return Error::kNotReady;
      const std::chrono::duration<float, std::milli> time = Queue::EndOf(to) - Queue::EndOf(from);
      return Give(milliseconds, time.count());
    });
  });
}

}  // namespace ptxd::test_gpu
