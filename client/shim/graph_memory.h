// The memory of allocation nodes. A node must give its address at once, and HIP's ties that to one
// graph that can be instantiated once. So the memory is allocated when the node is made, and the
// node only orders others. Within a graph, what a node has freed serves the nodes after it.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "client/shim/graph.h"

namespace ptxd::shim {

// Lives while a node names it, or it is in use. Safe to call from many threads.
class GraphBlock : public std::enable_shared_from_this<GraphBlock> {
 public:
  GraphBlock(Device& device, CUdeviceptr start, size_t size);
  GraphBlock(const GraphBlock&) = delete;
  ~GraphBlock();

  // Whether a launch has allocated it, and nothing has freed it since.
  bool in_use() const;
  // The caller must hold a reference.
  void SetInUse(bool in_use);

  Device& device;
  const CUdeviceptr start;
  const size_t size;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<GraphBlock> self_;
};

// Null unless one starts there.
std::shared_ptr<GraphBlock> FindGraphBlock(CUdeviceptr start);

// For a node that is about to join the graph.
CUresult MakeAllocation(const Graph& graph, Nodes dependencies, CUDA_MEM_ALLOC_NODE_PARAMS& given,
                        SharedWork* work);
CUresult MakeFree(const Graph& graph, CUdeviceptr start, SharedWork* work);

// Null unless it is an allocation or a free.
GraphBlock* BlockOf(const Work& work);

}  // namespace ptxd::shim
