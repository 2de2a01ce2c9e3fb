// A graph as the program sees it. HIP's is built from it at instantiation: HIP's own nodes do not
// hold CUDA's values, and some cannot be read back. As in CUDA, one thread uses a graph at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "client/shim/api/cuda_graph_types.h"
#include "client/shim/user_objects.h"
#include "client/shim/work.h"

namespace ptxd::shim {

using Graph = CUgraph_st;
using Node = CUgraphNode_st;
using Nodes = std::span<Node* const>;

class GraphBlock;

// Every edge is a full dependency. Its data is only kept for queries.
struct Edge {
  Node* node;
  CUgraphEdgeData data;
};

}  // namespace ptxd::shim

struct CUgraphNode_st {
  // With the node's own copy of a kernel's parameters, which stays put while they keep their size.
  CUgraphNodeParams Describe();
  // A kernel keeps its attributes.
  CUresult Set(const CUgraphNodeParams& given);
  CUgraphNodeType type() const { return work->given.type; }

  CUgraph_st& graph;
  ptxd::shim::SharedWork work;
  std::unique_ptr<CUgraph_st> child;
  std::vector<ptxd::shim::Edge> dependencies, dependents;
  // In the order of creation.
  const uint64_t id = ptxd::shim::NextId();
  // The id of the node that it was cloned from.
  uint64_t origin = 0;
  // Changed only in an executable's own graph.
  bool enabled = true;
  // The last search for freed memory that has been here.
  uint64_t visit = 0;
  ptxd::shim::Arguments shown;
};

struct CUgraph_st {
 public:
  // Whether they are all different nodes of this graph.
  bool Holds(ptxd::shim::Nodes list) const;

  // The dependencies must pass Holds. `data` may be null.
  CUgraphNode Add(ptxd::shim::Nodes dependencies, ptxd::shim::SharedWork work,
                  const CUgraphEdgeData* data = nullptr);
  // Any type of node. An allocation's address comes back in `given`.
  CUresult Add(ptxd::shim::Nodes dependencies, CUgraphNodeParams& given,
               const CUgraphEdgeData* data, CUgraphNode* node);
  void Remove(CUgraphNode node);

  std::unique_ptr<CUgraph_st> Clone() const;
  // In it or in a child graph. CUDA lets such a graph neither be cloned nor lose a node or an edge.
  bool HasMemoryNodes() const;

  // In the order of creation.
  std::vector<std::unique_ptr<CUgraphNode_st>> nodes;
  ptxd::shim::UserObjects user_objects;
  bool is_child = false;
  bool in_capture = false;
  // Lives as long as its latest executable.
  std::weak_ptr<void> instance;
  // The memory that its nodes allocate, each with the node that has freed it since, or null.
  std::unordered_map<const ptxd::shim::GraphBlock*, CUgraphNode> blocks;

 private:
  bool has_memory_nodes_ = false;
};

namespace ptxd::shim {

void Connect(Node& from, Node& to, CUgraphEdgeData data);
// Says whether there was such an edge.
bool Disconnect(Node& from, Node& to);

}  // namespace ptxd::shim
