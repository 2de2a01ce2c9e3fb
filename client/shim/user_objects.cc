#include "client/shim/user_objects.h"

#include <atomic>
#include <climits>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/graph.h"
#include "client/shim/support.h"

struct CUuserObject_st {
  void* const data;
  const CUhostFn destroy;
  std::atomic<uint64_t> references;
};

namespace ptxd::shim {
namespace {

void Drop(CUuserObject object, uint64_t count) {
  if (object->references.fetch_sub(count) != count) return;
  object->destroy(object->data);
  delete object;
}

CUresult CheckCount(const void* handle, unsigned count) {
  PTXD_TRY(Initialized());
  PTXD_REQUIRE(handle != nullptr && count != 0 && count <= INT_MAX);
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(bugprone-nondeterministic-pointer-iteration-order): any order will do.
UserObjects::~UserObjects() {
  for (const auto& [object, count] : counts_) Drop(object, count);
}

void UserObjects::Add(const UserObjects& other) {
  for (const auto& [object, count] : other.counts_) {
    object->references += count;
    Adopt(object, count);
  }
}

void UserObjects::Take(UserObjects& other) {
  for (const auto& [object, count] : other.counts_) Adopt(object, count);
  other.counts_.clear();
}
// NOLINTEND(bugprone-nondeterministic-pointer-iteration-order)

bool UserObjects::Release(CUuserObject object, uint64_t count) {
  const auto found = counts_.find(object);
  if (found == counts_.end() || found->second < count) return false;
  found->second -= count;
  if (found->second == 0) counts_.erase(found);
  Drop(object, count);
  return true;
}

extern "C" {

CUresult cuUserObjectCreate(CUuserObject* out, void* data, CUhostFn destroy, unsigned count,
                            unsigned flags) {
  PTXD_TRY(CheckCount(static_cast<const void*>(out), count));
  PTXD_REQUIRE(destroy != nullptr && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  *out = new CUuserObject_st{data, destroy, count};
  return CUDA_SUCCESS;
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
  PTXD_TRY(CheckCount(object, count));
  object->references += count;
  return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  PTXD_TRY(CheckCount(object, count));
  PTXD_REQUIRE(count <= object->references);
  Drop(object, count);
  return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  PTXD_TRY(CheckCount(object, count));
  PTXD_REQUIRE(graph != nullptr && flags <= CU_GRAPH_USER_OBJECT_MOVE);
  if (flags != CU_GRAPH_USER_OBJECT_MOVE) object->references += count;
  graph->user_objects.Adopt(object, count);
  return CUDA_SUCCESS;
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  PTXD_TRY(CheckCount(object, count));
  PTXD_REQUIRE(graph != nullptr && graph->user_objects.Release(object, count));
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace ptxd::shim
