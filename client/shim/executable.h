// An instantiated graph. Safe to call from many threads.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "client/shim/event.h"
#include "client/shim/graph.h"
#include "client/shim/plan.h"

struct CUgraphExec_st {
 public:
  static CUresult Create(CUgraph_st& graph, uint64_t flags, CUgraphExec* out,
                         CUgraphInstantiateResult* result);
  // Does not wait for its launches.
  ~CUgraphExec_st();

  // These name a node of the graph that it was made from. HIP hears of a change at the next launch
  // or upload.
  CUresult Set(const CUgraphNode_st& original, const CUgraphNodeParams& given);
  CUresult SetEnabled(const CUgraphNode_st& original, bool enabled);
  CUresult GetEnabled(const CUgraphNode_st& original, unsigned* enabled);

  // Takes the work of each node from a graph of the same shape.
  CUresult Update(const CUgraph_st& graph, CUgraphExecUpdateResultInfo* info);
  CUresult Upload();
  // The stream has been entered.
  CUresult Launch(const ptxd::shim::Stream& stream);

  const uint64_t flags;

 private:
  CUgraphExec_st(const CUgraph_st& graph, uint64_t flags);

  // All these need `mutex_`.
  void Index(const CUgraph_st& graph);
  CUresult Find(const CUgraphNode_st& original, CUgraphNode* own);
  CUresult FindSwitchable(const CUgraphNode_st& original, CUgraphNode* own);
  CUresult Assign(CUgraph_st& own, const CUgraph_st& from, CUgraphExecUpdateResultInfo* info);
  CUresult Refresh();
  CUresult FollowLastLaunch(const ptxd::shim::Stream& stream);
  // Both are let go when the launches so far have ended. Either may be null.
  void Retire(std::unique_ptr<ptxd::shim::Plan> plan,
              std::unique_ptr<ptxd::shim::UserObjects> objects);

  std::mutex mutex_;
  const std::shared_ptr<CUgraph_st> graph_;
  std::unordered_map<uint64_t, CUgraphNode> by_origin_;
  ptxd::shim::Context* context_ = nullptr;
  uint64_t context_id_ = 0;
  // Null after HIP has failed to instantiate it.
  std::unique_ptr<ptxd::shim::Plan> plan_;
  bool changed_ = false;
  // The stream of the last launch, with the id that StreamId gives.
  std::optional<ptxd::shim::Stream> last_;
};

namespace ptxd::shim {

// Frees what destroyed executables held for launches that have since ended.
void ReapExecutables();

}  // namespace ptxd::shim
