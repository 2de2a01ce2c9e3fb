// Instantiating, updating and launching graphs. The setters of single nodes are in node_api.cc.
#include "client/shim/api/cuda_functions.h"
#include "client/shim/executable.h"
#include "client/shim/support.h"

namespace ptxd::shim {

extern "C" {

CUresult cuGraphInstantiateWithParams(CUgraphExec* out, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* options) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(options != nullptr);
  options->hErrNode_out = nullptr;
  options->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  PTXD_REQUIRE(out != nullptr && graph != nullptr &&
               options->flags < 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  if (options->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) {
    return PTXD_UNSUPPORTED("a graph that kernels launch");
  }
  // HIP uploads as it instantiates.
  return CUgraphExec_st::Create(*graph, options->flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, out,
                                &options->result_out);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* out, CUgraph graph, uint64_t flags) {
  PTXD_REQUIRE(!(flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
  CUDA_GRAPH_INSTANTIATE_PARAMS options{flags};
  return cuGraphInstantiateWithParams(out, graph, &options);
}

CUresult cuGraphInstantiate_v2(CUgraphExec* out, CUgraph graph, CUgraphNode* error_node, char* log,
                               size_t log_size) {
  if (error_node != nullptr) *error_node = nullptr;
  if (log != nullptr && log_size != 0) *log = '\0';
  return cuGraphInstantiateWithFlags(out, graph, 0);
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  PTXD_TRY(RequireHandles(exec));
  delete exec;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec exec, uint64_t* flags) {
  PTXD_TRY(RequireHandles(exec));
  return Put(flags, exec->flags);
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterLiveStream(handle, &stream));
  PTXD_REQUIRE(exec != nullptr);
  return exec->Upload();
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream handle) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  PTXD_REQUIRE(exec != nullptr);
  return exec->Launch(stream);
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  PTXD_TRY(RequireHandles(exec, graph, info));
  return exec->Update(*graph, info);
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode* error_node,
                           CUgraphExecUpdateResult* outcome) {
  CUgraphExecUpdateResultInfo info{CU_GRAPH_EXEC_UPDATE_ERROR};
  const CUresult result = cuGraphExecUpdate_v2(exec, graph, &info);
  if (error_node != nullptr) *error_node = info.errorNode;
  if (outcome != nullptr) *outcome = info.result;
  return result;
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* given) {
  PTXD_TRY(RequireHandles(exec, node, given));
  return exec->Set(*node, *given);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled) {
  PTXD_TRY(RequireHandles(exec, node));
  return exec->SetEnabled(*node, enabled != 0);
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned* enabled) {
  PTXD_TRY(RequireHandles(exec, node));
  return exec->GetEnabled(*node, enabled);
}

CUresult cuDeviceGraphMemTrim(CUdevice ordinal) {
  Device* device;
  PTXD_TRY(FindDevice(ordinal, &device));
  ReapExecutables();
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
