// Divides a graph in two, so that the edges from the first part to the second cost least.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ptxd::lower::matrix {

class MinCut {
 public:
  // It is always in the second part.
  static constexpr size_t kSink = 0;
  static constexpr int64_t kUncuttable = int64_t{1} << 60;

  size_t AddNode();
  void AddEdge(size_t from, size_t to, int64_t cost);

  // Puts the node in the first part, with as few others as the cheapest cut allows. No path of
  // uncuttable edges may lead from it to the sink.
  void Include(size_t source);
  bool IsIncluded(size_t node) const { return nodes_[node].is_included; }

 private:
  struct Node {
    std::vector<size_t> edges;
    bool is_included = false;
    // The last search that reached it, and the edge by which.
    size_t search = 0;
    size_t entry = 0;
  };
  // Edges i and i ^ 1 are each other's reverse.
  struct Edge {
    size_t to;
    int64_t room;
  };

  bool Augment(size_t source);

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<Edge> edges_;
  size_t searches_ = 0;
};

}  // namespace ptxd::lower::matrix
