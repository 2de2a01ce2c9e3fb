#include <algorithm>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tests/gpu/hip/commands.h"
#include "tests/gpu/hip/graph.h"
#include "tests/gpu/hip/memory.h"

namespace ptxd::test_gpu {

struct GraphExec {
  struct Step {
    // HIP finds the step by the graph's node, and refuses one that has been destroyed.
    std::weak_ptr<Node> origin;
    Command command;
    bool enabled = true;
  };

  std::vector<Step> steps;
  std::unordered_map<const Node*, size_t> positions;
};

namespace {

Handles<Graph>& graphs = *new Handles<Graph>;
Handles<GraphExec>& execs = *new Handles<GraphExec>;

// The later branch goes first wherever it may, which shows up a missing edge.
GraphExec Instantiate(const Graph& graph) {
  const auto& nodes = graph.nodes;
  std::vector<std::vector<size_t>> dependents(nodes.size());
  std::vector<size_t> waits, ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const size_t earlier : nodes[i]->dependencies) dependents[earlier].push_back(i);
    if (waits.emplace_back(nodes[i]->dependencies.size()) == 0) ready.push_back(i);
  }
  GraphExec exec;
  while (!ready.empty()) {
    const size_t i = ready.back();
    ready.pop_back();
    exec.positions[nodes[i].get()] = exec.steps.size();
    exec.steps.push_back({nodes[i], nodes[i]->command});
    for (const size_t later : dependents[i]) {
      if (--waits[later] == 0) ready.push_back(later);
    }
  }
  return exec;
}

Error Run(const GraphExec& exec, Stream& stream) {
  for (const GraphExec::Step& step : exec.steps) {
    const Error error = step.enabled ? step.command(stream) : Error::kSuccess;
    if (error != Error::kSuccess) return error;
  }
  return Error::kSuccess;
}

Error Add(PTXD_NODE_PLACE, Node::Type type, const std::function<Error(Command*)>& make) {
  const std::shared_ptr<Graph> found = graphs.Find(graph);
  if (!found || node == nullptr || (count != 0 && after == nullptr)) return Error::kInvalidValue;
  const auto made = std::make_shared<Node>(type);
  for (const Node* earlier : std::span(after, count)) {
    const auto at = std::find_if(found->nodes.rbegin(), found->nodes.rend(),
                                 [&](const auto& each) { return each.get() == earlier; });
    const size_t position = found->nodes.rend() - at - 1;
    if (at == found->nodes.rend() || std::ranges::count(made->dependencies, position) != 0) {
      return Error::kInvalidValue;
    }
    made->dependencies.push_back(position);
  }
  const Error error = make(&made->command);
  return error == Error::kSuccess ? Give(node, found->nodes.emplace_back(made).get()) : error;
}

template <typename Change>
Error OnStep(GraphExec* handle, const Node* node, const Change& change) {
  const std::shared_ptr<GraphExec> exec = execs.Find(handle);
  if (!exec || !exec->positions.contains(node)) return Error::kInvalidValue;
  GraphExec::Step& step = exec->steps[exec->positions.at(node)];
  return step.origin.expired() ? Error::kInvalidValue : change(step);
}

}  // namespace

Graph* Publish(const std::shared_ptr<Graph>& graph) { return graphs.Add(graph); }

Error hipGraphCreate(Graph** graph, unsigned flags) {
  CheckAlive();
  if (graph == nullptr || flags != 0) return Error::kInvalidValue;
  return Give(graph, Publish(std::make_shared<Graph>()));
}

Error hipGraphDestroy(Graph* graph) {
  CheckAlive();
  if (graph == nullptr) return Error::kInvalidValue;
  return graphs.Take(graph) ? Error::kSuccess : Error::kIllegalState;
}

Error hipGraphGetNodes(Graph* graph, Node** nodes, size_t* count) {
  CheckAlive();
  const std::shared_ptr<Graph> found = graphs.Find(graph);
  if (!found || count == nullptr) return Error::kInvalidValue;
  const size_t size = found->nodes.size();
  if (nodes == nullptr) return Give(count, size);
  for (size_t i = 0; i < *count; ++i) nodes[i] = i < size ? found->nodes[i].get() : nullptr;
  return Give(count, std::min(*count, size));
}

Error hipGraphAddKernelNode(PTXD_NODE_PLACE, const KernelNode* kernel) {
  CheckAlive();
  if (kernel == nullptr || kernel->function == nullptr) return Error::kInvalidValue;
  return Add(node, graph, after, count, Node::kKernel,
             [&](Command* command) { return MakeLaunch(*kernel, command); });
}

