#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <vector>

#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/commands.h"
#include "tests/gpu/hip/memory.h"
#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {
namespace {

constexpr unsigned kNonBlocking = 1;

// The null stream also stands for the streams that keep in order with it.
Error Finish(Stream& stream, bool wait) {
  if (BreakCapturesThatForbidWaiting(stream)) return Error::kCaptureUnsupported;
  const bool is_null = &stream == stream.device.null_stream().get();
  return Finish(stream.device,
                is_null ? stream.device.Predecessors(&stream) : std::vector{stream.queue->last()},
                wait);
}

// HIP runs these at once, even in a stream that is being captured.
template <typename Word, typename Use>
Error OnWord(Stream* handle, void* address, const Use& use) {
  return OnStream(handle, [&](Stream& stream) {
    if (!IsAllocated(address, sizeof(Word))) return Error::kInvalidValue;
    stream.Push([=] { use(std::atomic_ref(*static_cast<Word*>(address))); });
    return Error::kSuccess;
  });
}

template <typename Word>
Error WaitForValue(Stream* stream, void* address, Word value, unsigned test, Word mask) {
  enum { kAtLeast, kEqual, kAnd, kNor };
  if (test > kNor) return Error::kInvalidValue;
  const auto passes = [=](Word word) {
    if (test == kAtLeast) return (word & mask) >= value;
    if (test == kEqual) return (word & mask) == value;
    return ((test == kAnd ? word & value : ~(word | value)) & mask) != 0;
  };
  return OnWord<Word>(stream, address, [=](std::atomic_ref<Word> word) {
    while (!passes(word)) std::this_thread::sleep_for(kPollInterval);
  });
}

}  // namespace

Error Finish(Device& device, const std::vector<Queue::Ticket>& tickets, bool wait) {
  if (wait) {
    std::ranges::for_each(tickets, Queue::Wait);
    TrimPools(device);
  }
  return std::ranges::all_of(tickets, Queue::IsDone) ? device.TakeFault() : Error::kNotReady;
}

Error MakeHostCall(const HostNode& node, Command* command) {
  if (node.function == nullptr) return Error::kInvalidValue;
  return Give(command, [=](Stream& stream) {
    stream.Push([=] { node.function(node.data); });
    return Error::kSuccess;
  });
}

Error hipStreamCreateWithPriority(Stream** stream, unsigned flags, int /*priority*/) {
  CheckAlive();
  if (stream == nullptr || flags > kNonBlocking) return Error::kInvalidValue;
  return OnDevice([&](Device& device) {
    return Give(stream, Runtime::Get().streams.Add(device.NewStream(flags != kNonBlocking)));
  });
}

// Unlike CUDA's, it waits.
Error hipStreamDestroy(Stream* stream) {
  CheckAlive();
  const std::shared_ptr<Stream> found = Runtime::Get().streams.Take(stream);
  if (!found) return Error::kInvalidHandle;
  DropCapture(*found);
  Queue::Wait(found->queue->last());
  return Error::kSuccess;
}

Error hipStreamQuery(Stream* stream) {
  CheckAlive();
  return OnStream(stream, [](Stream& found) { return Finish(found, /*wait=*/false); });
}

Error hipStreamSynchronize(Stream* stream) {
  CheckAlive();
  return OnStream(stream, [](Stream& found) { return Finish(found, /*wait=*/true); });
}

Error hipStreamAddCallback(Stream* stream, StreamCallback callback, void* data, unsigned flags) {
  CheckAlive();
  if (callback == nullptr || flags != 0) return Error::kInvalidValue;
  return OnStream(stream, [&](Stream& found) {
    found.Push([=, &device = found.device] { callback(stream, device.PeekFault(), data); });
    return Error::kSuccess;
  });
}

Error hipLaunchHostFunc(Stream* stream, HostFunction function, void* data) {
  CheckAlive();
  return Submit(stream, [&](Command* command) { return MakeHostCall({function, data}, command); });
}

Error hipStreamWaitValue32(Stream* stream, void* word, uint32_t value, unsigned test,
                           uint32_t mask) {
  CheckAlive();
  return WaitForValue(stream, word, value, test, mask);
}

Error hipStreamWaitValue64(Stream* stream, void* word, uint64_t value, unsigned test,
                           uint64_t mask) {
  CheckAlive();
  return WaitForValue(stream, word, value, test, mask);
}

Error hipStreamWriteValue32(Stream* stream, void* word, uint32_t value, unsigned /*flags*/) {
  CheckAlive();
  return OnWord<u32>(stream, word, [=](std::atomic_ref<u32> place) { place = value; });
}

Error hipStreamWriteValue64(Stream* stream, void* word, uint64_t value, unsigned /*flags*/) {
  CheckAlive();
  return OnWord<u64>(stream, word, [=](std::atomic_ref<u64> place) { place = value; });
}

}  // namespace ptxd::test_gpu
