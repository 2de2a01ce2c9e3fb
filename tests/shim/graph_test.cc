// Graphs that are built node by node, and their executables.
#include <atomic>
#include <string>
#include <vector>

#include "tests/shim/graph_fixture.h"

namespace ptxd::test {
namespace {

using Graph = GraphTest;

CUDA_MEMCPY3D Box(CUdeviceptr to, CUdeviceptr from, size_t width) {
  return {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
          .srcDevice = from,
          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
          .dstDevice = to,
          .WidthInBytes = width,
          .Height = 1,
          .Depth = 1};
}

CUgraphNodeParams Of(const CUDA_MEMCPY3D& copy) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyParams = copy}};
}

CUgraphNodeParams Of(const CUDA_MEMSET_NODE_PARAMS& fill) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = fill};
}

CUgraphNodeParams Allocation(size_t size) {
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  return {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
          .alloc = {.poolProps = properties, .bytesize = size}};
}

TEST_F(Graph, FollowsItsEdgesAndNotTheOrderOfCreation) {
  CUgraphNode third = Add(Append(3)), second = Add(Append(2)), first = Add(Append(1));
  Add(Append(4), {Add({.type = CU_GRAPH_NODE_TYPE_EMPTY}, {first, third})});
  const CUgraphNode from[] = {first, second}, to[] = {second, third};
  ASSERT_OK(cuGraphAddDependencies(graph_, from, to, 2));
  EXPECT_EQ(cuGraphAddDependencies(graph_, from, to, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Run(Instantiate()), 1234);
  EXPECT_EQ(Shape(), "KKK_K 5 edges");

  CUgraphNode roots[2];
  size_t count = 2;
  EXPECT_OK(cuGraphGetRootNodes(graph_, roots, &count));
  EXPECT_THAT(roots, testing::ElementsAre(first, nullptr));
  EXPECT_EQ(count, 1);

  ASSERT_OK(cuGraphAddDependencies(graph_, &third, &first, 1));
  CUgraphExec exec;
  CUDA_GRAPH_INSTANTIATE_PARAMS options{};
  EXPECT_EQ(cuGraphInstantiateWithParams(&exec, graph_, &options), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(options.result_out, CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
  ASSERT_OK(cuGraphRemoveDependencies(graph_, &third, &first, 1));
  ASSERT_OK(cuGraphDestroyNode(second));
  EXPECT_THAT(Run(Instantiate()), testing::AnyOf(134, 314));
}

TEST_F(Graph, ClonesAndChildrenAreCopies) {
  CUgraphNode first = Add(Append(1)), copied;
  Add(Append(2), {first});
  CUgraph clone;
  ASSERT_OK(cuGraphClone(&clone, graph_));
  ASSERT_OK(cuGraphNodeFindInClone(&copied, first, clone));
  CUgraphNodeParams seven = Append(7);
  ASSERT_OK(cuGraphNodeSetParams(copied, &seven));
  CUgraphNode last = Nodes().back();
  CUgraphNode child = Add({.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph = {clone}}, {last});
  Add(Append(3), {child});
  CUgraphExec exec = Instantiate();
  EXPECT_EQ(Run(exec), 12723);

  CUgraphNodeParams eight = Append(8);
  ASSERT_OK(cuGraphNodeSetParams(copied, &eight));
  EXPECT_EQ(Run(Instantiate()), 12723);
  ASSERT_OK(cuGraphExecChildGraphNodeSetParams(exec, child, clone));
  ASSERT_OK(cuGraphDestroy(clone));
  EXPECT_EQ(Run(exec), 12823);

  const TempDir folder;
  ASSERT_OK(cuGraphDebugDotPrint(graph_, (folder / "graph.dot").c_str(), 0));
  EXPECT_THAT(ReadFile(folder / "graph.dot"), testing::HasSubstr("append"));
}

TEST_F(Graph, CopiesAndFillsOfEveryShape) {
  // Three rows with a pitch of four words, and no room after the last.
  const CUdeviceptr rows = Upload(Words(10, 0)), packed = Upload(Words(6, 0));
  Words pageable(6), again(8, 1);
  const auto address = [](Words& words) { return reinterpret_cast<CUdeviceptr>(words.data()); };
  CUgraphNode last = Add(Of({rows, 16, 0x01020304, 4, 2, 3}));
  last = Add(Of({rows + 4, 16, 0x0909, 2, 1, 2}), {last});
  CUDA_MEMCPY3D gather = Box(packed, rows, 8), spread = Box(address(again), address(pageable), 4);
  gather.Height = 3, gather.srcPitch = 16, gather.dstPitch = 8;
  spread.Height = 2, spread.srcPitch = 4, spread.dstPitch = 16;
  last = Add(Of(gather), {last});
  last = Add(Of(Box(address(pageable), packed, 24)), {last});
  Add(Of(spread), {last});
  Run(Instantiate());
  constexpr uint32_t kA = 0x01020304, kB = 0x01020909;
  EXPECT_EQ(Download(rows, 10), (Words{kA, kB, 0, 0, kA, kB, 0, 0, kA, kA}));
  EXPECT_EQ(pageable, (Words{kA, kB, kA, kB, kA, kA}));
  EXPECT_EQ(again, (Words{kA, 1, 1, 1, kB, 1, 1, 1}));

  CUgraphNode node;
  CUgraphNodeParams too_long = Of(Box(packed, rows, 28));
  EXPECT_EQ(cuGraphAddNode(&node, graph_, nullptr, 0, &too_long), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Graph, HostFunctionsEventsAndWordsKeepTheirPlace) {
  uint32_t* word;
  CUevent event;
  ASSERT_OK(cuMemAllocHost(reinterpret_cast<void**>(&word), 4));
  ASSERT_OK(cuEventCreate(&event, 0));
  CUstreamBatchMemOpParams write{CU_STREAM_MEM_OP_WRITE_VALUE_32,
                                 reinterpret_cast<CUdeviceptr>(word), 5};
  const CUhostFn twice = [](void* data) { *static_cast<uint32_t*>(data) *= 2; };
  CUgraphNode last = Add({.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .memOp = {context_, 1, &write}});
  last = Add({.type = CU_GRAPH_NODE_TYPE_HOST, .host = {twice, word}}, {last});
  last = Add(Of(Box(out_, write.address, 4)), {last});
  Add({.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event}, {last});
  CUgraphExec recorder = Instantiate();
  ASSERT_OK(cuGraphCreate(&graph_, 0));
  Add(Append(3), {Add({.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event})});
  CUgraphExec waiter = Instantiate();

  CUstream other = NewStream();
  Gate gate(other);
  ASSERT_OK(cuGraphLaunch(recorder, other));
  ASSERT_OK(cuGraphLaunch(waiter, stream_));
  EXPECT_EQ(cuStreamQuery(stream_), CUDA_ERROR_NOT_READY);
  gate.Open();
  EXPECT_EQ(Result(), 103);
}

TEST_F(Graph, AnExecutableChangesAlone) {
  const CUdeviceptr words = Upload({4, 5});
  CUgraphNode copy = Add(Of(Box(out_, words, 4)));
  CUgraphNode kernel = Add(Append(1), {copy});
  CUgraphExec exec = Instantiate();
  EXPECT_EQ(Run(exec), 41);
  CUgraphNodeParams two = Append(2), second_word = Of(Box(out_, words + 4, 4));
  ASSERT_OK(cuGraphExecNodeSetParams(exec, kernel, &two));
  ASSERT_OK(cuGraphExecNodeSetParams(exec, copy, &second_word));
  EXPECT_EQ(cuGraphExecNodeSetParams(exec, copy, &two), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(Run(exec), 52);
  ASSERT_OK(cuGraphNodeSetEnabled(exec, kernel, 0));
  EXPECT_EQ(Run(exec), 5);

  // Another function, set while the node is off.
  CUgraphNodeParams bump = Append(0);
  bump.kernel.func = Get(Load(CommonPtx()), "bump");
  ASSERT_OK(cuGraphExecNodeSetParams(exec, kernel, &bump));
  EXPECT_EQ(Run(exec), 5);
  ASSERT_OK(cuGraphNodeSetEnabled(exec, kernel, 1));
  EXPECT_EQ(Run(exec), 8);
  EXPECT_EQ(Run(Instantiate()), 41);

  CUDA_KERNEL_NODE_PARAMS shown;
  ASSERT_OK(cuGraphKernelNodeGetParams_v2(kernel, &shown));
  EXPECT_EQ(shown.func, append_);
  EXPECT_EQ(*static_cast<uint32_t*>(shown.kernelParams[1]), 1);
}

TEST_F(Graph, AnUpdateNeedsTheSameShapeAndSparesEarlierLaunches) {
  Add(Append(2), {Add(Append(1))});
  CUgraphExec exec = Instantiate();
  Gate gate(stream_);
  ASSERT_OK(cuGraphLaunch(exec, stream_));
  CUgraphExecUpdateResultInfo info;
  ASSERT_OK(cuGraphCreate(&graph_, 0));
  CUgraphNode last = Add(Append(4), {Add(Append(3))});
  ASSERT_OK(cuGraphExecUpdate_v2(exec, graph_, &info));
  ASSERT_OK(cuGraphLaunch(exec, stream_));
  gate.Open();
  EXPECT_EQ(Result(), 1234);

  Add(Append(5), {last});
  EXPECT_EQ(cuGraphExecUpdate_v2(exec, graph_, &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  ASSERT_OK(cuGraphCreate(&graph_, 0));
  CUgraphNode fill = Add(Of({out_, 0, 0, 4, 1, 1}), {Add(Append(9))});
  EXPECT_EQ(cuGraphExecUpdate_v2(exec, graph_, &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  EXPECT_EQ(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  EXPECT_EQ(info.errorNode, fill);
  EXPECT_EQ(Run(exec), 34);
}

TEST_F(Graph, LaunchesOfAnExecutableNeverOverlapAndOutliveIt) {
  static std::atomic<bool> released;
  released = false;
  CUuserObject object;
  ASSERT_OK(cuUserObjectCreate(
      &object, nullptr, [](void*) { released = true; }, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  ASSERT_OK(cuGraphRetainUserObject(graph_, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  Add(Append(1));
  CUgraphExec exec = Instantiate();
  CUstream other = NewStream();
  Gate gate(other);
  ASSERT_OK(cuGraphLaunch(exec, other));
  ASSERT_OK(cuGraphLaunch(exec, stream_));
  ASSERT_OK(cuGraphDestroy(graph_));
  ASSERT_OK(cuGraphExecDestroy(exec));
  EXPECT_EQ(cuStreamQuery(stream_), CUDA_ERROR_NOT_READY);
  EXPECT_FALSE(released);
  gate.Open();
  EXPECT_EQ(Result(), 11);
  EXPECT_TRUE(Eventually([] { return released.load(); }));
}

TEST_F(Graph, AnAllocationLastsUntilItIsFreed) {
  CUgraphNode node;
  CUgraphNodeParams allocation = Allocation(4);
  ASSERT_OK(cuGraphAddNode(&node, graph_, nullptr, 0, &allocation));
  const CUdeviceptr word = allocation.alloc.dptr;
  Add(Of({word, 0, 6, 4, 1, 1}), {node});
  CUgraphExec exec = Instantiate(), second;
  CUgraph clone;
  EXPECT_EQ(cuGraphInstantiateWithFlags(&second, graph_, 0), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(cuGraphClone(&clone, graph_), CUDA_ERROR_NOT_SUPPORTED);
  Run(exec);
  EXPECT_EQ(cuGraphLaunch(exec, stream_), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuMemFreeAsync(word, stream_));
  Run(exec);
  ASSERT_OK(cuGraphExecDestroy(exec));
  exec = Instantiate(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
  Run(exec), Run(exec);
  ASSERT_OK(cuGraphExecDestroy(exec));
  ASSERT_OK(cuGraphDestroy(graph_));
  EXPECT_EQ(Download(word, 1), Words{6});

  uint64_t before = 0, after = 0;
  EXPECT_OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &before));
  EXPECT_OK(cuMemFree(word));
  EXPECT_OK(cuDeviceGraphMemTrim(0));
  EXPECT_OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &after));
  EXPECT_LT(after, before);
}

TEST_F(Graph, RefusesByName) {
  SHIM_ONLY();
  CUgraphNode node;
  CUgraphNodeParams conditional{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  EXPECT_THAT(StderrOf([&] {
                EXPECT_EQ(cuGraphAddNode(&node, graph_, nullptr, 0, &conditional),
                          CUDA_ERROR_NOT_SUPPORTED);
              }),
              testing::HasSubstr("conditional node"));
}

}  // namespace
}  // namespace ptxd::test
