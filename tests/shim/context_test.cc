#include <thread>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using Context = ShimTest;
using testing::HasSubstr;

CUcontext Current() {
  CUcontext context = nullptr;
  EXPECT_OK(cuCtxGetCurrent(&context));
  return context;
}

bool IsAllocated(CUdeviceptr address) {
  CUcontext owner = nullptr;
  return cuPointerGetAttribute(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_CONTEXT, address) ==
         CUDA_SUCCESS;
}

TEST_F(Context, EachThreadHasAStack) {
  CUcontext second = NewContext(), popped = nullptr;
  EXPECT_EQ(Current(), second);
  std::thread([&] {
    EXPECT_EQ(Current(), nullptr);
    EXPECT_EQ(cuCtxPopCurrent(&popped), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_OK(cuCtxSetCurrent(nullptr));
  }).join();
  EXPECT_OK(cuCtxPushCurrent(context_));
  EXPECT_OK(cuCtxPopCurrent(&popped));
  EXPECT_EQ(popped, context_);
  EXPECT_OK(cuCtxPushCurrent(context_));
  EXPECT_OK(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(Current(), second);
  EXPECT_OK(cuCtxDestroy(second));
  EXPECT_EQ(Current(), context_);
  EXPECT_EQ(cuCtxPushCurrent(nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxDestroy(nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Context, DestroyingOneFreesWhatItOwns) {
  const CUdeviceptr kept = Upload({1});
  CUcontext doomed = NewContext();
  const CUdeviceptr memory = Upload({2});
  CUdeviceptr variable = 0;
  CUstream stream;
  CUevent event;
  ASSERT_OK(cuModuleGetGlobal(&variable, nullptr, Load(CommonPtx()), "counter"));
  ASSERT_OK(cuStreamCreate(&stream, 0));
  ASSERT_OK(cuEventCreate(&event, 0));
  std::thread([&] { EXPECT_OK(cuCtxDestroy(doomed)); }).join();
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_OK(cuCtxPopCurrent(nullptr));
  EXPECT_FALSE(IsAllocated(memory));
  EXPECT_FALSE(IsAllocated(variable));
  EXPECT_EQ(Download(kept, 1), Words{1});
}

TEST_F(Context, KeepsItsSettings) {
  CUcontext context;
  EXPECT_EQ(cuCtxCreate_v2(&context, CU_CTX_SCHED_SPIN | CU_CTX_SCHED_YIELD, 0),
            CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuCtxCreate_v4(&context, nullptr, CU_CTX_SCHED_BLOCKING_SYNC, 0));
  unsigned flags = 0, version = 0;
  EXPECT_OK(cuCtxGetFlags(&flags));
  EXPECT_EQ(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_BLOCKING_SYNC);
  EXPECT_OK(cuCtxGetApiVersion(context, &version));
  EXPECT_EQ(version, 3020);
  uint64_t id = 0, other_id = 0;
  EXPECT_OK(cuCtxGetId(nullptr, &id));
  EXPECT_OK(cuCtxGetId(context_, &other_id));
  EXPECT_NE(id, other_id);
  CUfunc_cache cache{};
  EXPECT_OK(cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_EQUAL));
  EXPECT_OK(cuCtxGetCacheConfig(&cache));
  EXPECT_EQ(cache, CU_FUNC_CACHE_PREFER_EQUAL);
  size_t size = 0;
  EXPECT_OK(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
  EXPECT_EQ(size, 1024);
  EXPECT_OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2001));
  EXPECT_OK(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
  EXPECT_EQ(size, 2016);
  EXPECT_EQ(cuCtxGetLimit(&size, CUlimit{99}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuCtxDestroy(context));
}

TEST(PrimaryContext, LivesWhileRetained) {
  InNewProcess({}, [] {
    const auto is_active = [] {
      unsigned flags = 0;
      int active = -1;
      EXPECT_OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
      return active;
    };
    CUcontext first, second;
    ASSERT_OK(cuInit(0));
    EXPECT_EQ(is_active(), 0);
    EXPECT_EQ(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT);
    ASSERT_OK(cuDevicePrimaryCtxRetain(&first, 0));
    ASSERT_OK(cuDevicePrimaryCtxRetain(&second, 0));
    EXPECT_EQ(first, second);
    EXPECT_EQ(Current(), nullptr);
    EXPECT_OK(cuCtxSetCurrent(first));
    EXPECT_OK(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
    const CUdeviceptr memory = Upload({1});
    EXPECT_OK(cuDevicePrimaryCtxRelease(0));
    EXPECT_EQ(is_active(), 1);
    EXPECT_TRUE(IsAllocated(memory));
    EXPECT_OK(cuDevicePrimaryCtxRelease(0));
    EXPECT_EQ(is_active(), 0);
    EXPECT_FALSE(IsAllocated(memory));
    EXPECT_EQ(Current(), first);
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    ASSERT_OK(cuDevicePrimaryCtxRetain(&second, 0));
    EXPECT_OK(cuCtxSynchronize());
    EXPECT_EQ(cuCtxDestroy(second), CUDA_ERROR_INVALID_CONTEXT);
  });
}

TEST(PrimaryContext, AResetGivesALibraryFreshVariables) {
  InNewProcess({}, [] {
    CUcontext context;
    CUlibrary library;
    CUkernel bump;
    ASSERT_OK(cuInit(0));
    ASSERT_OK(
        cuLibraryLoadData(&library, CommonPtx().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    ASSERT_OK(cuLibraryGetKernel(&bump, library, "bump"));
    for (int round = 0; round < 3; ++round) {
      ASSERT_OK(cuDevicePrimaryCtxRetain(&context, 0));
      ASSERT_OK(cuCtxSetCurrent(context));
      EXPECT_EQ(Ask(reinterpret_cast<CUfunction>(bump)), 8);
      ASSERT_OK(cuDevicePrimaryCtxReset(0));
      EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    }
    EXPECT_OK(cuDevicePrimaryCtxRelease(0));
    EXPECT_OK(cuLibraryUnload(library));
  });
}

TEST(Fault, IsSticky) {
  EXPECT_SAID(InNewProcess({},
                           [] {
                             CUcontext context = NewContext();
                             CUmodule module = Load(CommonPtx());
                             CUfunction bump = Get(module, "bump");
                             CUdeviceptr memory = Upload({0});
                             CUdevice device = -1;
                             LaunchBlock(bump, 0x1000, 1);
                             EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
                             EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
                             EXPECT_EQ(LaunchBlock(bump, memory, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
                             EXPECT_EQ(cuMemFree(memory), CUDA_ERROR_ILLEGAL_ADDRESS);
                             EXPECT_EQ(cuMemAlloc(&memory, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
                             EXPECT_EQ(cuStreamQuery(nullptr), CUDA_ERROR_ILLEGAL_ADDRESS);
                             EXPECT_EQ(cuModuleUnload(module), CUDA_ERROR_ILLEGAL_ADDRESS);
                             EXPECT_OK(cuCtxGetDevice(&device));
                             EXPECT_OK(cuCtxDestroy(context));
                             EXPECT_EQ(cuCtxCreate_v2(&context, 0, 0), CUDA_ERROR_ILLEGAL_ADDRESS);
                             if (OnNvidia()) return;
                             NewContext(1);
                             EXPECT_EQ(Ask(Get(Load(CommonPtx()), "bump")), 8);
                           }),
              HasSubstr("bump"));
}

TEST(Stack, GrowsWithItsLimit) {
  // sum(n) = n + sum(n - 1), with a frame that has to be in memory.
  const std::string ptx = Ptx(R"(
.func (.param .b32 result) sum(.param .b32 n) {
  .local .align 4 .b8 frame[64];
  .reg .pred %done;
  .reg .b64 %frame;
  .reg .b32 %r<3>;
  ld.param.b32 %r0, [n];
  cvta.local.u64 %frame, frame;
  st.volatile.u32 [%frame+60], %r0;
  mov.u32 %r1, 0;
  setp.eq.u32 %done, %r0, 0;
  @%done bra DONE;
  sub.u32 %r0, %r0, 1;
  {
    .param .b32 argument;
    .param .b32 returned;
    st.param.b32 [argument], %r0;
    call (returned), sum, (argument);
    ld.param.b32 %r1, [returned];
  }
DONE:
  ld.volatile.u32 %r2, [%frame+60];
  add.u32 %r1, %r1, %r2;
  st.param.b32 [result], %r1;
  ret;
}
.visible .entry deep(.param .u64 out) {
  .reg .b32 %r;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.u32 %r, [%p];
  {
    .param .b32 argument;
    .param .b32 returned;
    st.param.b32 [argument], %r;
    call (returned), sum, (argument);
    ld.param.b32 %r, [returned];
  }
  st.u32 [%p], %r;
  ret;
})");
  InNewProcess({}, [&] {
    NewContext();
    CUfunction deep = Get(Load(ptx), "deep");
    const CUdeviceptr shallow = Upload({8}), deeper = Upload({100});
    EXPECT_OK(LaunchBlock(deep, shallow, 1));
    EXPECT_EQ(Download(shallow, 1), Words{36});
    ASSERT_OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 16 << 10));
    EXPECT_OK(LaunchBlock(deep, deeper, 1));
    EXPECT_EQ(Download(deeper, 1), Words{5050});
  });
}

TEST_F(Context, RefusesAStackThatHipWouldCut) {
  SHIM_ONLY();
  EXPECT_SAID(StderrOf([] {
                EXPECT_EQ(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, (16 << 10) + 1),
                          CUDA_ERROR_INVALID_VALUE);
              }),
              HasSubstr("16384"));
}

TEST_F(Context, ReachesAPeer) {
  SHIM_ONLY();
  const CUdeviceptr here = Upload({1, 2});
  CUcontext peer = NewContext(1);
  const CUdeviceptr there = Upload({0, 0});
  EXPECT_OK(cuMemcpyPeer(there, peer, here, context_, 8));
  EXPECT_EQ(Download(there, 2), (Words{1, 2}));
  int can = 0;
  EXPECT_OK(cuDeviceGetP2PAttribute(&can, CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED, 1, 0));
  EXPECT_EQ(can, 1);
  EXPECT_EQ(cuCtxEnablePeerAccess(peer, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  EXPECT_OK(cuCtxEnablePeerAccess(context_, 0));
  EXPECT_EQ(cuCtxEnablePeerAccess(context_, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  EXPECT_OK(LaunchBlock(Get(Load(CommonPtx()), "bump"), here, 1));
  EXPECT_EQ(Download(here, 2), (Words{8, 2}));
  CUcontext sibling = NewContext(1);
  EXPECT_OK(cuCtxEnablePeerAccess(context_, 0));
  EXPECT_OK(cuCtxDestroy(sibling));
  EXPECT_OK(cuCtxDisablePeerAccess(context_));
  EXPECT_EQ(cuCtxDisablePeerAccess(context_), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  EXPECT_OK(cuCtxDestroy(peer));
}

}  // namespace
}  // namespace ptxd::test
