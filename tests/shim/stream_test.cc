#include <set>
#include <string>
#include <thread>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using Stream = ShimTest;
using Event = ShimTest;

TEST_F(Stream, KnowsWhatItIs) {
  int least = 9, greatest = 9, priority = 9;
  ASSERT_OK(cuCtxGetStreamPriorityRange(&least, &greatest));
  EXPECT_EQ(least, 0);
  EXPECT_LT(greatest, 0);
  CUstream stream;
  EXPECT_EQ(cuStreamCreate(&stream, 2), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -100));
  unsigned flags = 0;
  EXPECT_OK(cuStreamGetFlags(stream, &flags));
  EXPECT_EQ(flags, CU_STREAM_NON_BLOCKING);
  EXPECT_OK(cuStreamGetPriority(stream, &priority));
  EXPECT_EQ(priority, greatest);

  std::set<uint64_t> ids;
  const auto look_at = [&](CUstream handle) {
    CUcontext context = nullptr;
    CUstreamCaptureStatus status{9};
    uint64_t id = 0;
    EXPECT_OK(cuCtxSetCurrent(context_));
    EXPECT_OK(cuStreamGetCtx(handle, &context));
    EXPECT_EQ(context, context_);
    EXPECT_OK(cuStreamIsCapturing(handle, &status));
    EXPECT_EQ(status, CU_STREAM_CAPTURE_STATUS_NONE);
    EXPECT_OK(cuStreamSynchronize(handle));
    EXPECT_OK(cuStreamQuery(handle));
    EXPECT_OK(cuStreamGetId(handle, &id));
    ids.insert(id);
  };
  for (CUstream handle : {stream, CUstream{}, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD})
    look_at(handle);
  std::thread(look_at, CU_STREAM_PER_THREAD).join();
  EXPECT_EQ(ids.size(), 4);
  EXPECT_OK(cuStreamDestroy(stream));
  EXPECT_EQ(cuStreamDestroy(nullptr), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Stream, RunsCallbacksInOrder) {
  CUstream stream;
  ASSERT_OK(cuStreamCreate(&stream, 0));
  struct Seen {
    std::string order;
    CUstream stream = nullptr;
  } seen;
  const CUhostFn function = [](void* data) { static_cast<Seen*>(data)->order += 'f'; };
  const CUstreamCallback callback = [](CUstream on, CUresult status, void* data) {
    static_cast<Seen*>(data)->order += status == CUDA_SUCCESS ? 'c' : '!';
    static_cast<Seen*>(data)->stream = on;
  };
  EXPECT_OK(cuLaunchHostFunc(stream, function, &seen));
  EXPECT_OK(cuStreamAddCallback(stream, callback, &seen, 0));
  EXPECT_OK(cuLaunchHostFunc(stream, function, &seen));
  EXPECT_EQ(cuStreamAddCallback(stream, callback, &seen, 1), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuStreamSynchronize(stream));
  EXPECT_EQ(seen.order, "fcf");
  EXPECT_EQ(seen.stream, stream);
}

