#include "client/shim/executable.h"

#include <atomic>
#include <list>
#include <utility>
#include <vector>

#include "client/shim/capture.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// What launches that have not ended may still use. HIP's callback must not call HIP, so it only
// lets the user objects go.
struct Retired {
  std::unique_ptr<Plan> plan;
  std::unique_ptr<UserObjects> objects;
  std::atomic<bool> ended = false;
};

struct Retirees {
  std::mutex mutex;
  std::list<Retired> list;
};

Retirees& retirees() {
  static auto* const retirees = new Retirees;
  return *retirees;
}

// The nodes and graphs that correspond, by CUDA's rule: the nodes that nothing depends on pair in
// the order of their creation, and so do the dependencies of each pair.
class Pairing {
 public:
  explicit Pairing(CUgraphExecUpdateResultInfo& info) : info_(info) {}

  bool Pair(Graph& own, const Graph& from) {
    graphs.emplace_back(&own, &from);
    const std::vector<Node*> own_ends = Ends(own), ends = Ends(from);
    if (own.nodes.size() != from.nodes.size() || own_ends.size() != ends.size()) {
      return Fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr);
    }
    const size_t first = nodes.size();
    for (size_t i = 0; i < ends.size(); ++i) Match(own_ends[i], ends[i]);
    for (size_t i = first; i < nodes.size(); ++i) {
      if (!Compare(*nodes[i].first, *nodes[i].second)) return false;
    }
    // Nodes on a cycle are not reached.
    const size_t last = nodes.size();
    if (last - first != from.nodes.size()) {
      return Fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr);
    }
    for (size_t i = first; i < last; ++i) {
      const auto [mine, theirs] = nodes[i];
      if (mine->child && !Pair(*mine->child, *theirs->child)) return false;
    }
    return true;
  }

  std::vector<std::pair<Node*, Node*>> nodes;
  std::vector<std::pair<Graph*, const Graph*>> graphs;

 private:
  static std::vector<Node*> Ends(const Graph& graph) {
    std::vector<Node*> ends;
    for (const auto& node : graph.nodes) {
      if (node->dependents.empty()) ends.push_back(node.get());
    }
    return ends;
  }

  bool Match(Node* own, Node* from) {
    const auto [partner, is_new] = partners_.emplace(own, from);
    if (!is_new) return partner->second == from;
    nodes.emplace_back(own, from);
    return partners_.emplace(from, own).second;
  }

  bool Compare(const Node& own, Node& from) {
    if (own.type() != from.type()) return Fail(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, &from);
    if (own.work->context != from.work->context) {
      return Fail(CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE, &from);
    }
    if (own.dependencies.size() != from.dependencies.size()) {
      return Fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, &from);
    }
    for (size_t i = 0; i < own.dependencies.size(); ++i) {
      if (Match(own.dependencies[i].node, from.dependencies[i].node)) continue;
      return Fail(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, &from, from.dependencies[i].node);
    }
    return true;
  }

  bool Fail(CUgraphExecUpdateResult result, Node* node, Node* dependency = nullptr) {
    info_ = {result, node, dependency};
    return false;
  }

  CUgraphExecUpdateResultInfo& info_;
  // In both directions.
  std::unordered_map<const Node*, const Node*> partners_;
};

void TakeUserObjects(Graph& graph, UserObjects& objects) {
  objects.Take(graph.user_objects);
  for (const auto& node : graph.nodes) {
    if (node->child) TakeUserObjects(*node->child, objects);
  }
}

// Runs `use` on a stream that comes after the work so far in `last`, unless that was destroyed,
// for which HIP waits. The legacy stream stands in for a thread's own, which others cannot name.
template <typename Use>
CUresult AfterStream(const Stream& last, const Use& use) {
  PTXD_TRY(last.context->device.Bind());
  if (last.stream == nullptr || last.stream == HipStreamPerThread()) return use(nullptr);
  const StreamLock lock(last.id);
  return lock.alive() ? use(last.stream) : CUDA_SUCCESS;
}

}  // namespace

void ReapExecutables() {
  const std::lock_guard lock(retirees().mutex);
  retirees().list.remove_if([](const Retired& retired) { return retired.ended.load(); });
}

}  // namespace ptxd::shim

namespace shim = ptxd::shim;
using shim::hip;

CUgraphExec_st::CUgraphExec_st(const CUgraph_st& graph, uint64_t flags)
    : flags(flags), graph_(graph.Clone()) {
  Index(*graph_);
}

