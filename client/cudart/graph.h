// The nodes whose parameters the runtime describes otherwise than the driver.
#pragma once

#include <cstddef>

#include "client/cudart/entry.h"

namespace ptxd::cudart {

// Each gives the driver's form of what follows its first parameter.
CUresult AnyNode(CUgraphNodeParams* node, const cudaGraphNodeParams* given);
CUresult KernelNode(CUgraphNodeParams* node, const cudaKernelNodeParams* given);
CUresult FillNode(CUgraphNodeParams* node, const CUDA_MEMSET_NODE_PARAMS* given);
CUresult CopyNode(CUgraphNodeParams* node, const cudaMemcpy3DParms* given);
CUresult CopyNode1D(CUgraphNodeParams* node, void* to, const void* from, size_t size,
                    cudaMemcpyKind kind);
CUresult CopyNodeToSymbol(CUgraphNodeParams* node, const void* symbol, const void* from,
                          size_t size, size_t offset, cudaMemcpyKind kind);
CUresult CopyNodeFromSymbol(CUgraphNodeParams* node, void* to, const void* symbol, size_t size,
                            size_t offset, cudaMemcpyKind kind);

// The three calls that end with the parameters of one of those.
template <auto kConvert>
struct NodeCalls;

template <typename... Given, CUresult (*kConvert)(CUgraphNodeParams*, Given...)>
struct NodeCalls<kConvert> {
  static CUresult Add(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, size_t count,
                      Given... given) {
    CUgraphNodeParams converted;
    PTXD_TRY(kConvert(&converted, given...));
    return cuGraphAddNode(out, graph, after, count, &converted);
  }

  static CUresult Set(CUgraphNode node, Given... given) {
    CUgraphNodeParams converted;
    PTXD_TRY(kConvert(&converted, given...));
    return cuGraphNodeSetParams(node, &converted);
  }

  static CUresult SetInExec(CUgraphExec exec, CUgraphNode node, Given... given) {
    CUgraphNodeParams converted;
    PTXD_TRY(kConvert(&converted, given...));
    return cuGraphExecNodeSetParams(exec, node, &converted);
  }
};

// These also give back an allocation's address.
CUresult AddNodeWithEdges(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                          const CUgraphEdgeData* data, size_t count, cudaGraphNodeParams* given);
CUresult AddNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, size_t count,
                 cudaGraphNodeParams* given);

CUresult GetKernelNode(CUgraphNode node, cudaKernelNodeParams* out);
CUresult GetCopyNode(CUgraphNode node, cudaMemcpy3DParms* out);

}  // namespace ptxd::cudart
