// The devices and streams behind the HIP calls. All of it is safe to call from many threads.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <unordered_map>
#include <vector>

#include "tests/gpu/dispatch/heap.h"
#include "tests/gpu/hip/abi.h"
#include "tests/gpu/hip/queue.h"
#include "tests/gpu/machine/memory.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

// Owns objects that the program names by address.
template <typename T>
class Handles {
 public:
  void Add(const void* handle, std::shared_ptr<T> object) {
    const std::lock_guard lock(mutex_);
    objects_[handle] = std::move(object);
  }
  T* Add(const std::shared_ptr<T>& object) {
    Add(object.get(), object);
    return object.get();
  }
  // Both give null for an unknown handle.
  std::shared_ptr<T> Find(const void* handle) const {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }
  std::shared_ptr<T> Take(const void* handle) {
    const std::lock_guard lock(mutex_);
    auto node = objects_.extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<const void*, std::shared_ptr<T>> objects_;
};

class Device;

struct Stream {
  Device& device;
  bool blocking;  // Keeps in order with the device's null stream.
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::atomic<CaptureStatus> capture_status = CaptureStatus::kNone;

  Queue::Ticket Push(std::function<void()> work, Queue::Ticket after = nullptr) const;
};

// Puts work that has been checked in a stream. A graph's node does so at each launch.
using Command = std::function<Error(Stream&)>;

class Device {
 public:
  Device(const Target& target, int ordinal, int position, AddressSpace& space);

  std::shared_ptr<Stream> NewStream(bool blocking);
  const std::shared_ptr<Stream>& null_stream() const { return null_stream_; }
  // The unfinished work of other streams that new work in `stream` follows, or of all streams.
  std::vector<Queue::Ticket> Predecessors(const Stream* stream);
  void Wait();

  // A kernel's fault is reported once, by the next call that waits for the device.
  void SetFault(Error error) { fault_ = error; }
  Error PeekFault() const { return fault_; }
  Error TakeFault() { return fault_.exchange(Error::kSuccess); }

  const Target& target;
  const int ordinal;
  const int position;  // In PTXD_TEST_GPU, which hiding devices does not change.
  Heap heap;
  std::atomic<u64> reachable_devices;
  std::atomic<u64> allocated_bytes = 0;
  std::atomic<u32> stack_size = 1024;

 private:
  struct Member {
    std::weak_ptr<Queue> queue;  // A destroyed stream's lives until its work is done.
    bool blocking;
  };

  std::mutex mutex_;
  std::vector<Member> members_;
  std::shared_ptr<Stream> null_stream_;
  std::atomic<Error> fault_ = Error::kSuccess;
};

struct Runtime {
  // Reads the environment at the first call. It is never destroyed.
  static Runtime& Get();

  // Null if there is none.
  Device* FindDevice(int ordinal);
  Device* current_device() { return FindDevice(current_ordinal); }
  // Also takes the handles of the null and per-thread streams.
  std::shared_ptr<Stream> FindStream(const Stream* handle);

  static inline thread_local int current_ordinal = 0;
  AddressSpace space;
  std::deque<Device> devices;
  // Whose quirks to have, as hipRuntimeGetVersion gives it.
  int version = 0;
  Handles<Stream> streams;
};

// In stream_api.cc. Says how the work has ended, or that it has not.
Error Finish(Device& device, const std::vector<Queue::Ticket>& tickets, bool wait);

// For memory that a kernel, the host or another process is to change.
inline constexpr std::chrono::microseconds kPollInterval(100);

// One line on stderr.
void Report(const std::string& message);

// Reports, and aborts. For what would crash HIP, or make it go wrong in silence.
[[noreturn]] void Die(const std::string& message);

// Each exported call starts with this. HIP tears itself down among the destructors of its globals,
// and a later call uses freed memory.
void CheckAlive(std::source_location call = std::source_location::current());

constexpr int Version(int major, int minor) { return major * 10'000'000 + minor * 100'000; }

// Runs a call on the calling thread's device, or on a stream.
template <typename Call>
Error OnDevice(const Call& call) {
  Device* device = Runtime::Get().current_device();
  return device != nullptr ? call(*device) : Error::kNoDevice;
}

// Null unless it names a device.
inline Device* DeviceAt(const Location& location) {
  return location.type == Location::kDevice ? Runtime::Get().FindDevice(location.ordinal) : nullptr;
}

template <typename Call>
Error OnStream(const Stream* handle, const Call& call) {
  return OnDevice([&](Device&) {
    const std::shared_ptr<Stream> stream = Runtime::Get().FindStream(handle);
    return stream ? call(*stream) : Error::kContextIsDestroyed;
  });
}

// Stores a call's result.
template <typename T, typename Value>
Error Give(T* place, const Value& value) {
  if (place == nullptr) return Error::kInvalidValue;
  *place = value;
  return Error::kSuccess;
}

// Without them, HIP launches no kernel that calls the host.
bool HasPcieAtomics();

}  // namespace ptxd::test_gpu
