// A graph as HIP runs it: one chain of nodes, with child graphs laid out flat, in one of HIP's
// executable graphs or in several with calls between them. Branches run one after another, because
// HIP 6.3 drops some of the edges between them. It also prepares only a chain's packets in advance.
#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>
#include <vector>

#include "client/shim/graph.h"
#include "client/shim/graph_memory.h"

namespace ptxd::shim {

class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  ~Plan();

  // Calls nothing in HIP. CUDA_ERROR_INVALID_VALUE means a cycle.
  CUresult LayOut(const Graph& graph);
  // After LayOut, with the device bound.
  CUresult Instantiate(Device& device);
  // Changes an instantiated plan to do what `next`, which is only laid out, does. If HIP cannot,
  // it returns false, and this plan must not be launched again.
  bool Become(Plan& next);

  CUresult Launch(const Stream& stream, bool frees_first) const;

  // That of its kernels, or null if it has none.
  Context* context() const { return context_; }

 private:
  struct Step {
    SharedWork work;
    bool enabled;
    // Unless it is a call.
    HipNode node = nullptr;
    size_t part = 0;
  };

  // HIP's graph, or else the step that is a call.
  struct Part {
    HipGraph graph = nullptr;
    HipGraphExec exec = nullptr;
    const Step* call = nullptr;
  };

  // A block that the graph allocates or frees, and whether it is allocated at the end.
  struct BlockUse {
    std::shared_ptr<GraphBlock> block;
    bool allocates, keeps;
  };

  CUresult LayOut(const Node& node);

  std::vector<Step> steps_;
  std::vector<Part> parts_;
  std::unordered_map<CUdeviceptr, BlockUse> blocks_;
  Context* context_ = nullptr;
  size_t replacements_ = 0;
};

}  // namespace ptxd::shim
