// What is kept for a stream beside its handle: that it exists, and its attributes.
#include <map>
#include <mutex>
#include <unordered_map>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/stream.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// They are hints about NVIDIA's caches and waits, so they are only kept.
using Attributes = std::map<CUlaunchAttributeID, CUlaunchAttributeValue>;

struct Table {
  std::mutex mutex;
  // By StreamId. A default stream is here once it has attributes.
  std::unordered_map<uint64_t, Attributes> streams;
};

Table& table() {
  static auto* const table = new Table;
  return *table;
}

CUresult CheckAttribute(CUlaunchAttributeID id, const void* value) {
  PTXD_REQUIRE(value != nullptr);
  PTXD_REQUIRE(id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
               id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY ||
               (id >= CU_LAUNCH_ATTRIBUTE_PRIORITY && id <= CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN));
  return CUDA_SUCCESS;
}

}  // namespace

void AddStream(uint64_t id) {
  const std::lock_guard lock(table().mutex);
  table().streams[id];
}

void RemoveStream(uint64_t id) {
  const std::lock_guard lock(table().mutex);
  table().streams.erase(id);
}

StreamLock::StreamLock(uint64_t id) : lock_(table().mutex), alive_(table().streams.contains(id)) {}

extern "C" {

CUresult cuStreamGetAttribute(CUstream handle, CUlaunchAttributeID id,
                              CUlaunchAttributeValue* value) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  PTXD_TRY(CheckAttribute(id, value));
  const std::lock_guard lock(table().mutex);
  const Attributes& attributes = table().streams[StreamId(stream)];
  if (attributes.contains(id)) return Put(value, attributes.at(id));
  *value = {};
  if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) value->priority = stream.priority;
  if (id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY) value->syncPolicy = CU_SYNC_POLICY_AUTO;
  return CUDA_SUCCESS;
}

CUresult cuStreamSetAttribute(CUstream handle, CUlaunchAttributeID id,
                              const CUlaunchAttributeValue* value) {
  Stream stream;
  PTXD_TRY(DescribeStream(handle, &stream));
  PTXD_TRY(CheckAttribute(id, value));
  PTXD_REQUIRE(id != CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY ||
               (value->syncPolicy >= CU_SYNC_POLICY_AUTO &&
                value->syncPolicy <= CU_SYNC_POLICY_BLOCKING_SYNC));
  const std::lock_guard lock(table().mutex);
  return Put(&table().streams[StreamId(stream)][id], *value);
}

CUresult cuStreamCopyAttributes(CUstream to_handle, CUstream from_handle) {
  Stream to, from;
  PTXD_TRY(DescribeStream(to_handle, &to));
  PTXD_TRY(DescribeStream(from_handle, &from));
  PTXD_REQUIRE(to.context == from.context);
  const std::lock_guard lock(table().mutex);
  const Attributes attributes = table().streams[StreamId(from)];
  return Put(&table().streams[StreamId(to)], attributes);
}

}  // extern "C"
}  // namespace ptxd::shim
