#include "client/cudart/graph.h"

#include <bit>

#include "client/cudart/calls.h"
#include "client/cudart/registry.h"

namespace ptxd::cudart {
namespace {

cudaPitchedPtr PointerOf(CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch,
                         size_t rows, size_t width) {
  if (type == CU_MEMORYTYPE_ARRAY) return {};
  return {type == CU_MEMORYTYPE_HOST ? host : reinterpret_cast<void*>(device), pitch, width, rows};
}

cudaMemcpyKind KindOf(CUmemorytype to, CUmemorytype from) {
  if (to == CU_MEMORYTYPE_UNIFIED || from == CU_MEMORYTYPE_UNIFIED) return cudaMemcpyDefault;
  if (from == CU_MEMORYTYPE_HOST) {
    return to == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  }
  return to == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

}  // namespace

CUresult AnyNode(CUgraphNodeParams* node, const cudaGraphNodeParams* given) {
  PTXD_REQUIRE(given != nullptr);
  if (given->type == CU_GRAPH_NODE_TYPE_KERNEL) return KernelNode(node, &given->kernel);
  if (given->type == CU_GRAPH_NODE_TYPE_MEMCPY) return CopyNode(node, &given->memcpy.copyParams);
  return Put(node, std::bit_cast<CUgraphNodeParams>(*given));
}

CUresult KernelNode(CUgraphNodeParams* node, const cudaKernelNodeParams* given) {
  PTXD_REQUIRE(given != nullptr);
  const auto& [host, grid, block, shared, parameters, extra] = *given;
  *node = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
           .kernel = {static_cast<CUfunction>(const_cast<void*>(host)), grid.x, grid.y, grid.z,
                      block.x, block.y, block.z, shared, parameters, extra}};
  return ResolveFunction(&node->kernel.func);
}

CUresult FillNode(CUgraphNodeParams* node, const CUDA_MEMSET_NODE_PARAMS* given) {
  PTXD_REQUIRE(given != nullptr);
  return Put(node, CUgraphNodeParams{.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = *given});
}

CUresult CopyNode(CUgraphNodeParams* node, const cudaMemcpy3DParms* given) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the next line fills it.
  *node = {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {}};
  return ToDriverCopy(given, &node->memcpy.copyParams);
}

CUresult CopyNode1D(CUgraphNodeParams* node, void* to, const void* from, size_t size,
                    cudaMemcpyKind kind) {
  const cudaMemcpy3DParms copy{
      .srcPtr = {from, size}, .dstPtr = {to, size}, .extent = {size, 1, 1}, .kind = kind};
  return CopyNode(node, &copy);
}

CUresult CopyNodeToSymbol(CUgraphNodeParams* node, const void* symbol, const void* from,
                          size_t size, size_t offset, cudaMemcpyKind kind) {
  void* to = nullptr;
  PTXD_TRY(FindPart(symbol, size, offset, kind, cudaMemcpyDeviceToHost, &to));
  return CopyNode1D(node, to, from, size, kind);
}

CUresult CopyNodeFromSymbol(CUgraphNodeParams* node, void* to, const void* symbol, size_t size,
                            size_t offset, cudaMemcpyKind kind) {
  void* from = nullptr;
  PTXD_TRY(FindPart(symbol, size, offset, kind, cudaMemcpyHostToDevice, &from));
  return CopyNode1D(node, to, from, size, kind);
}

CUresult AddNodeWithEdges(CUgraphNode* out, CUgraph graph, const CUgraphNode* after,
                          const CUgraphEdgeData* data, size_t count, cudaGraphNodeParams* given) {
  CUgraphNodeParams converted;
  PTXD_TRY(AnyNode(&converted, given));
  PTXD_TRY(cuGraphAddNode_v2(out, graph, after, data, count, &converted));
  if (given->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) given->alloc.dptr = converted.alloc.dptr;
  return CUDA_SUCCESS;
}

CUresult AddNode(CUgraphNode* out, CUgraph graph, const CUgraphNode* after, size_t count,
                 cudaGraphNodeParams* given) {
  return AddNodeWithEdges(out, graph, after, nullptr, count, given);
}

// Programs that walk a captured graph expect this error for a kernel of cuBLAS.
CUresult GetKernelNode(CUgraphNode node, cudaKernelNodeParams* out) {
  CUDA_KERNEL_NODE_PARAMS k;
  const CUresult result = cuGraphKernelNodeGetParams_v2(node, &k);
  PTXD_TRY(result == CUDA_ERROR_INVALID_HANDLE ? cudaErrorInvalidDeviceFunction : result);
  const void* host = k.kern != nullptr ? HostFunctionOf(k.kern) : nullptr;
  return Put(out, cudaKernelNodeParams{host != nullptr ? host : k.func,
                                       {k.gridDimX, k.gridDimY, k.gridDimZ},
                                       {k.blockDimX, k.blockDimY, k.blockDimZ},
                                       k.sharedMemBytes,
                                       k.kernelParams});
}

CUresult GetCopyNode(CUgraphNode node, cudaMemcpy3DParms* out) {
  CUDA_MEMCPY3D c;
  PTXD_TRY(cuGraphMemcpyNodeGetParams(node, &c));
  const size_t width = c.WidthInBytes;
  cudaMemcpy3DParms copy{
      .srcPos = {c.srcXInBytes, c.srcY, c.srcZ},
      .srcPtr = PointerOf(c.srcMemoryType, c.srcHost, c.srcDevice, c.srcPitch, c.srcHeight, width),
      .dstPos = {c.dstXInBytes, c.dstY, c.dstZ},
      .dstPtr = PointerOf(c.dstMemoryType, c.dstHost, c.dstDevice, c.dstPitch, c.dstHeight, width),
      .extent = {width, c.Height, c.Depth},
      .kind = KindOf(c.dstMemoryType, c.srcMemoryType)};
  if (c.srcMemoryType == CU_MEMORYTYPE_ARRAY) copy.srcArray = c.srcArray;
  if (c.dstMemoryType == CU_MEMORYTYPE_ARRAY) copy.dstArray = c.dstArray;
  PTXD_TRY(ScaleCopy(copy, false));
  return Put(out, copy);
}

}  // namespace ptxd::cudart