CUresult CUgraphExec_st::Create(CUgraph_st& graph, uint64_t flags, CUgraphExec* out,
                                CUgraphInstantiateResult* result) {
  *result = CUDA_GRAPH_INSTANTIATE_ERROR;
  if (graph.HasMemoryNodes() && !graph.instance.expired()) return CUDA_ERROR_NOT_SUPPORTED;
  shim::ReapExecutables();
  std::unique_ptr<CUgraphExec_st> made(new CUgraphExec_st(graph, flags));
  made->plan_ = std::make_unique<shim::Plan>();
  const CUresult laid_out = made->plan_->LayOut(*made->graph_);
  if (laid_out == CUDA_ERROR_INVALID_VALUE) *result = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
  PTXD_TRY(laid_out);
  made->context_ = made->plan_->context();
  PTXD_TRY(made->context_ ? made->context_->Enter() : shim::EnterCurrent(&made->context_));
  made->context_id_ = made->context_->id;
  PTXD_TRY(made->plan_->Instantiate(made->context_->device));
  graph.instance = made->graph_;
  *result = CUDA_GRAPH_INSTANTIATE_SUCCESS;
  *out = made.release();
  return CUDA_SUCCESS;
}

CUgraphExec_st::~CUgraphExec_st() {
  auto objects = std::make_unique<shim::UserObjects>();
  shim::TakeUserObjects(*graph_, *objects);
  Retire(std::move(plan_), std::move(objects));
}

void CUgraphExec_st::Index(const CUgraph_st& graph) {
  for (const auto& node : graph.nodes) {
    by_origin_[node->origin] = node.get();
    if (node->child) Index(*node->child);
  }
}

CUresult CUgraphExec_st::Find(const CUgraphNode_st& original, CUgraphNode* own) {
  const auto found = by_origin_.find(original.id);
  PTXD_REQUIRE(found != by_origin_.end());
  return shim::Put(own, found->second);
}

CUresult CUgraphExec_st::FindSwitchable(const CUgraphNode_st& original, CUgraphNode* own) {
  PTXD_TRY(Find(original, own));
  PTXD_REQUIRE((*own)->type() <= CU_GRAPH_NODE_TYPE_MEMSET);
  return CUDA_SUCCESS;
}

CUresult CUgraphExec_st::Set(const CUgraphNode_st& original, const CUgraphNodeParams& given) {
  const std::lock_guard lock(mutex_);
  CUgraphNode own;
  PTXD_TRY(Find(original, &own));
  if (own->child) {
    CUgraphExecUpdateResultInfo info;
    PTXD_REQUIRE(given.type == CU_GRAPH_NODE_TYPE_GRAPH && given.graph.graph != nullptr);
    PTXD_REQUIRE(Assign(*own->child, *given.graph.graph, &info) == CUDA_SUCCESS);
    return CUDA_SUCCESS;
  }
  const shim::SharedWork before = own->work;
  PTXD_TRY(own->Set(given));
  if (own->work->context != before->context) {
    own->work = before;
    return CUDA_ERROR_INVALID_VALUE;
  }
  changed_ = true;
  return CUDA_SUCCESS;
}

CUresult CUgraphExec_st::SetEnabled(const CUgraphNode_st& original, bool enabled) {
  const std::lock_guard lock(mutex_);
  CUgraphNode own;
  PTXD_TRY(FindSwitchable(original, &own));
  if (!shim::IsOwnKernel(*own->work) && own->type() == CU_GRAPH_NODE_TYPE_KERNEL) {
    return PTXD_UNSUPPORTED("disabling a graph's node that holds calls of hipBLAS");
  }
  changed_ |= std::exchange(own->enabled, enabled) != enabled;
  return CUDA_SUCCESS;
}

CUresult CUgraphExec_st::GetEnabled(const CUgraphNode_st& original, unsigned* enabled) {
  const std::lock_guard lock(mutex_);
  CUgraphNode own;
  PTXD_TRY(FindSwitchable(original, &own));
  return shim::Put(enabled, own->enabled);
}

