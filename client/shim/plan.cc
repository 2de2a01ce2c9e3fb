#include "client/shim/plan.h"

#include <algorithm>
#include <map>
#include <typeinfo>
#include <unordered_map>

#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// HIP keeps the arguments of every version of a node until its executable graph is destroyed.
constexpr size_t kMaxReplacements = 1 << 16;

}  // namespace

Plan::~Plan() {
  for (const Part& part : parts_) {
    if (part.exec != nullptr) hip.hipGraphExecDestroy(part.exec);
    if (part.graph != nullptr) hip.hipGraphDestroy(part.graph);
  }
}

// Of the nodes that are ready the oldest goes first, so a capture keeps the order of its calls.
CUresult Plan::LayOut(const Graph& graph) {
  std::unordered_map<const Node*, size_t> reached;
  std::map<uint64_t, const Node*> ready;
  for (const auto& node : graph.nodes) {
    if (node->dependencies.empty()) ready[node->id] = node.get();
  }
  size_t done = 0;
  for (; !ready.empty(); ++done) {
    const Node& node = *ready.extract(ready.begin()).mapped();
    PTXD_TRY(node.child ? LayOut(*node.child) : LayOut(node));
    for (const auto& [next, data] : node.dependents) {
      if (++reached[next] == next->dependencies.size()) ready[next->id] = next;
    }
  }
  PTXD_REQUIRE(done == graph.nodes.size());
  return CUDA_SUCCESS;
}

CUresult Plan::LayOut(const Node& node) {
  const Work& work = *node.work;
  if (GraphBlock* block = BlockOf(work)) {
    BlockUse& use = blocks_[block->start];
    use.block = block->shared_from_this();
    use.keeps = node.type() == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
    use.allocates |= use.keeps;
  }
  if (work.form == Work::Form::kNothing) return CUDA_SUCCESS;
  if (context_ == nullptr) context_ = work.context;
  if (work.context != nullptr && &work.context->device != &context_->device) {
    return PTXD_UNSUPPORTED("a graph with kernels on several devices");
  }
  steps_.push_back({node.work, node.enabled});
  return CUDA_SUCCESS;
}

CUresult Plan::Instantiate(Device& device) {
  const RelaxedCapture relaxed;
  HipNode last = nullptr;
  for (Step& step : steps_) {
    if (step.work->form == Work::Form::kCall) {
      parts_.push_back({.call = &step});
      last = nullptr;
      continue;
    }
    if (last == nullptr) {
      PTXD_TRY(device.Check(hip.hipGraphCreate(&parts_.emplace_back().graph, 0)));
    }
    step.part = parts_.size() - 1;
    PTXD_TRY(device.Check(
        step.work->AddTo({&step.node, parts_.back().graph, &last, last != nullptr ? 1U : 0U})));
    last = step.node;
  }
  for (Part& part : parts_) {
    if (part.call != nullptr) continue;
    HipGraphExec exec = nullptr;
    PTXD_TRY(device.Check(hip.hipGraphInstantiateWithFlags(&exec, part.graph, 0)));
    part.exec = exec;
  }
  for (const Step& step : steps_) {
    if (step.enabled || step.node == nullptr) continue;
    PTXD_TRY(device.Check(hip.hipGraphNodeSetEnabled(parts_[step.part].exec, step.node, 0)));
  }
  return CUDA_SUCCESS;
}

bool Plan::Become(Plan& next) {
  const auto alike = [](const Step& a, const Step& b) {
    const Work &one = *a.work, &other = *b.work;
    return one.form == other.form && typeid(one) == typeid(other);
  };
  if (replacements_ > kMaxReplacements || !std::ranges::equal(steps_, next.steps_, alike)) {
    return false;
  }
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step &step = steps_[i], &wanted = next.steps_[i];
    if (step.node == nullptr) continue;
    const HipGraphExec exec = parts_[step.part].exec;
    if (step.work != wanted.work) {
      ++replacements_;
      if (!wanted.work->Replace(*step.work, exec, step.node)) return false;
    }
    if (step.enabled != wanted.enabled &&
        hip.hipGraphNodeSetEnabled(exec, step.node, wanted.enabled) != HipError::kSuccess) {
      return false;
    }
  }
  for (size_t i = 0; i < steps_.size(); ++i) {
    steps_[i].work = next.steps_[i].work;
    steps_[i].enabled = next.steps_[i].enabled;
  }
  blocks_.swap(next.blocks_);
  return true;
}

CUresult Plan::Launch(const Stream& stream, bool frees_first) const {
  for (const auto& [start, use] : blocks_) {
    PTXD_REQUIRE(frees_first || !use.allocates || !use.block->in_use());
  }
  for (const Part& part : parts_) {
    if (part.call == nullptr) {
      PTXD_TRY(stream.context->Check(hip.hipGraphLaunch(part.exec, stream.stream)));
    } else if (part.call->enabled) {
      PTXD_TRY(part.call->work->Enqueue(stream));
    }
  }
  for (const auto& [start, use] : blocks_) use.block->SetInUse(use.keeps);
  return CUDA_SUCCESS;
}

}  // namespace ptxd::shim
