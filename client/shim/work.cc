#include "client/shim/work.h"

#include <climits>
#include <cstring>

#include "client/shim/allocations.h"
#include "client/shim/copy.h"
#include "client/shim/event.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

class CopyWork : public Work {
 public:
  CopyWork(const CUgraphNodeParams& given, const Copy& copy)
      : Work(given, FormOf(copy)), copy_(copy) {}

  HipError AddTo(const HipPlace& at) const override {
    const auto& [to, from, extent] = copy_;
    if (IsRun(extent)) {
      return hip.hipGraphAddMemcpyNode1D(at.node, at.graph, at.after, at.count, to.Row(),
                                         from.Row(), extent.width, kHipMemcpyDefault);
    }
    const HipCopyNode node{
        SideOf(from), SideOf(to), {extent.width, extent.height, extent.depth}, kHipMemcpyDefault};
    return hip.hipGraphAddMemcpyNode(at.node, at.graph, at.after, at.count, &node);
  }

  bool Replace(const Work& old, HipGraphExec exec, HipNode node) const override {
    const Copy& was = static_cast<const CopyWork&>(old).copy_;
    const auto& [to, from, extent] = copy_;
    if (was == copy_) return true;
    return IsRun(was.extent) && IsRun(extent) && was.to.reach == to.reach &&
           was.from.reach == from.reach &&
           hip.hipGraphExecMemcpyNodeSetParams1D(exec, node, to.Row(), from.Row(), extent.width,
                                                 kHipMemcpyDefault) == HipError::kSuccess;
  }

  CUresult Enqueue(const Stream& stream) const override { return EnqueueCopy(copy_, stream); }

 private:
  static bool IsRun(const Extent& extent) { return extent.height == 1 && extent.depth == 1; }

  static HipCopyNode::Side SideOf(const Place& place) {
    return {.start = place.Row(),
            .pitch = place.row_pitch,
            .rows = place.slice_pitch / place.row_pitch};
  }

  // Between pageable buffers, HIP's node ignores pitches, and makes the launch wait.
  static Form FormOf(const Copy& copy) {
    if (copy.extent.empty()) return Form::kNothing;
    if (copy.to.reach == Reach::kPageable && copy.from.reach == Reach::kPageable)
      return Form::kCall;
    const auto fits = [&](const Place& place) {
      return place.row_pitch >= copy.extent.width && place.row_pitch < INT_MAX && !place.straddles;
    };
    return IsRun(copy.extent) || (fits(copy.to) && fits(copy.from)) ? Form::kNode : Form::kCall;
  }

  const Copy copy_;
};

class FillWork : public Work {
 public:
  FillWork(const CUgraphNodeParams& given, const Place& place)
      : Work(given, FormOf(given.memset)), place_(place) {}

  HipError AddTo(const HipPlace& at) const override {
    const CUDA_MEMSET_NODE_PARAMS& f = given.memset;
    const HipFillNode node{ToPointer(f.dst), f.elementSize, 1, 0, f.value, f.width * f.height};
    return hip.hipGraphAddMemsetNode(at.node, at.graph, at.after, at.count, &node);
  }

  bool Replace(const Work& old, HipGraphExec, HipNode) const override {
    return std::memcmp(&old.given.memset, &given.memset, sizeof given.memset) == 0;
  }

  CUresult Enqueue(const Stream& stream) const override {
    return EnqueueFill(given.memset, place_, stream);
  }

 private:
  // HIP's node wants room in one allocation. With a pitch it writes past the rows of wide values,
  // and fills only the first row of host memory.
  static Form FormOf(const CUDA_MEMSET_NODE_PARAMS& fill) {
    const size_t row = fill.width * fill.elementSize;
    const bool is_run = fill.height == 1 || fill.pitch == row;
    return is_run && FindAllocation(fill.dst, row * fill.height) ? Form::kNode : Form::kCall;
  }

  const Place place_;
};

class HostWork : public Work {
 public:
  explicit HostWork(const CUgraphNodeParams& given) : Work(given, Form::kNode) {}

  HipError AddTo(const HipPlace& at) const override {
    return hip.hipGraphAddHostNode(at.node, at.graph, at.after, at.count, &given.host);
  }

  // HIP reads the node when the function is due, so a change would reach earlier launches.
  bool Replace(const Work& old, HipGraphExec, HipNode) const override {
    return old.given.host.fn == given.host.fn && old.given.host.userData == given.host.userData;
  }
};

class EventWork : public Work {
 public:
  explicit EventWork(const CUgraphNodeParams& given)
      : Work(given, Form::kNode), event_(given.event->event) {}

  HipError AddTo(const HipPlace& at) const override {
    const auto add = given.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ? hip.hipGraphAddEventWaitNode
                                                                 : hip.hipGraphAddEventRecordNode;
    return add(at.node, at.graph, at.after, at.count, event_.get());
  }

  bool Replace(const Work& old, HipGraphExec, HipNode) const override {
    return old.given.type == given.type && static_cast<const EventWork&>(old).event_ == event_;
  }

 private:
  const SharedEvent event_;
};

class LibraryWork : public Work {
 public:
  LibraryWork(Context& owner, HipGraph graph)
      : Work({.type = CU_GRAPH_NODE_TYPE_KERNEL}, Form::kNode), graph_(graph) {
    context = &owner;
  }
  LibraryWork(const LibraryWork&) = delete;
  ~LibraryWork() override { hip.hipGraphDestroy(graph_); }

  HipError AddTo(const HipPlace& at) const override {
    return hip.hipGraphAddChildGraphNode(at.node, at.graph, at.after, at.count, graph_);
  }

 private:
  HipGraph graph_;
};

}  // namespace

CUresult MakeWork(const CUgraphNodeParams& given, SharedWork* work) {
  switch (given.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return MakeKernelWork(given.kernel, work);
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
      Copy copy;
      PTXD_TRY(PlanCopy(given.memcpy.copyParams, &copy));
      return Put(work, std::make_shared<CopyWork>(given, copy));
    }
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      Place place;
      PTXD_TRY(PlanFill(given.memset, &place));
      return Put(work, std::make_shared<FillWork>(given, place));
    }
    case CU_GRAPH_NODE_TYPE_HOST:
      PTXD_REQUIRE(given.host.fn != nullptr);
      return Put(work, std::make_shared<HostWork>(given));
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return Put(work, NoWork(given.type));
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      PTXD_REQUIRE(given.event != nullptr);
      return Put(work, std::make_shared<EventWork>(given));
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return MakeValueWork(given.memOp, work);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return PTXD_UNSUPPORTED("a graph's node for external semaphores");
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return PTXD_UNSUPPORTED("a graph's conditional node");
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

SharedWork NoWork(CUgraphNodeType type) {
  return std::make_shared<Work>(CUgraphNodeParams{.type = type}, Work::Form::kNothing);
}

SharedWork MakeLibraryWork(Context& context, HipGraph graph) {
  return std::make_shared<LibraryWork>(context, graph);
}

}  // namespace ptxd::shim
