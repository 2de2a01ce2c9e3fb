// The calls for each type of node, as forms of those that take a CUgraphNodeParams.
#include <algorithm>
#include <cstddef>
#include <cstring>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/graph.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

constexpr size_t kOldKernelBytes = offsetof(CUDA_KERNEL_NODE_PARAMS, kern);

// What those calls take. Its pointer is null if the program's was.
class Given {
 public:
  Given(CUgraphNodeType type, const void* source, size_t size, size_t offset = 0)
      : parameters_{.type = type}, is_null_(source == nullptr) {
    if (is_null_) return;
    std::memcpy(reinterpret_cast<char*>(parameters_.reserved1) + offset, source, size);
  }
  CUgraphNodeParams* get() { return is_null_ ? nullptr : &parameters_; }

 private:
  CUgraphNodeParams parameters_;
  bool is_null_;
};

Given Of(const CUDA_KERNEL_NODE_PARAMS* p) { return {CU_GRAPH_NODE_TYPE_KERNEL, p, sizeof *p}; }
Given OfOld(const CUDA_KERNEL_NODE_PARAMS* p) {
  return {CU_GRAPH_NODE_TYPE_KERNEL, p, kOldKernelBytes};
}
Given Of(const CUDA_MEMCPY3D* p) {
  return {CU_GRAPH_NODE_TYPE_MEMCPY, p, sizeof *p, offsetof(CUDA_MEMCPY_NODE_PARAMS, copyParams)};
}
Given Of(const CUDA_MEMSET_NODE_PARAMS* p) { return {CU_GRAPH_NODE_TYPE_MEMSET, p, sizeof *p}; }
Given Of(const CUDA_HOST_NODE_PARAMS* p) { return {CU_GRAPH_NODE_TYPE_HOST, p, sizeof *p}; }
Given Of(const CUDA_BATCH_MEM_OP_NODE_PARAMS* p) {
  return {CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, p, sizeof *p};
}
// For the types whose parameter is one handle or address.
Given Of(CUgraphNodeType type, const void* handle) {
  return {type, static_cast<const void*>(&handle), sizeof handle};
}

CUresult Describe(CUgraphNode node, CUgraphNodeType type, CUgraphNodeParams* given) {
  PTXD_TRY(RequireHandles(node));
  PTXD_REQUIRE(node->type() == type);
  return Put(given, node->Describe());
}

CUresult RequireKernel(CUgraphNode node) {
  PTXD_TRY(RequireHandles(node));
  PTXD_REQUIRE(node->type() == CU_GRAPH_NODE_TYPE_KERNEL);
  return IsOwnKernel(*node->work) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

bool IsNodeAttribute(CUlaunchAttributeID id) {
  return id >= CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW &&
         id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING &&
         id != CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY &&
         id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT &&
         id != CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT;
}

}  // namespace

extern "C" {

CUresult cuGraphAddKernelNode_v2(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS* given) {
  return cuGraphAddNode(out, graph, after, count, Of(given).get());
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given) {
  return cuGraphNodeSetParams(node, Of(given).get());
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS* given) {
  return cuGraphExecNodeSetParams(exec, node, Of(given).get());
}

CUresult cuGraphAddKernelNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* given) {
  return cuGraphAddNode(out, graph, after, count, OfOld(given).get());
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* given) {
  return cuGraphNodeSetParams(node, OfOld(given).get());
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* given) {
  return cuGraphExecNodeSetParams(exec, node, OfOld(given).get());
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* out) {
  PTXD_TRY(RequireKernel(node));
  return Put(out, node->Describe().kernel);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* out) {
  CUDA_KERNEL_NODE_PARAMS kernel;
  PTXD_TRY(cuGraphKernelNodeGetParams_v2(node, &kernel));
  PTXD_REQUIRE(out != nullptr);
  std::memcpy(out, &kernel, kOldKernelBytes);
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUlaunchAttributeID id,
                                       CUlaunchAttributeValue* value) {
  PTXD_TRY(RequireKernel(node));
  PTXD_REQUIRE(IsNodeAttribute(id));
  const KernelAttributes& attributes = AttributesOf(*node->work);
  return Put(value, attributes.contains(id) ? attributes.at(id) : CUlaunchAttributeValue{});
}

