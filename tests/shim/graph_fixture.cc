#include "tests/shim/graph_fixture.h"

namespace ptxd::test {

void GraphTest::SetUp() {
  ShimTest::SetUp();
  append_ = Get(Load(Ptx(R"(
.visible .entry append(.param .u64 out, .param .u32 digit) {
  .reg .b32 %r<2>;
  .reg .b64 %p;
  ld.param.u64 %p, [out];
  ld.param.u32 %r0, [digit];
  ld.u32 %r1, [%p];
  mad.lo.u32 %r1, %r1, 10, %r0;
  st.u32 [%p], %r1;
  ret;
})")),
                "append");
  out_ = Upload({0});
  stream_ = NewStream();
  EXPECT_OK(cuGraphCreate(&graph_, 0));
}

CUgraphNodeParams GraphTest::Append(uint32_t digit) {
  Arguments& arguments = arguments_[digit];
  arguments = {digit, {&out_, &arguments.digit}};
  return {.type = CU_GRAPH_NODE_TYPE_KERNEL,
          .kernel = {append_, 1, 1, 1, 1, 1, 1, 0, arguments.pointers}};
}

CUresult GraphTest::Append(uint32_t digit, CUstream stream) {
  void* parameters[] = {&out_, &digit};
  return cuLaunchKernel(append_, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
}

CUgraphNode GraphTest::Add(CUgraphNodeParams given, const std::vector<CUgraphNode>& after) {
  CUgraphNode node = nullptr;
  EXPECT_OK(cuGraphAddNode(&node, graph_, after.data(), after.size(), &given));
  return node;
}

std::vector<CUgraphNode> GraphTest::Nodes() {
  size_t count = 0;
  EXPECT_OK(cuGraphGetNodes(graph_, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  EXPECT_OK(cuGraphGetNodes(graph_, nodes.data(), &count));
  return nodes;
}

std::string GraphTest::Shape() {
  std::string shape;
  for (CUgraphNode node : Nodes()) {
    CUgraphNodeType type{};
    EXPECT_OK(cuGraphNodeGetType(node, &type));
    shape += "KCSHG_WR??AFB"[type];
  }
  size_t edges = 0;
  EXPECT_OK(cuGraphGetEdges(graph_, nullptr, nullptr, &edges));
  return shape + " " + std::to_string(edges) + " edges";
}

CUgraphExec GraphTest::Instantiate(uint64_t flags) {
  CUgraphExec exec = nullptr;
  EXPECT_OK(cuGraphInstantiateWithFlags(&exec, graph_, flags));
  return exec;
}

uint32_t GraphTest::Result() {
  constexpr uint32_t kZero = 0;
  EXPECT_OK(cuStreamSynchronize(stream_));
  const uint32_t word = Download(out_, 1)[0];
  EXPECT_OK(cuMemcpyHtoD(out_, &kZero, sizeof kZero));
  return word;
}

uint32_t GraphTest::Run(CUgraphExec exec) {
  EXPECT_OK(cuGraphLaunch(exec, stream_));
  return Result();
}

}  // namespace ptxd::test
