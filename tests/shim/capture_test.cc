// Stream capture.
#include <dlfcn.h>

#include <cstdlib>
#include <functional>
#include <thread>

#include "client/shim/api/ptxd_shim.h"
#include "tests/shim/graph_fixture.h"

namespace ptxd::test {
namespace {

class Capture : public GraphTest {
 protected:
  void SetUp() override {
    GraphTest::SetUp();
    other_ = NewStream();
    EXPECT_OK(cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING));
  }

  void Begin(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) {
    EXPECT_OK(cuStreamBeginCapture_v2(stream_, mode));
  }
  CUresult End() { return cuStreamEndCapture(stream_, &graph_); }

  void Order(CUstream first, CUstream second) {
    EXPECT_OK(cuEventRecord(event_, first));
    EXPECT_OK(cuStreamWaitEvent(second, event_, 0));
  }

  static CUstreamCaptureStatus StatusOf(CUstream stream) {
    CUstreamCaptureStatus status{9};
    EXPECT_OK(cuStreamIsCapturing(stream, &status));
    return status;
  }

  CUstream other_ = nullptr;
  CUevent event_ = nullptr;
};

TEST_F(Capture, RecordsWorkOfEveryKindAndRunsNone) {
  uint32_t* pinned;
  ASSERT_OK(cuMemAllocHost(reinterpret_cast<void**>(&pinned), 4));
  *pinned = 0;
  Begin();
  EXPECT_OK(cuMemsetD32Async(out_, 1, 1, stream_));
  EXPECT_OK(Append(2, stream_));
  EXPECT_OK(cuMemcpyDtoHAsync(pinned, out_, 4, stream_));
  EXPECT_OK(cuLaunchHostFunc(stream_, [](void* word) { ++*static_cast<uint32_t*>(word); }, pinned));
  EXPECT_OK(cuStreamWaitValue32_v2(stream_, out_, 12, CU_STREAM_WAIT_VALUE_EQ));
  EXPECT_OK(cuMemcpyHtoDAsync(out_, pinned, 4, stream_));
  uint32_t digit = 4;
  void* parameters[] = {&out_, &digit};
  EXPECT_OK(cuLaunchCooperativeKernel(append_, 1, 1, 1, 1, 1, 1, 0, stream_, parameters));
  digit = 9;
  EXPECT_OK(cuEventRecordWithFlags(event_, stream_, CU_EVENT_RECORD_EXTERNAL));
  ASSERT_OK(End());
  EXPECT_EQ(Result() + *pinned, 0);
  EXPECT_EQ(Shape(), "SKCHBCKR 7 edges");
  CUgraphExec exec = Instantiate();
  EXPECT_EQ(Run(exec), 134);

  Begin();
  EXPECT_OK(cuGraphLaunch(exec, stream_));
  EXPECT_OK(Append(5, stream_));
  ASSERT_OK(End());
  EXPECT_EQ(Shape(), "GK 1 edges");
  EXPECT_EQ(Run(Instantiate()), 1345);
}

TEST_F(Capture, SpreadsAcrossStreamsThatMustJoinAgain) {
  Begin();
  EXPECT_OK(Append(1, stream_));
  EXPECT_EQ(StatusOf(other_), CU_STREAM_CAPTURE_STATUS_NONE);
  Order(stream_, other_);
  EXPECT_EQ(StatusOf(other_), CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_OK(Append(2, other_));
  EXPECT_OK(cuLaunchHostFunc(stream_, [](void*) {}, nullptr));
  Order(other_, stream_);
  EXPECT_OK(Append(3, stream_));
  ASSERT_OK(End());
  EXPECT_EQ(StatusOf(other_), CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(Shape(), "KKHK 4 edges");
  EXPECT_EQ(Run(Instantiate()), 123);

  Begin();
  Order(stream_, other_);
  EXPECT_OK(Append(2, other_));
  EXPECT_EQ(End(), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  EXPECT_EQ(graph_, nullptr);
}

TEST_F(Capture, WhatItForbidsBreaksItAndNotTheStream) {
  CUdeviceptr address;
  const std::pair<CUresult, std::function<CUresult()>> cases[] = {
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&] { return cuStreamSynchronize(stream_); }},
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&] { return cuStreamQuery(stream_); }},
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuCtxSynchronize},
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&] { return cuMemAlloc(&address, 4); }},
      {CUDA_ERROR_CAPTURED_EVENT,
       [&] { return cuEventRecord(event_, stream_), cuEventQuery(event_); }},
      {CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
       [&] { return cuEventRecord(event_, other_), cuStreamWaitEvent(stream_, event_, 0); }},
      {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, [&] { return Append(9, CU_STREAM_LEGACY); }},
  };
  ASSERT_OK(cuStreamCreate(&stream_, 0));
  for (const auto& [error, call] : cases) {
    Begin();
    EXPECT_EQ(call(), error);
    EXPECT_EQ(StatusOf(stream_), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    EXPECT_EQ(Append(9, stream_), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(End(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_OK(Append(1, stream_));
    EXPECT_EQ(Result(), 1);
  }
  EXPECT_EQ(End(), CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_EQ(cuStreamBeginCapture_v2(CU_STREAM_LEGACY, CU_STREAM_CAPTURE_MODE_GLOBAL),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

TEST_F(Capture, ModesSayWhoMayAllocate) {
  const auto allocate = [&] {
    CUdeviceptr address;
    cuCtxSetCurrent(context_);
    return cuMemAlloc(&address, 4);
  };
  const auto elsewhere = [](const std::function<CUresult()>& call) {
    CUresult result{};
    std::thread([&] { result = call(); }).join();
    return result;
  };
  Begin(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  EXPECT_OK(elsewhere(allocate));
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  EXPECT_OK(cuThreadExchangeStreamCaptureMode(&mode));
  EXPECT_OK(allocate());
  EXPECT_OK(cuThreadExchangeStreamCaptureMode(&mode));
  EXPECT_OK(End());
  Begin(CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_OK(allocate());
  EXPECT_OK(elsewhere([&] { return End(); }));
  Begin();
  EXPECT_EQ(elsewhere(allocate), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EXPECT_EQ(End(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_F(Capture, TakesNodesThatTheProgramAdds) {
  CUgraphNode first = Add(Append(1));
  ASSERT_OK(cuStreamBeginCaptureToGraph(stream_, graph_, &first, nullptr, 1,
                                        CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_OK(Append(2, stream_));
  CUstreamCaptureStatus status;
  const CUgraphNode* after;
  size_t count = 0;
  ASSERT_OK(cuStreamGetCaptureInfo_v2(stream_, &status, nullptr, &graph_, &after, &count));
  CUgraphNode added = Add(Append(3), {after, after + count});
  EXPECT_OK(
      cuStreamUpdateCaptureDependencies(stream_, &added, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  EXPECT_OK(Append(4, stream_));
  ASSERT_OK(End());
  EXPECT_EQ(Shape(), "KKKK 3 edges");
  EXPECT_EQ(Run(Instantiate()), 1234);
}

TEST_F(Capture, AllocatesInTheStreamsOrder) {
  CUdeviceptr words[2];
  Begin();
  for (CUdeviceptr& word : words) {
    EXPECT_OK(cuMemAllocAsync(&word, 4, stream_));
    EXPECT_OK(cuMemcpyDtoDAsync(word, out_, 4, stream_));
    EXPECT_OK(cuMemsetD32Async(out_, 9, 1, stream_));
    EXPECT_OK(cuMemcpyDtoDAsync(out_, word, 4, stream_));
    EXPECT_OK(cuMemFreeAsync(word, stream_));
    EXPECT_OK(Append(1, stream_));
  }
  ASSERT_OK(End());
  EXPECT_EQ(Shape(), "ACSCFKACSCFK 11 edges");
  EXPECT_EQ(words[0], words[1]);
  CUgraphExec exec = Instantiate();
  EXPECT_OK(cuGraphLaunch(exec, stream_));
  EXPECT_EQ(Run(exec), 1111);
}

// Loading them allocates, copies and waits: for variables, and for what LDS cannot hold.
TEST_F(Capture, SurvivesTheFirstUseOfKernelsOnEachTarget) {
  for (const CUdevice device : {0, OnNvidia() ? 0 : 1}) {
    CUcontext context = NewContext(device);
    const CUdeviceptr out = Upload(Words(41));
    stream_ = NewStream();
    Begin();
    CUmodule module = Load(CommonPtx());
    CUfunction reverse = Get(module, "reverse");
    EXPECT_OK(LaunchBlock(Get(module, "bump"), out + 160, 1, 0, stream_));
    EXPECT_OK(
        cuFuncSetAttribute(reverse, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 99 << 10));
    EXPECT_OK(LaunchBlock(reverse, out, 40, 99 << 10, stream_));
    ASSERT_OK(End());
    CUgraphExec exec = Instantiate();
    for (const uint32_t count : {8, 9}) {
      EXPECT_OK(cuGraphLaunch(exec, stream_));
      EXPECT_OK(cuStreamSynchronize(stream_));
      const Words words = Download(out, 41);
      EXPECT_EQ((Words{words[0], words[39], words[40]}), (Words{39, 0, count}));
    }
    CUDA_KERNEL_NODE_PARAMS shown;
    EXPECT_OK(cuGraphKernelNodeGetParams_v2(Nodes()[1], &shown));
    EXPECT_EQ((Words{shown.blockDimX, shown.sharedMemBytes}), (Words{40, 99 << 10}));
    EXPECT_OK(cuCtxDestroy(context));
  }
}

TEST_F(Capture, KeepsSharedMemoryBeyondLdsThroughUpdates) {
  CUfunction last = Get(Load(Ptx(R"(
.extern .shared .align 4 .b8 pool[];
.visible .entry last(.param .u64 out) {
  .reg .b32 %r<3>;
  .reg .b64 %p;
  mov.u32 %r0, %dynamic_smem_size;
  mov.u32 %r1, pool;
  add.u32 %r1, %r1, %r0;
  st.volatile.shared.u32 [%r1+-4], %r0;
  ld.volatile.shared.u32 %r2, [%r1+-4];
  ld.param.u64 %p, [out];
  st.u32 [%p], %r2;
  ret;
})")),
                        "last");
  ASSERT_OK(cuFuncSetAttribute(last, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 99 << 10));
  CUgraphExec exec = nullptr;
  for (const unsigned size : {1024, 70176, 99 << 10, 2048}) {
    Begin();
    EXPECT_OK(LaunchBlock(last, out_, 1, size, stream_));
    ASSERT_OK(End());
    CUgraphExecUpdateResultInfo info;
    if (exec == nullptr) exec = Instantiate();
    EXPECT_OK(cuGraphExecUpdate_v2(exec, graph_, &info));
    EXPECT_EQ(Run(exec), size);
  }
}

TEST_F(Capture, AFailedAssertionInAGraphIsReported) {
  EXPECT_SAID(InNewProcess({},
                           [&] {
                             Begin();
                             CUfunction fails = Get(Load(Ptx(R"(
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.global .b8 text[4] = {111, 111, 112, 0};
.visible .entry fails(.param .u64 out) {
  .reg .b64 %p;
  cvta.global.u64 %p, text;
  call __assertfail, (%p, %p, 7, %p, 1);
  ret;
})")),
                                                    "fails");
                             EXPECT_OK(LaunchBlock(fails, out_, 1, 0, stream_));
                             ASSERT_OK(End());
                             cuGraphLaunch(Instantiate(), stream_);
                             EXPECT_EQ(cuStreamSynchronize(stream_), CUDA_ERROR_ASSERT);
                           }),
              testing::HasSubstr("oop"));
}

// As our cuBLAS does with hipBLAS.
TEST_F(Capture, TakesInWhatARocmLibraryEnqueues) {
  SHIM_ONLY();
  const auto fill = reinterpret_cast<int (*)(CUdeviceptr, int, size_t, void*)>(
      dlsym(dlopen(std::getenv("PTXD_HIP_LIBRARY"), RTLD_NOW), "hipMemsetD32Async"));
  const auto library_call = [&](CUstream stream, int value) {
    void* hip_stream;
    int device;
    EXPECT_OK(ptxdShimEnterStream(stream, &hip_stream, &device));
    EXPECT_EQ(fill(out_, value, 1, hip_stream), 0);
  };
  CUmodule spare = Load(CommonPtx());
  Ask(Get(spare, "bump"));
  CUgraphExec exec = nullptr;
  for (const int value : {1, 7}) {
    Begin();
    EXPECT_OK(Append(9, stream_));
    Order(stream_, other_);
    library_call(other_, value);
    // This waits for the device, which HIP forbids during its own captures.
    if (value == 1) EXPECT_OK(cuModuleUnload(spare));
    Order(other_, stream_);
    EXPECT_OK(Append(2, stream_));
    ASSERT_OK(End());
    EXPECT_EQ(Result(), 0);
    // The last follows both the first, in its own stream, and the library's.
    EXPECT_EQ(Shape(), "KKK 3 edges");
    CUgraphExecUpdateResultInfo info;
    if (exec == nullptr) exec = Instantiate();
    EXPECT_OK(cuGraphExecUpdate_v2(exec, graph_, &info));
    EXPECT_EQ(Run(exec), value * 10 + 2);
  }
}

}  // namespace
}  // namespace ptxd::test
