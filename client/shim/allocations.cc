#include "client/shim/allocations.h"

#include <map>
#include <mutex>
#include <shared_mutex>

namespace ptxd::shim {
namespace {

struct Table {
  std::shared_mutex mutex;
  // Under both of its starts, if they differ.
  std::map<CUdeviceptr, Allocation> by_start;
};

Table& table() {
  static auto* const table = new Table;
  return *table;
}

}  // namespace

void AddAllocation(Allocation allocation) {
  allocation.id = NextId();
  const std::lock_guard lock(table().mutex);
  table().by_start[allocation.device_start] = allocation;
  if (allocation.host_start != 0) table().by_start[allocation.host_start] = allocation;
}

std::optional<Allocation> FindAllocation(CUdeviceptr address, size_t size) {
  const std::shared_lock lock(table().mutex);
  auto after = table().by_start.upper_bound(address);
  if (after == table().by_start.begin()) return std::nullopt;
  const auto& [start, allocation] = *--after;
  const size_t offset = address - start;
  if (offset >= allocation.size || size > allocation.size - offset) return std::nullopt;
  return allocation;
}

bool HasRoom(const Allocation& first, CUdeviceptr address, size_t size) {
  size_t room = first.size - first.OffsetOf(address);
  while (room < size && first.source == Allocation::Source::kMapped) {
    const std::optional<Allocation> next = FindAllocation(address + room);
    if (!next || next->reserved_start != first.reserved_start) break;
    room += next->size;
  }
  return room >= size;
}

std::optional<Allocation> FindOverlap(CUdeviceptr address, size_t size) {
  if (auto holder = FindAllocation(address)) return holder;
  const std::shared_lock lock(table().mutex);
  const auto next = table().by_start.upper_bound(address);
  if (next == table().by_start.end() || next->first - address >= size) return std::nullopt;
  return next->second;
}

std::optional<Allocation> RemoveAllocation(CUdeviceptr start) {
  const std::lock_guard lock(table().mutex);
  const auto node = table().by_start.extract(start);
  if (!node) return std::nullopt;
  table().by_start.erase(node.mapped().device_start);
  table().by_start.erase(node.mapped().host_start);
  return node.mapped();
}

bool SetSynchronous(CUdeviceptr address, bool synchronous) {
  const std::optional<Allocation> found = FindAllocation(address);
  if (!found) return false;
  const std::lock_guard lock(table().mutex);
  for (const CUdeviceptr start : {found->device_start, found->host_start}) {
    const auto view = table().by_start.find(start);
    if (view != table().by_start.end()) view->second.synchronous = synchronous;
  }
  return true;
}

void ForgetPool(CUmemoryPool pool) {
  const std::lock_guard lock(table().mutex);
  for (auto& [start, allocation] : table().by_start) {
    if (allocation.pool == pool) allocation.pool = nullptr;
  }
}

}  // namespace ptxd::shim
