// For tests of graphs and capture. Their kernel appends a decimal digit to one word, so that the
// word tells which nodes ran, and in which order.
#pragma once

#include <string>
#include <vector>

#include "tests/shim/fixture.h"

namespace ptxd::test {

class GraphTest : public ShimTest {
 protected:
  void SetUp() override;

  // As a node, and as a launch.
  CUgraphNodeParams Append(uint32_t digit);
  CUresult Append(uint32_t digit, CUstream stream);

  // These are about `graph_`, and fail the test if the driver refuses.
  CUgraphNode Add(CUgraphNodeParams given, const std::vector<CUgraphNode>& after = {});
  std::vector<CUgraphNode> Nodes();
  // A letter for each node (kernel, copy, set, host, graph, _, wait, record, allocate, free,
  // batch), and the number of edges.
  std::string Shape();
  CUgraphExec Instantiate(uint64_t flags = 0);

  // The word once `stream_` has ended. It then starts again from zero.
  uint32_t Result();
  uint32_t Run(CUgraphExec exec);

  CUfunction append_ = nullptr;
  CUdeviceptr out_ = 0;
  CUstream stream_ = nullptr;
  CUgraph graph_ = nullptr;

 private:
  struct Arguments {
    uint32_t digit;
    void* pointers[2];
  };
  Arguments arguments_[10] = {};
};

}  // namespace ptxd::test