TEST_F(Stream, KeepsItsAttributes) {
  constexpr auto kPolicy = CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY;
  CUstream first = NewStream(), second = NewStream();
  CUlaunchAttributeValue value{.syncPolicy = CU_SYNC_POLICY_BLOCKING_SYNC};
  EXPECT_OK(cuStreamSetAttribute(first, kPolicy, &value));
  EXPECT_EQ(cuStreamSetAttribute(first, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuStreamGetAttribute(second, kPolicy, &value));
  EXPECT_EQ(value.syncPolicy, CU_SYNC_POLICY_AUTO);
  EXPECT_OK(cuStreamCopyAttributes(second, first));
  EXPECT_OK(cuStreamGetAttribute(second, kPolicy, &value));
  EXPECT_EQ(value.syncPolicy, CU_SYNC_POLICY_BLOCKING_SYNC);
}

TEST_F(Stream, WaitsForAWord) {
  constexpr uint64_t kHigh = uint64_t{1} << 32;
  // The comparison, its value, a word that holds the stream up and one that lets it go.
  constexpr uint64_t kCases[][4] = {{CU_STREAM_WAIT_VALUE_GEQ, kHigh, 7, kHigh + 1},
                                    {CU_STREAM_WAIT_VALUE_EQ, 5, kHigh + 5, 5},
                                    {CU_STREAM_WAIT_VALUE_AND, 6, 9, 4},
                                    {CU_STREAM_WAIT_VALUE_NOR, ~kHigh, kHigh, 0}};
  CUstream waiter = NewStream(), writer = NewStream();
  const CUdeviceptr word = Upload({0, 0, 0});
  for (const auto& [test, value, holds, frees] : kCases) {
    EXPECT_OK(cuStreamWriteValue64_v2(waiter, word, holds, 0));
    EXPECT_OK(cuStreamSynchronize(waiter));
    CUstreamBatchMemOpParams batch[] = {
        {CU_STREAM_MEM_OP_WAIT_VALUE_64, word, value, static_cast<unsigned>(test)},
        {CU_STREAM_MEM_OP_WRITE_VALUE_32, word + 8, test + 1}};
    EXPECT_OK(cuStreamBatchMemOp_v2(waiter, 2, batch, 0));
    EXPECT_EQ(Download(word + 8, 1)[0], test);
    EXPECT_EQ(cuStreamQuery(waiter), CUDA_ERROR_NOT_READY);
    EXPECT_OK(cuStreamWriteValue64_v2(writer, word, frees, 0));
    EXPECT_OK(cuStreamSynchronize(waiter));
    EXPECT_EQ(Download(word + 8, 1)[0], test + 1);
  }
  EXPECT_EQ(cuStreamWriteValue64_v2(writer, word + 4, 0, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Event, OrdersTwoStreamsAndTimesThem) {
  CUmodule module = Load(CommonPtx());
  CUfunction bump = Get(module, "bump"), peek = Get(module, "peek");
  const CUdeviceptr out = Upload({0, 0});
  CUstream first, second;
  CUevent start, done;
  ASSERT_OK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
  ASSERT_OK(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
  ASSERT_OK(cuEventCreate(&start, 0));
  ASSERT_OK(cuEventCreate(&done, CU_EVENT_BLOCKING_SYNC));
  EXPECT_OK(cuEventRecord(start, first));
  EXPECT_OK(LaunchBlock(bump, out, 1, 0, first));
  EXPECT_OK(cuEventRecordWithFlags(done, first, 0));
  EXPECT_OK(cuStreamWaitEvent(second, done, 0));
  EXPECT_OK(LaunchBlock(peek, out + 4, 1, 0, second));
  EXPECT_OK(cuStreamSynchronize(second));
  EXPECT_EQ(Download(out, 2), (Words{8, 208}));
  EXPECT_OK(cuEventSynchronize(done));
  EXPECT_OK(cuEventQuery(done));
  float milliseconds = -1;
  EXPECT_OK(cuEventElapsedTime(&milliseconds, start, done));
  EXPECT_GT(milliseconds, 0);
  EXPECT_OK(cuEventDestroy(start));
}

TEST_F(Event, RefusesMisuse) {
  CUevent timed, untimed;
  float milliseconds = 0;
  EXPECT_EQ(cuEventCreate(&timed, CU_EVENT_INTERPROCESS), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuEventCreate(&timed, 0));
  ASSERT_OK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
  EXPECT_OK(cuEventQuery(timed));
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, timed, timed), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuEventRecord(timed, nullptr));
  EXPECT_OK(cuEventRecord(untimed, nullptr));
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_EQ(cuEventElapsedTime(&milliseconds, timed, untimed), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventQuery(nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuEventRecordWithFlags(timed, nullptr, 1), CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_EQ(cuStreamWaitEvent(nullptr, timed, 1), CUDA_ERROR_ILLEGAL_STATE);
  CUcontext other = NewContext();
  EXPECT_EQ(cuEventRecord(timed, nullptr), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_OK(cuStreamWaitEvent(nullptr, timed, 0));
  EXPECT_OK(cuCtxDestroy(other));
}

}  // namespace
}  // namespace ptxd::test
