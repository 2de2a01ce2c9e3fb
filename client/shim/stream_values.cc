// Waiting for a word of memory, and writing one, in a stream's order.
#include <memory>
#include <span>
#include <vector>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/capture.h"
#include "client/shim/support.h"
#include "client/shim/work.h"

namespace ptxd::shim {
namespace {

using Operation = CUstreamBatchMemOpParams;

constexpr unsigned kMaxOperations = 255;

CUresult CheckOperation(const Operation& op) {
  if (op.operation == CU_STREAM_MEM_OP_BARRIER) return CUDA_SUCCESS;
  const bool waits = op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
                     op.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
  if (op.operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ||
      (waits && op.flags & CU_STREAM_WAIT_VALUE_FLUSH)) {
    return PTXD_UNSUPPORTED("flushing remote writes");
  }
  PTXD_REQUIRE(op.operation > 0 && op.operation < CU_STREAM_MEM_OP_BARRIER);
  PTXD_REQUIRE(op.flags <=
               (waits ? CU_STREAM_WAIT_VALUE_NOR : CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER));
  const size_t size = op.operation >= CU_STREAM_MEM_OP_WAIT_VALUE_64 ? 8 : 4;
  PTXD_REQUIRE(op.address % size == 0 && FindAllocation(op.address, size));
  return CUDA_SUCCESS;
}

CUresult CheckBatch(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch) {
  PTXD_REQUIRE(batch.count <= kMaxOperations && batch.paramArray != nullptr && batch.flags == 0);
  for (const Operation& op : std::span(batch.paramArray, batch.count)) PTXD_TRY(CheckOperation(op));
  return CUDA_SUCCESS;
}

// HIP numbers the comparisons as CUDA does. Each of its operations is a barrier already.
HipError EnqueueOperation(const Operation& op, HipStream stream) {
  void* word = ToPointer(op.address);
  switch (op.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
      return hip.hipStreamWaitValue32(stream, word, op.value64, op.flags, UINT32_MAX);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      return hip.hipStreamWaitValue64(stream, word, op.value64, op.flags, UINT64_MAX);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return hip.hipStreamWriteValue32(stream, word, op.value64, 0);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return hip.hipStreamWriteValue64(stream, word, op.value64, 0);
    default:
      return HipError::kSuccess;
  }
}

CUresult EnqueueBatch(std::span<const Operation> operations, const Stream& stream) {
  for (const Operation& op : operations) {
    PTXD_TRY(stream.context->Check(EnqueueOperation(op, stream.stream)));
  }
  return CUDA_SUCCESS;
}

class ValueWork : public Work {
 public:
  explicit ValueWork(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch)
      : Work({.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .memOp = batch}, Form::kCall),
        operations_(batch.paramArray, batch.paramArray + batch.count) {
    given.memOp.paramArray = operations_.data();
  }

  CUresult Enqueue(const Stream& stream) const override {
    return EnqueueBatch(operations_, stream);
  }

 private:
  std::vector<Operation> operations_;
};

CUresult Single(CUstream stream, Operation operation) {
  return cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}

}  // namespace

CUresult MakeValueWork(const CUDA_BATCH_MEM_OP_NODE_PARAMS& given, SharedWork* work) {
  PTXD_TRY(CheckBatch(given));
  return Put(work, std::make_shared<ValueWork>(given));
}

extern "C" {

CUresult cuStreamBatchMemOp_v2(CUstream handle, unsigned count,
                               CUstreamBatchMemOpParams* operations, unsigned flags) {
  Stream stream;
  PTXD_TRY(EnterStream(handle, &stream));
  CUgraphNodeParams given{.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                          .memOp = {stream.context, count, operations, flags}};
  if (stream.captured) return Record(stream, given);
  PTXD_TRY(CheckBatch(given.memOp));
  return EnqueueBatch({operations, count}, stream);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, uint32_t value,
                                unsigned flags) {
  return Single(stream, {CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags});
}

CUresult cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, uint64_t value,
                                unsigned flags) {
  return Single(stream, {CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags});
}

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, uint32_t value,
                                 unsigned flags) {
  return Single(stream, {CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags});
}

CUresult cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, uint64_t value,
                                 unsigned flags) {
  return Single(stream, {CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags});
}

}  // extern "C"
}  // namespace ptxd::shim