Error hipGraphAddMemcpyNode(PTXD_NODE_PLACE, const CopyNode* copy) {
  CheckAlive();
  if (copy == nullptr) return Error::kInvalidValue;
  if (!RegionAt(copy->to.start) && !RegionAt(copy->from.start)) {
    Die("between pageable buffers, HIP's node for a copy ignores the pitches");
  }
  return Add(node, graph, after, count, Node::kCopy,
             [&](Command* command) { return MakeCopy(*copy, command); });
}

Error hipGraphAddMemcpyNode1D(PTXD_NODE_PLACE, void* to, const void* from, size_t size,
                              int /*kind*/) {
  CheckAlive();
  if (size == 0) return Error::kInvalidValue;
  return Add(node, graph, after, count, Node::kCopy,
             [&](Command* command) { return MakeCopy(to, from, size, command); });
}

Error hipGraphAddMemsetNode(PTXD_NODE_PLACE, const FillNode* fill) {
  CheckAlive();
  if (fill == nullptr || fill->width == 0 || fill->height == 0) return Error::kInvalidValue;
  if (fill->height > 1 && fill->pitch != fill->width * fill->element_size) {
    Die("with a pitch, HIP's node for a fill writes past the rows or leaves some out");
  }
  return Add(node, graph, after, count, Node::kFill,
             [&](Command* command) { return MakeFill(*fill, command); });
}

Error hipGraphAddHostNode(PTXD_NODE_PLACE, const HostNode* host) {
  CheckAlive();
  if (host == nullptr) return Error::kInvalidValue;
  return Add(node, graph, after, count, Node::kOther,
             [&](Command* command) { return MakeHostCall(*host, command); });
}

Error hipGraphAddEventRecordNode(PTXD_NODE_PLACE, Event* event) {
  CheckAlive();
  return Add(node, graph, after, count, Node::kOther,
             [&](Command* command) { return MakeRecord(event, command); });
}

Error hipGraphAddEventWaitNode(PTXD_NODE_PLACE, Event* event) {
  CheckAlive();
  return Add(node, graph, after, count, Node::kOther,
             [&](Command* command) { return MakeWait(event, command); });
}

Error hipGraphAddChildGraphNode(PTXD_NODE_PLACE, Graph* child) {
  CheckAlive();
  const std::shared_ptr<Graph> found = graphs.Find(child);
  if (!found) return Error::kInvalidValue;
  return Add(node, graph, after, count, Node::kOther, [&](Command* command) {
    return Give(command, [copy = Instantiate(*found)](Stream& s) { return Run(copy, s); });
  });
}

Error hipGraphInstantiateWithFlags(GraphExec** exec, Graph* graph, uint64_t flags) {
  CheckAlive();
  constexpr u64 kAutoFree = 1, kUseNodePriority = 8;
  const std::shared_ptr<Graph> found = graphs.Find(graph);
  if (!found || exec == nullptr || (flags > kAutoFree && flags != kUseNodePriority)) {
    return Error::kInvalidValue;
  }
  return Give(exec, execs.Add(std::make_shared<GraphExec>(Instantiate(*found))));
}

Error hipGraphExecDestroy(GraphExec* exec) {
  CheckAlive();
  return execs.Take(exec) ? Error::kSuccess : Error::kInvalidValue;
}

Error hipGraphExecKernelNodeSetParams(GraphExec* exec, Node* node, const KernelNode* kernel) {
  CheckAlive();
  return OnStep(exec, node, [&](GraphExec::Step& step) {
    if (kernel == nullptr || node->type != Node::kKernel) return Error::kInvalidValue;
    return MakeLaunch(*kernel, &step.command);
  });
}

Error hipGraphExecMemcpyNodeSetParams1D(GraphExec* exec, Node* node, void* to, const void* from,
                                        size_t size, int /*kind*/) {
  CheckAlive();
  return OnStep(exec, node, [&](GraphExec::Step& step) {
    if (size == 0 || to == from || node->type != Node::kCopy) return Error::kInvalidValue;
    return MakeCopy(to, from, size, &step.command);
  });
}

Error hipGraphNodeSetEnabled(GraphExec* exec, Node* node, unsigned enabled) {
  CheckAlive();
  return OnStep(exec, node, [&](GraphExec::Step& step) {
    return node->type == Node::kOther ? Error::kInvalidValue : Give(&step.enabled, enabled != 0);
  });
}

// HIP 6.3 runs it at once, even in a stream that is being captured.
Error hipGraphLaunch(GraphExec* exec, Stream* stream) {
  CheckAlive();
  const std::shared_ptr<GraphExec> found = execs.Find(exec);
  if (!found) return Error::kInvalidValue;
  return OnStream(stream, [&](Stream& on) { return Run(*found, on); });
}

}  // namespace ptxd::test_gpu
