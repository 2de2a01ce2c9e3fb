#include "client/shim/graph.h"

#include <algorithm>
#include <utility>

#include "client/shim/graph_memory.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

CUresult TakeChild(const Graph& parent, const CUDA_CHILD_GRAPH_NODE_PARAMS& given,
                   std::unique_ptr<Graph>* child) {
  Graph* graph = given.graph;
  PTXD_REQUIRE(graph != nullptr && given.ownership <= CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE);
  if (given.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE) {
    PTXD_REQUIRE(graph != &parent && !graph->is_child && !graph->in_capture);
    child->reset(graph);
  } else {
    if (graph->HasMemoryNodes()) return CUDA_ERROR_NOT_SUPPORTED;
    *child = graph->Clone();
  }
  (*child)->is_child = true;
  return CUDA_SUCCESS;
}

}  // namespace

void Connect(Node& from, Node& to, CUgraphEdgeData data) {
  from.dependents.push_back({&to, data});
  to.dependencies.push_back({&from, data});
}

bool Disconnect(Node& from, Node& to) {
  std::erase_if(from.dependents, [&](const Edge& edge) { return edge.node == &to; });
  return std::erase_if(to.dependencies, [&](const Edge& edge) { return edge.node == &from; }) != 0;
}

}  // namespace ptxd::shim

namespace shim = ptxd::shim;

CUgraphNodeParams CUgraphNode_st::Describe() {
  CUgraphNodeParams given = work->given;
  if (child) given.graph.graph = child.get();
  if (shim::IsOwnKernel(*work)) {
    shown = shim::ArgumentsOf(*work);
    given.kernel.kernelParams = shown.pointers.data();
  }
  return given;
}

CUresult CUgraphNode_st::Set(const CUgraphNodeParams& given) {
  PTXD_REQUIRE(given.type == type());
  if (child) return shim::TakeChild(graph, given.graph, &child);
  shim::SharedWork made;
  PTXD_TRY(shim::MakeWork(given, &made));
  if (shim::IsOwnKernel(*work) && !shim::AttributesOf(*work).empty()) {
    PTXD_TRY(shim::WithAttributes(*made, shim::AttributesOf(*work), &made));
  }
  work = std::move(made);
  if (!shown.packed.empty()) Describe();
  return CUDA_SUCCESS;
}

bool CUgraph_st::Holds(shim::Nodes list) const {
  std::vector<uint64_t> ids;
  for (const shim::Node* node : list) {
    if (node == nullptr || &node->graph != this) return false;
    ids.push_back(node->id);
  }
  std::ranges::sort(ids);
  return std::ranges::adjacent_find(ids) == ids.end();
}

CUgraphNode CUgraph_st::Add(shim::Nodes dependencies, shim::SharedWork work,
                            const CUgraphEdgeData* data) {
  shim::Node& node = *nodes.emplace_back(new shim::Node{*this, std::move(work)});
  for (shim::Node* dependency : dependencies) {
    shim::Connect(*dependency, node, data != nullptr ? *data++ : CUgraphEdgeData{});
  }
  return &node;
}

CUresult CUgraph_st::Add(shim::Nodes dependencies, CUgraphNodeParams& given,
                         const CUgraphEdgeData* data, CUgraphNode* node) {
  shim::SharedWork work;
  std::unique_ptr<shim::Graph> child;
  if (given.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    PTXD_TRY(shim::TakeChild(*this, given.graph, &child));
    work = shim::NoWork(given.type);
  } else if (given.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    PTXD_TRY(shim::MakeAllocation(*this, dependencies, given.alloc, &work));
  } else if (given.type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
    PTXD_TRY(shim::MakeFree(*this, given.free, &work));
  } else {
    PTXD_TRY(shim::MakeWork(given, &work));
  }
  *node = Add(dependencies, work, data);
  (*node)->child = std::move(child);
  if (const shim::GraphBlock* block = shim::BlockOf(*work)) {
    has_memory_nodes_ = true;
    if (given.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
      blocks[block] = nullptr;
    } else if (blocks.contains(block)) {
      blocks[block] = *node;
    }
  }
  return CUDA_SUCCESS;
}

void CUgraph_st::Remove(CUgraphNode node) {
  while (!node->dependencies.empty()) shim::Disconnect(*node->dependencies.back().node, *node);
  while (!node->dependents.empty()) shim::Disconnect(*node, *node->dependents.back().node);
  std::erase_if(nodes, [&](const auto& each) { return each.get() == node; });
}

std::unique_ptr<CUgraph_st> CUgraph_st::Clone() const {
  auto clone = std::make_unique<shim::Graph>();
  std::unordered_map<const shim::Node*, shim::Node*> copies;
  for (const auto& node : nodes) {
    shim::Node* copy = copies[node.get()] = clone->Add({}, node->work);
    copy->origin = node->id;
    copy->enabled = node->enabled;
    if (!node->child) continue;
    copy->child = node->child->Clone();
    copy->child->is_child = true;
  }
  for (const auto& node : nodes) {
    for (const auto& [from, data] : node->dependencies) {
      shim::Connect(*copies[from], *copies[node.get()], data);
    }
  }
  clone->user_objects.Add(user_objects);
  clone->has_memory_nodes_ = has_memory_nodes_;
  return clone;
}

bool CUgraph_st::HasMemoryNodes() const {
  return has_memory_nodes_ || std::ranges::any_of(nodes, [](const auto& node) {
           return node->child && node->child->HasMemoryNodes();
         });
}
