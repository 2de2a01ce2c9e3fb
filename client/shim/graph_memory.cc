#include "client/shim/graph_memory.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/locations.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

constexpr size_t kBlockAlignment = 512;

struct Usage {
  uint64_t now = 0;
  // For CU_GRAPH_MEM_ATTR_USED_MEM_HIGH and CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH.
  uint64_t most[2] = {};
};

struct Table {
  std::mutex mutex;
  std::unordered_map<CUdeviceptr, std::weak_ptr<GraphBlock>> blocks;
  std::map<int, Usage> by_device;
};

Table& table() {
  static auto* const table = new Table;
  return *table;
}

struct MemoryWork : Work {
  MemoryWork(const CUgraphNodeParams& given, std::shared_ptr<GraphBlock> block)
      : Work(given, Form::kNothing), block(std::move(block)) {}

  const std::shared_ptr<GraphBlock> block;
  std::vector<CUmemAccessDesc> access;
};

// The nearest block that is freed before the dependencies end, and at most half too large.
GraphBlock* FindFreed(const Graph& graph, Nodes dependencies, const Device& device, size_t size) {
  const auto fits = [&](const GraphBlock& block) {
    return &block.device == &device && block.size >= size && block.size / 2 <= size;
  };
  uint64_t oldest = UINT64_MAX;
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): it takes the least.
  for (const auto& [block, freed_by] : graph.blocks) {
    if (freed_by != nullptr && fits(*block)) oldest = std::min(oldest, freed_by->id);
  }
  const uint64_t visit = NextId();
  std::vector<Node*> queue(dependencies.begin(), dependencies.end());
  for (size_t i = 0; i < queue.size(); ++i) {
    Node& node = *queue[i];
    if (node.id < oldest || std::exchange(node.visit, visit) == visit) continue;
    GraphBlock* block = BlockOf(*node.work);
    const auto found = graph.blocks.find(block);
    if (found != graph.blocks.end() && found->second == &node && fits(*block)) return block;
    for (const Edge& edge : node.dependencies) queue.push_back(edge.node);
  }
  return nullptr;
}

CUresult NewBlock(Device& device, size_t size, std::shared_ptr<GraphBlock>* block) {
  const RelaxedCapture relaxed;
  void* start = nullptr;
  PTXD_TRY(device.Bind());
  PTXD_TRY(device.Check(hip.hipMalloc(&start, size)));
  *block = std::make_shared<GraphBlock>(device, ToAddress(start), size);
  const std::lock_guard lock(table().mutex);
  table().blocks[ToAddress(start)] = *block;
  return CUDA_SUCCESS;
}

// HIP opens ordinary memory to a peer only as a whole.
CUresult OpenTo(const CUmemAccessDesc& access, const Device& owner) {
  Device* peer;
  PTXD_TRY(FindAccessor(access, &peer));
  if (peer == &owner || access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE) return CUDA_SUCCESS;
  PTXD_TRY(peer->Bind());
  const CUresult result = peer->Check(hip.hipDeviceEnablePeerAccess(owner.hip_ordinal, 0));
  return result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED ? CUDA_SUCCESS : result;
}

}  // namespace

GraphBlock::GraphBlock(Device& device, CUdeviceptr start, size_t size)
    : device(device), start(start), size(size) {
  AddAllocation({.size = size,
                 .context = device.primary,
                 .device_start = start,
                 .source = Allocation::Source::kGraph});
  const std::lock_guard lock(table().mutex);
  Usage& usage = table().by_device[device.ordinal];
  usage.now += size;
  for (uint64_t& most : usage.most) most = std::max(most, usage.now);
}

// hipFree waits for the launches that may still use it.
GraphBlock::~GraphBlock() {
  {
    const std::lock_guard lock(table().mutex);
    table().blocks.erase(start);
    table().by_device[device.ordinal].now -= size;
  }
  RemoveAllocation(start);
  const RelaxedCapture relaxed;
  hip.hipFree(ToPointer(start));
}

bool GraphBlock::in_use() const {
  const std::lock_guard lock(mutex_);
  return self_ != nullptr;
}

void GraphBlock::SetInUse(bool in_use) {
  const std::lock_guard lock(mutex_);
  self_ = in_use ? shared_from_this() : nullptr;
}

std::shared_ptr<GraphBlock> FindGraphBlock(CUdeviceptr start) {
  const std::lock_guard lock(table().mutex);
  const auto found = table().blocks.find(start);
  return found != table().blocks.end() ? found->second.lock() : nullptr;
}

CUresult MakeAllocation(const Graph& graph, Nodes dependencies, CUDA_MEM_ALLOC_NODE_PARAMS& given,
                        SharedWork* work) {
  Device* device;
  PTXD_TRY(FindOwner(given.poolProps.location, given.poolProps.allocType, &device));
  PTXD_REQUIRE(given.bytesize != 0 && given.poolProps.handleTypes == CU_MEM_HANDLE_TYPE_NONE);
  PTXD_REQUIRE(given.accessDescCount == 0 || given.accessDescs != nullptr);
  if (given.bytesize > device->properties.total_memory) return CUDA_ERROR_OUT_OF_MEMORY;
  const std::span access(given.accessDescs, given.accessDescCount);
  for (const CUmemAccessDesc& each : access) PTXD_TRY(OpenTo(each, *device));

  const size_t size = (given.bytesize + kBlockAlignment - 1) / kBlockAlignment * kBlockAlignment;
  std::shared_ptr<GraphBlock> block;
  if (GraphBlock* freed = FindFreed(graph, dependencies, *device, size)) {
    block = freed->shared_from_this();
  } else {
    PTXD_TRY(NewBlock(*device, size, &block));
  }
  given.dptr = block->start;
  auto made = std::make_shared<MemoryWork>(
      CUgraphNodeParams{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = given}, block);
  made->access.assign(access.begin(), access.end());
  made->given.alloc.accessDescs = made->access.data();
  return Put(work, made);
}

CUresult MakeFree(const Graph& graph, CUdeviceptr start, SharedWork* work) {
  const std::shared_ptr<GraphBlock> block = FindGraphBlock(start);
  const auto own = graph.blocks.find(block.get());
  PTXD_REQUIRE(block != nullptr && (own == graph.blocks.end() || own->second == nullptr));
  return Put(work,
             std::make_shared<MemoryWork>(
                 CUgraphNodeParams{.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free = start}, block));
}

GraphBlock* BlockOf(const Work& work) {
  const CUgraphNodeType type = work.given.type;
  if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE) return nullptr;
  return static_cast<const MemoryWork&>(work).block.get();
}

extern "C" {

// All that is reserved is in use by some graph or allocation.
CUresult cuDeviceGetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute,
                                      void* value) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_REQUIRE(attribute >= 0 && attribute <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
  const std::lock_guard lock(table().mutex);
  const Usage& usage = table().by_device[ordinal];
  return Put(static_cast<uint64_t*>(value), attribute % 2 ? usage.most[attribute / 2] : usage.now);
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice ordinal, CUgraphMem_attribute attribute,
                                      void* value) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  PTXD_REQUIRE(attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
               attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
  PTXD_REQUIRE(value != nullptr && *static_cast<uint64_t*>(value) == 0);
  const std::lock_guard lock(table().mutex);
  Usage& usage = table().by_device[ordinal];
  return Put(&usage.most[attribute / 2], usage.now);
}

}  // extern "C"
}  // namespace ptxd::shim
