// Handles to ordinary device memory, for other processes. Those to events are in event.cc.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <vector>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// CUDA gives a context one address for a handle, and counts how often it is opened.
struct Opened {
  Context* context;
  uint64_t context_id;
  CUipcMemHandle handle;
  CUdeviceptr start;
  size_t count;
};

struct Table {
  // Drops what has gone with a context. Needs `mutex`.
  std::vector<Opened>& Live() {
    std::erase_if(opened, [](const Opened& each) { return each.context->id != each.context_id; });
    return opened;
  }

  std::mutex mutex;
  std::vector<Opened> opened;
};

Table& table() {
  static auto* const table = new Table;
  return *table;
}

}  // namespace

extern "C" {

// Any address in an allocation stands for its start.
CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  PTXD_TRY(RequireHandles(handle));
  const std::optional<Allocation> found = FindAllocation(address);
  PTXD_REQUIRE(found && found->has_ipc_handle());
  PTXD_TRY(found->context->Enter());
  *handle = {};
  return found->context->Check(hip.hipIpcGetMemHandle(handle, ToPointer(found->device_start)));
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  Context* context;
  PTXD_TRY(EnterCurrent(&context));
  PTXD_REQUIRE(address != nullptr && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  const std::lock_guard lock(table().mutex);
  for (Opened& each : table().Live()) {
    if (each.context != context || std::memcmp(&each.handle, &handle, sizeof handle) != 0) continue;
    ++each.count;
    return Put(address, each.start);
  }
  void* start = nullptr;
  size_t size = 0;
  PTXD_TRY(
      context->Check(hip.hipIpcOpenMemHandle(&start, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)));
  PTXD_TRY(BytesFrom(context->device, start, &size));
  PTXD_TRY(Adopt({.size = size, .context = context, .source = Allocation::Source::kOpened}, start));
  table().opened.push_back({context, context->id, handle, ToAddress(start), 1});
  return Put(address, ToAddress(start));
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  PTXD_TRY(Initialized());
  const std::lock_guard lock(table().mutex);
  const auto found = std::ranges::find(table().Live(), address, &Opened::start);
  PTXD_REQUIRE(found != table().opened.end());
  if (--found->count != 0) return CUDA_SUCCESS;
  Context& context = *found->context;
  table().opened.erase(found);
  RemoveAllocation(address);
  context.Disown(ToPointer(address));
  PTXD_TRY(context.device.Bind());
  return context.Check(hip.hipIpcCloseMemHandle(ToPointer(address)));
}

}  // extern "C"
}  // namespace ptxd::shim
