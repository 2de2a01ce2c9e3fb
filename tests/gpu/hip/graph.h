// A graph, which one thread uses at a time.
#pragma once

#include <memory>
#include <vector>

#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {

struct Node {
  enum Type { kKernel, kCopy, kFill, kOther };

  Type type;
  Command command;
  // By position. They all come earlier.
  std::vector<size_t> dependencies;
};

struct Graph {
  std::vector<std::shared_ptr<Node>> nodes;
};

// Gives it to the program.
Graph* Publish(const std::shared_ptr<Graph>& graph);

}  // namespace ptxd::test_gpu
