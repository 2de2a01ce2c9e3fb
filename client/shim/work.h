// What a graph's node does, and how HIP is told. A work never changes once it is made, so graphs,
// their clones and their executables share it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "client/shim/api/cuda_graph_types.h"
#include "client/shim/stream.h"

namespace ptxd::shim {

// The arguments with which each hipGraphAdd*Node starts.
struct HipPlace {
  HipNode* node;
  HipGraph graph;
  const HipNode* after;
  size_t count;
};

class Work {
 public:
  enum class Form : uint8_t {
    kNothing,  // It only orders other nodes.
    kNode,     // A node of HIP's graph.
    kCall,     // HIP 6 has no node that does it right, so it is enqueued between two of its graphs.
  };

  Work(const CUgraphNodeParams& given, Form form) : given(given), form(form) {}
  virtual ~Work() = default;

  // For Form::kNode.
  virtual HipError AddTo(const HipPlace&) const {
    return static_cast<HipError>(CUDA_ERROR_UNKNOWN);
  }
  // Makes a node that does `old`, of the same class and form, do this. False if HIP cannot.
  virtual bool Replace(const Work& /*old*/, HipGraphExec, HipNode) const { return false; }
  // For Form::kCall.
  virtual CUresult Enqueue(const Stream&) const { return CUDA_ERROR_UNKNOWN; }

  // In CUDA's terms. What it points to belongs to the work.
  CUgraphNodeParams given;
  Form form;
  // Set if it can run on one device only.
  Context* context = nullptr;
};

using SharedWork = std::shared_ptr<const Work>;

// For every type but child graphs, allocations and frees.
CUresult MakeWork(const CUgraphNodeParams& given, SharedWork* work);
SharedWork NoWork(CUgraphNodeType type);

// What a ROCm library enqueued while HIP captured. It takes the graph, and passes for a kernel
// whose function is null.
SharedWork MakeLibraryWork(Context& context, HipGraph graph);

// Kernels, in kernel_work.cc. All but the first take the work of a kernel with a function.
using KernelAttributes = std::map<CUlaunchAttributeID, CUlaunchAttributeValue>;
CUresult MakeKernelWork(const CUDA_KERNEL_NODE_PARAMS& given, SharedWork* work);
const KernelAttributes& AttributesOf(const Work& kernel);
CUresult WithAttributes(const Work& kernel, const KernelAttributes& attributes, SharedWork* work);

inline bool IsOwnKernel(const Work& work) {
  return work.given.type == CU_GRAPH_NODE_TYPE_KERNEL && work.given.kernel.func != nullptr;
}

// A kernel's packed parameters, and a pointer to each.
struct Arguments {
  Arguments() = default;
  Arguments(const Arguments& other) { *this = other; }
  // Leaves the storage where it is, if it is large enough.
  Arguments& operator=(const Arguments& other);

  std::vector<char> packed;
  std::vector<void*> pointers;
};
const Arguments& ArgumentsOf(const Work& kernel);

// Waits and writes, in stream_values.cc.
CUresult MakeValueWork(const CUDA_BATCH_MEM_OP_NODE_PARAMS& given, SharedWork* work);

}  // namespace ptxd::shim