CUresult CUgraphExec_st::Assign(CUgraph_st& own, const CUgraph_st& from,
                                CUgraphExecUpdateResultInfo* info) {
  shim::Pairing pairing(*info);
  if (!pairing.Pair(own, from)) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  for (const auto& [mine, theirs] : pairing.nodes) mine->work = theirs->work;
  auto objects = std::make_unique<shim::UserObjects>();
  for (const auto& [mine, theirs] : pairing.graphs) {
    objects->Take(mine->user_objects);
    mine->user_objects.Add(theirs->user_objects);
  }
  if (!objects->empty()) Retire(nullptr, std::move(objects));
  changed_ = true;
  return CUDA_SUCCESS;
}

CUresult CUgraphExec_st::Update(const CUgraph_st& graph, CUgraphExecUpdateResultInfo* info) {
  const std::lock_guard lock(mutex_);
  *info = {CU_GRAPH_EXEC_UPDATE_ERROR};
  PTXD_TRY(Assign(*graph_, graph, info));
  PTXD_TRY(Refresh());
  return shim::Put(&info->result, CU_GRAPH_EXEC_UPDATE_SUCCESS);
}

CUresult CUgraphExec_st::Upload() {
  const std::lock_guard lock(mutex_);
  return Refresh();
}

CUresult CUgraphExec_st::Refresh() {
  // Its kernels went with the context's reset.
  if (context_->id != context_id_) return CUDA_ERROR_INVALID_HANDLE;
  if (!changed_) return CUDA_SUCCESS;
  auto next = std::make_unique<shim::Plan>();
  PTXD_TRY(next->LayOut(*graph_));
  PTXD_TRY(context_->Enter());
  if (!plan_ || !plan_->Become(*next)) {
    Retire(std::move(plan_), nullptr);
    PTXD_TRY(context_->Enter());
    PTXD_TRY(next->Instantiate(context_->device));
    plan_ = std::move(next);
  }
  changed_ = false;
  return CUDA_SUCCESS;
}

// CUDA runs an executable's launches one after another, whatever their streams. HIP does not.
CUresult CUgraphExec_st::FollowLastLaunch(const shim::Stream& stream) {
  shim::Context& context = *last_->context;
  return shim::AfterStream(*last_, [&](shim::HipStream last) {
    shim::HipEvent event = nullptr;
    PTXD_TRY(context.Check(hip.hipEventCreateWithFlags(&event, CU_EVENT_DISABLE_TIMING)));
    const shim::SharedEvent owner = shim::Share(event);
    PTXD_TRY(context.Check(hip.hipEventRecord(event, last)));
    PTXD_TRY(stream.context->Enter());
    return stream.context->Check(hip.hipStreamWaitEvent(stream.stream, event, 0));
  });
}

CUresult CUgraphExec_st::Launch(const shim::Stream& stream) {
  const std::lock_guard lock(mutex_);
  if (stream.captured) {
    CUgraphNodeParams child{.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph = {graph_.get()}};
    return shim::Record(stream, child);
  }
  const uint64_t id = shim::StreamId(stream);
  const bool moves = last_ && last_->id != id;
  const bool leaves_device = changed_ || moves;
  PTXD_TRY(Refresh());
  if (plan_->context() != nullptr && &stream.context->device != &context_->device) {
    return PTXD_UNSUPPORTED("launching a graph in a stream of another device than its kernels'");
  }
  if (moves) PTXD_TRY(FollowLastLaunch(stream));
  if (leaves_device) PTXD_TRY(stream.context->Enter());
  last_ = stream;
  last_->id = id;
  return plan_->Launch(stream, flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
}

void CUgraphExec_st::Retire(std::unique_ptr<shim::Plan> plan,
                            std::unique_ptr<shim::UserObjects> objects) {
  shim::ReapExecutables();
  if (!last_) return;
  std::list<shim::Retired> waiting;
  shim::AfterStream(*last_, [&](shim::HipStream last) {
    if (shim::ToCuda(hip.hipStreamQuery(last)) != CUDA_ERROR_NOT_READY) return CUDA_SUCCESS;
    const auto end = [](shim::HipStream, shim::HipError, void* data) {
      auto& retired = *static_cast<shim::Retired*>(data);
      retired.objects.reset();
      retired.ended = true;
    };
    shim::Retired& retired = waiting.emplace_back(std::move(plan), std::move(objects));
    return shim::ToCuda(hip.hipStreamAddCallback(last, end, &retired, 0));
  });
  const std::lock_guard lock(shim::retirees().mutex);
  shim::retirees().list.splice(shim::retirees().list.end(), waiting);
}
