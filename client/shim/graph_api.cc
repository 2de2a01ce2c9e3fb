// A graph's shape: its nodes and edges.
#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>
#include <utility>
#include <vector>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/graph.h"
#include "client/shim/module.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// Gives a list as CUDA does: its length if there is no room, or else as much as fits, then nulls.
CUresult GiveEdges(const std::vector<Edge>& edges, CUgraphNode* nodes, CUgraphEdgeData* data,
                   size_t* count) {
  PTXD_REQUIRE(count != nullptr && (nodes != nullptr || data == nullptr));
  if (nodes == nullptr) return Put(count, edges.size());
  for (size_t i = 0; i < *count; ++i) {
    const Edge edge = i < edges.size() ? edges[i] : Edge{};
    if (data == nullptr && std::bit_cast<uint64_t>(edge.data) != 0) return CUDA_ERROR_LOSSY_QUERY;
    nodes[i] = edge.node;
    if (data != nullptr) data[i] = edge.data;
  }
  return Put(count, std::min(*count, edges.size()));
}

CUresult GiveNodes(CUgraph graph, bool roots_only, CUgraphNode* nodes, size_t* count) {
  PTXD_TRY(RequireHandles(graph));
  std::vector<Edge> list;
  for (const auto& node : graph->nodes) {
    if (!roots_only || node->dependencies.empty()) list.push_back({node.get()});
  }
  return GiveEdges(list, nodes, nullptr, count);
}

// Checks that each pair is of two nodes of the graph, named once, and joined or not.
CUresult CheckPairs(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count,
                    bool joined) {
  PTXD_TRY(RequireHandles(graph));
  PTXD_REQUIRE(count == 0 || (from != nullptr && to != nullptr));
  std::vector<std::pair<uint64_t, uint64_t>> pairs;
  for (size_t i = 0; i < count; ++i) {
    const CUgraphNode ends[] = {from[i], to[i]};
    PTXD_REQUIRE(graph->Holds(ends));
    PTXD_REQUIRE((std::ranges::count(to[i]->dependencies, from[i], &Edge::node) != 0) == joined);
    pairs.emplace_back(from[i]->id, to[i]->id);
  }
  std::ranges::sort(pairs);
  PTXD_REQUIRE(std::ranges::adjacent_find(pairs) == pairs.end());
  return CUDA_SUCCESS;
}

void PrintDot(const Graph& graph, FILE* file) {
  constexpr const char* kLabels[] = {"KERNEL",    "MEMCPY",     "MEMSET",       "HOST", "GRAPH",
                                     "EMPTY",     "EVENT_WAIT", "EVENT_RECORD", "",     "",
                                     "MEM_ALLOC", "MEM_FREE",   "BATCH_MEM_OP"};
  for (const auto& node : graph.nodes) {
    // A name in PTX has no character that needs escaping.
    const char* name = IsOwnKernel(*node->work) ? node->work->given.kernel.func->name() : "";
    std::fprintf(file, "n%" PRIu64 " [label=\"%s\\n%s\"];\n", node->id, kLabels[node->type()],
                 name);
    for (const Edge& edge : node->dependencies) {
      std::fprintf(file, "n%" PRIu64 " -> n%" PRIu64 ";\n", edge.node->id, node->id);
    }
    if (!node->child) continue;
    std::fprintf(file, "subgraph cluster_%" PRIu64 " {\n", node->id);
    PrintDot(*node->child, file);
    std::fputs("}\n", file);
  }
}

}  // namespace

extern "C" {

CUresult cuGraphCreate(CUgraph* out, unsigned flags) {
  PTXD_TRY(RequireHandles(out));
  PTXD_REQUIRE(flags == 0);
  *out = new Graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  PTXD_TRY(RequireHandles(graph));
  PTXD_REQUIRE(!graph->is_child);
  if (graph->in_capture) return CUDA_ERROR_ILLEGAL_STATE;
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph* out, CUgraph graph) {
  PTXD_TRY(RequireHandles(out, graph));
  if (graph->HasMemoryNodes()) return CUDA_ERROR_NOT_SUPPORTED;
  return Put(out, graph->Clone().release());
}

CUresult cuGraphNodeFindInClone(CUgraphNode* out, CUgraphNode original, CUgraph clone) {
  PTXD_TRY(RequireHandles(original, clone));
  for (const auto& node : clone->nodes) {
    if (node->origin == original->id) return Put(out, node.get());
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddNode_v2(CUgraphNode* out, CUgraph graph, const CUgraphNode* dependencies,
                           const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* given) {
  PTXD_TRY(RequireHandles(out, graph, given));
  PTXD_REQUIRE((count == 0 || dependencies != nullptr) && graph->Holds({dependencies, count}));
  return graph->Add({dependencies, count}, *given, data, out);
}

CUresult cuGraphAddNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* dependencies,
                        size_t count, CUgraphNodeParams* given) {
  return cuGraphAddNode_v2(out, graph, dependencies, nullptr, count, given);
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* given) {
  PTXD_TRY(RequireHandles(node, given));
  return node->Set(*given);
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  PTXD_TRY(RequireHandles(node));
  if (node->graph.in_capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (node->graph.HasMemoryNodes()) return CUDA_ERROR_NOT_SUPPORTED;
  node->graph.Remove(node);
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  PTXD_TRY(RequireHandles(node));
  return Put(type, node->type());
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return GiveNodes(graph, /*roots_only=*/false, nodes, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return GiveNodes(graph, /*roots_only=*/true, nodes, count);
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                            CUgraphEdgeData* data, size_t* count) {
  PTXD_TRY(RequireHandles(graph, count));
  PTXD_REQUIRE((from == nullptr) == (to == nullptr));
  std::vector<Edge> starts, ends;
  for (const auto& node : graph->nodes) {
    starts.insert(starts.end(), node->dependencies.begin(), node->dependencies.end());
    ends.resize(starts.size(), {node.get()});
  }
  size_t room = *count;
  PTXD_TRY(GiveEdges(starts, from, data, &room));
  return GiveEdges(ends, to, nullptr, count);
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                       size_t* count) {
  PTXD_TRY(RequireHandles(node));
  return GiveEdges(node->dependencies, nodes, data, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode* nodes,
                                         CUgraphEdgeData* data, size_t* count) {
  PTXD_TRY(RequireHandles(node));
  return GiveEdges(node->dependents, nodes, data, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   const CUgraphEdgeData* data, size_t count) {
  PTXD_TRY(CheckPairs(graph, from, to, count, /*joined=*/false));
  for (size_t i = 0; i < count; ++i) Connect(*from[i], *to[i], data ? data[i] : CUgraphEdgeData{});
  return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                      const CUgraphEdgeData* /*data*/, size_t count) {
  PTXD_TRY(CheckPairs(graph, from, to, count, /*joined=*/true));
  if (graph->HasMemoryNodes()) return CUDA_ERROR_NOT_SUPPORTED;
  for (size_t i = 0; i < count; ++i) Disconnect(*from[i], *to[i]);
  return CUDA_SUCCESS;
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

// The flags ask for detail, in no documented form.
CUresult cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned /*flags*/) {
  PTXD_TRY(RequireHandles(graph, path));
  FILE* file = std::fopen(path, "we");
  if (file == nullptr) return CUDA_ERROR_OPERATING_SYSTEM;
  std::fputs("digraph dot {\n", file);
  PrintDot(*graph, file);
  std::fputs("}\n", file);
  const bool failed = std::ferror(file) != 0;
  return std::fclose(file) != 0 || failed ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
