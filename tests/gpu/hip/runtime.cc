#include "tests/gpu/hip/runtime.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace ptxd::test_gpu {
namespace {

constexpr size_t kMaxDevices = 64;

// The entries of the first of `names` that is set and not empty.
std::vector<std::string> ListSetting(std::initializer_list<const char*> names) {
  std::vector<std::string> entries;
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    entries.emplace_back();
    for (const char c : std::string_view(value)) {
      c == ',' ? entries.push_back({}) : entries.back().push_back(c);
    }
    break;
  }
  return entries;
}

std::vector<const Target*> InstalledTargets() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    Report("this processor lacks AVX2 or FMA");
    return {};
  }
  std::vector<std::string> names = ListSetting({"PTXD_TEST_GPU"});
  if (names.empty()) names = {"gfx1100"};
  std::vector<const Target*> targets;
  for (const std::string& name : names) {
    const auto target = std::ranges::find(kTargets, name.substr(0, name.find(':')), &Target::name);
    if (target == kTargets.end() || targets.size() == kMaxDevices) {
      std::string text = "PTXD_TEST_GPU has '" + name + "'. It takes a comma list of up to 64 of:";
      for (const Target& each : kTargets) text.append(" ").append(each.name);
      Report(text);
      return {};
    }
    targets.push_back(&*target);
  }
  return targets;
}

// As in HIP, the list ends at its first entry that is no device, and repeats are dropped.
std::vector<int> VisiblePositions(int installed) {
  std::vector<std::string> entries = ListSetting({"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"});
  std::vector<std::string> all(installed);
  for (int i = 0; i < installed; ++i) all[i] = std::to_string(i);
  std::vector<int> positions;
  for (const std::string& entry : entries.empty() ? all : entries) {
    const int position = std::ranges::find(all, entry) - all.begin();
    if (position == installed) break;
    if (std::ranges::count(positions, position) == 0) positions.push_back(position);
  }
  return positions;
}

int ChosenVersion() {
  const std::vector<std::string> names = ListSetting({"PTXD_TEST_GPU_HIP"});
  if (names.empty() || names[0] == "6.3") return Version(6, 3);
  if (names[0] == "7.0") return Version(7, 0);
  if (names[0] == "7.1") return Version(7, 1);
  Die("PTXD_TEST_GPU_HIP is '" + names[0] + "'. It takes 6.3, 7.0 or 7.1");
}

std::atomic<bool> torn_down;

// As in HIP, a forked child's exit leaves the runtime alone.
const struct TearDown {
  ~TearDown() { torn_down = getpid() == process; }
  pid_t process = getpid();
} kTearDown;

}  // namespace

bool HasPcieAtomics() { return ListSetting({"PTXD_TEST_GPU_NO_PCIE_ATOMICS"}).empty(); }

Queue::Ticket Stream::Push(std::function<void()> work, Queue::Ticket after) const {
  std::vector<Queue::Ticket> others = device.Predecessors(this);
  others.push_back(std::move(after));
  return queue->Push(std::move(work), std::move(others));
}

Device::Device(const Target& target, int ordinal, int position, AddressSpace& space)
    : target(target),
      ordinal(ordinal),
      position(position),
      heap(space, ordinal),
      reachable_devices(u64{1} << ordinal),
      null_stream_(NewStream(true)) {}

std::shared_ptr<Stream> Device::NewStream(bool blocking) {
  auto stream = std::make_shared<Stream>(*this, blocking);
  const std::lock_guard lock(mutex_);
  std::erase_if(members_, [](const Member& member) { return member.queue.expired(); });
  members_.push_back({stream->queue, blocking});
  return stream;
}

std::vector<Queue::Ticket> Device::Predecessors(const Stream* stream) {
  if (stream != nullptr && stream != null_stream_.get()) {
    return {stream->blocking ? null_stream_->queue->last() : nullptr};
  }
  std::vector<Queue::Ticket> tickets;
  const std::lock_guard lock(mutex_);
  for (const Member& member : members_) {
    const std::shared_ptr<Queue> queue = member.queue.lock();
    if (queue && (member.blocking || stream == nullptr)) tickets.push_back(queue->last());
  }
  return tickets;
}

void Device::Wait() {
  for (const Queue::Ticket& ticket : Predecessors(nullptr)) Queue::Wait(ticket);
}

Runtime& Runtime::Get() {
  static Runtime& runtime = []() -> Runtime& {
    Runtime& made = *new Runtime;
    made.version = ChosenVersion();
    const std::vector<const Target*> targets = InstalledTargets();
    for (const int position : VisiblePositions(targets.size())) {
      made.devices.emplace_back(*targets[position], made.devices.size(), position, made.space);
    }
    return made;
  }();
  return runtime;
}

Device* Runtime::FindDevice(int ordinal) {
  return static_cast<size_t>(ordinal) < devices.size() ? &devices[ordinal] : nullptr;
}

std::shared_ptr<Stream> Runtime::FindStream(const Stream* handle) {
  constexpr u64 kLegacy = 1;
  constexpr u64 kPerThread = 2;
  if (AddressOf(handle) <= kLegacy) return current_device()->null_stream();
  if (AddressOf(handle) != kPerThread) return streams.Find(handle);
  thread_local std::shared_ptr<Stream> own[kMaxDevices];
  std::shared_ptr<Stream>& stream = own[current_ordinal];
  if (!stream) stream = current_device()->NewStream(true);
  return stream;
}

void Report(const std::string& message) {
  std::string line = message;
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, '?');
  std::fprintf(stderr, "test GPU: %s\n", line.c_str());
}

void Die(const std::string& message) {
  Report(message);
  std::abort();
}

void CheckAlive(std::source_location call) {
  if (!torn_down.load(std::memory_order_relaxed)) return;
  Die(std::string("HIP has torn itself down at exit, and is then called: ") + call.function_name());
}

}  // namespace ptxd::test_gpu