// All that it takes are hints, but for the cooperative one.
CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUlaunchAttributeID id,
                                       const CUlaunchAttributeValue* value) {
  PTXD_TRY(RequireKernel(node));
  PTXD_REQUIRE(IsNodeAttribute(id) && value != nullptr);
  const auto& cluster = value->clusterDim;
  if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
      std::max({cluster.x, cluster.y, cluster.z}) > 1) {
    return PTXD_UNSUPPORTED("a cluster of blocks");
  }
  if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) {
    return PTXD_UNSUPPORTED("CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE");
  }
  KernelAttributes attributes = AttributesOf(*node->work);
  attributes[id] = *value;
  return WithAttributes(*node->work, attributes, &node->work);
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  PTXD_TRY(RequireKernel(to));
  PTXD_TRY(RequireKernel(from));
  if (to->work->context != from->work->context) return CUDA_ERROR_INVALID_CONTEXT;
  return WithAttributes(*to->work, AttributesOf(*from->work), &to->work);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMCPY3D* given, CUcontext /*context*/) {
  return cuGraphAddNode(out, graph, after, count, Of(given).get());
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_MEMCPY, &given));
  return Put(out, given.memcpy.copyParams);
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* given) {
  return cuGraphNodeSetParams(node, Of(given).get());
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMCPY3D* given, CUcontext /*context*/) {
  return cuGraphExecNodeSetParams(exec, node, Of(given).get());
}

CUresult cuGraphAddMemsetNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS* given,
                              CUcontext /*context*/) {
  return cuGraphAddNode(out, graph, after, count, Of(given).get());
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_MEMSET, &given));
  return Put(out, given.memset);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* given) {
  return cuGraphNodeSetParams(node, Of(given).get());
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* given,
                                        CUcontext /*context*/) {
  return cuGraphExecNodeSetParams(exec, node, Of(given).get());
}

CUresult cuGraphAddHostNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, size_t count,
                            const CUDA_HOST_NODE_PARAMS* given) {
  return cuGraphAddNode(out, graph, after, count, Of(given).get());
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_HOST, &given));
  return Put(out, given.host);
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* given) {
  return cuGraphNodeSetParams(node, Of(given).get());
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS* given) {
  return cuGraphExecNodeSetParams(exec, node, Of(given).get());
}

CUresult cuGraphAddBatchMemOpNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                                  size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS* given) {
  return cuGraphAddNode(out, graph, after, count, Of(given).get());
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, &given));
  return Put(out, given.memOp);
}

CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* given) {
  return cuGraphNodeSetParams(node, Of(given).get());
}

CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS* given) {
  return cuGraphExecNodeSetParams(exec, node, Of(given).get());
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                                   size_t count, CUevent event) {
  return cuGraphAddNode(out, graph, after, count, Of(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event).get());
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD, &given));
  return Put(out, given.event);
}

CUresult cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return cuGraphNodeSetParams(node, Of(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event).get());
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
  return cuGraphExecNodeSetParams(exec, node, Of(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event).get());
}

CUresult cuGraphAddEventWaitNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                                 size_t count, CUevent event) {
  return cuGraphAddNode(out, graph, after, count, Of(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event).get());
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT, &given));
  return Put(out, given.event);
}

CUresult cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return cuGraphNodeSetParams(node, Of(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event).get());
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
  return cuGraphExecNodeSetParams(exec, node, Of(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event).get());
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                                  size_t count, CUgraph child) {
  return cuGraphAddNode(out, graph, after, count, Of(CU_GRAPH_NODE_TYPE_GRAPH, child).get());
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_GRAPH, &given));
  return Put(out, given.graph.graph);
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child) {
  return cuGraphExecNodeSetParams(exec, node, Of(CU_GRAPH_NODE_TYPE_GRAPH, child).get());
}

CUresult cuGraphAddEmptyNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                             size_t count) {
  return cuGraphAddNode(out, graph, after, count, Of(CU_GRAPH_NODE_TYPE_EMPTY, nullptr).get());
}

CUresult cuGraphAddMemAllocNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS* given) {
  Given allocation(CU_GRAPH_NODE_TYPE_MEM_ALLOC, given, sizeof *given);
  PTXD_TRY(cuGraphAddNode(out, graph, after, count, allocation.get()));
  return Put(&given->dptr, allocation.get()->alloc.dptr);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC, &given));
  return Put(out, given.alloc);
}

CUresult cuGraphAddMemFreeNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                               size_t count, CUdeviceptr address) {
  return cuGraphAddNode(out, graph, after, count,
                        Of(CU_GRAPH_NODE_TYPE_MEM_FREE, ToPointer(address)).get());
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* out) {
  CUgraphNodeParams given;
  PTXD_TRY(Describe(node, CU_GRAPH_NODE_TYPE_MEM_FREE, &given));
  return Put(out, given.free);
}

}  // extern "C"
}  // namespace ptxd::shim
