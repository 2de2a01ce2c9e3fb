#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/commands.h"
#include "tests/gpu/hip/shared_file.h"

namespace ptxd::test_gpu {

struct Event {
  Device& device;
  bool timed;
  // These two are for an event that processes share.
  std::shared_ptr<SharedFile> file;
  std::shared_ptr<u8> page = file ? file->Map() : nullptr;
  std::atomic<Queue::Ticket> record;
};

namespace {

constexpr unsigned kDisableTiming = 2, kInterprocess = 4;

Handles<Event>& events = *new Handles<Event>;

// What a shared event's page holds. As in HIP, a record waits for the one 32 before it.
struct Records {
  std::atomic<u32> count;
  std::atomic<bool> pending[32];

  static Records& Of(const Event& event) { return *reinterpret_cast<Records*>(event.page.get()); }
  std::atomic<bool>& latest() { return pending[(count - 1) % std::size(pending)]; }
};

void WaitWhile(const std::atomic<bool>& pending) {
  while (pending) std::this_thread::sleep_for(kPollInterval);
}

template <typename Call>
Error OnEvent(const Event* handle, const Call& call) {
  const std::shared_ptr<Event> event = events.Find(handle);
  return event ? call(*event) : Error::kInvalidHandle;
}

Error Record(Event& event, Stream& stream) {
  if (&event.device != &stream.device) return Error::kInvalidHandle;
  if (!event.file) return Give(&event.record, stream.Push([] {}));
  Records& records = Records::Of(event);
  std::atomic<bool>& pending = records.pending[records.count % std::size(records.pending)];
  WaitWhile(pending);
  pending = true;
  ++records.count;
  stream.Push([&pending, page = event.page] { pending = false; });
  return Error::kSuccess;
}

// For a shared event, HIP holds up the caller too.
Error Wait(Event& event, Stream& stream) {
  if (event.file) WaitWhile(Records::Of(event).latest());
  stream.Push([] {}, event.record);
  return Error::kSuccess;
}

Error Finish(Event& event, bool wait) {
  if (event.file && wait) WaitWhile(Records::Of(event).latest());
  if (event.file && !wait && Records::Of(event).latest()) return Error::kNotReady;
  return Finish(event.device, {event.record}, wait);
}

// A node does not keep its event.
Error MakeUse(Error (*use)(Event&, Stream&), Event* handle, Command* command) {
  const std::weak_ptr<Event> weak = events.Find(handle);
  if (weak.expired()) return Error::kInvalidValue;
  return Give(command, [=](Stream& stream) {
    const std::shared_ptr<Event> event = weak.lock();
    if (!event) Die("a graph is launched after one of its events was destroyed");
    return use(*event, stream);
  });
}

Error UseNow(Error (*use)(Event&, Stream&), Event* event, Stream* stream) {
  return OnStream(stream, [&](Stream& on) {
    DieIfCaptured(on, "an event");
    return OnEvent(event, [&](Event& found) { return use(found, on); });
  });
}

Error Create(Event** event, bool timed, const std::shared_ptr<SharedFile>& file) {
  return OnDevice([&](Device& device) {
    return Give(event, events.Add(std::make_shared<Event>(device, timed, file)));
  });
}

}  // namespace

Error MakeRecord(Event* event, Command* command) { return MakeUse(Record, event, command); }

Error MakeWait(Event* event, Command* command) { return MakeUse(Wait, event, command); }

Error hipEventCreateWithFlags(Event** event, unsigned flags) {
  CheckAlive();
  const bool timed = !(flags & kDisableTiming), shared = flags & kInterprocess;
  if (event == nullptr || (timed && shared)) return Error::kInvalidValue;
  const std::shared_ptr<SharedFile> file = shared ? SharedFile::Create(sizeof(Records)) : nullptr;
  return shared && !file ? Error::kOutOfMemory : Create(event, timed, file);
}

Error hipEventDestroy(Event* event) {
  CheckAlive();
  return events.Take(event) ? Error::kSuccess : Error::kInvalidHandle;
}

Error hipEventRecord(Event* event, Stream* stream) {
  CheckAlive();
  return UseNow(Record, event, stream);
}

Error hipStreamWaitEvent(Stream* stream, Event* event, unsigned flags) {
  CheckAlive();
  return flags == 0 ? UseNow(Wait, event, stream) : Error::kInvalidValue;
}

Error hipEventQuery(Event* event) {
  CheckAlive();
  return OnEvent(event, [](Event& found) { return Finish(found, /*wait=*/false); });
}

Error hipEventSynchronize(Event* event) {
  CheckAlive();
  return OnEvent(event, [](Event& found) { return Finish(found, /*wait=*/true); });
}

Error hipEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  CheckAlive();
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

Error hipIpcGetEventHandle(IpcHandle* handle, Event* event) {
  CheckAlive();
  return OnEvent(event, [&](Event& found) {
    return found.file ? Give(handle, found.file->handle()) : Error::kInvalidConfiguration;
  });
}

Error hipIpcOpenEventHandle(Event** event, IpcHandle handle) {
  CheckAlive();
  if (SharedFile::IsOfThisProcess(handle)) return Error::kInvalidContext;
  const std::shared_ptr<SharedFile> file = SharedFile::Open(handle);
  return file && event != nullptr ? Create(event, /*timed=*/false, file) : Error::kInvalidValue;
}

}  // namespace ptxd::test_gpu
