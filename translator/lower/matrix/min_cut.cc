#include "translator/lower/matrix/min_cut.h"

#include <algorithm>

namespace ptxd::lower::matrix {

size_t MinCut::AddNode() {
  nodes_.emplace_back();
  return nodes_.size() - 1;
}

void MinCut::AddEdge(size_t from, size_t to, int64_t cost) {
  nodes_[from].edges.push_back(edges_.size());
  edges_.push_back({to, cost});
  nodes_[to].edges.push_back(edges_.size());
  edges_.push_back({from, 0});
}

void MinCut::Include(size_t source) {
  while (!IsIncluded(source) && Augment(source)) {
  }
}

// Sends flow along a shortest path. A node that has no path to the sink never gets one, so no later
// search enters it.
bool MinCut::Augment(size_t source) {
  std::vector<size_t> reached = {source};
  nodes_[source].search = ++searches_;
  for (size_t i = 0; i < reached.size() && nodes_[kSink].search != searches_; ++i) {
    for (const size_t edge : nodes_[reached[i]].edges) {
      Node& next = nodes_[edges_[edge].to];
      if (edges_[edge].room == 0 || next.is_included || next.search == searches_) continue;
      next.search = searches_;
      next.entry = edge;
      reached.push_back(edges_[edge].to);
    }
  }
  if (nodes_[kSink].search != searches_) {
    for (const size_t node : reached) nodes_[node].is_included = true;
    return false;
  }
  std::vector<size_t> path;
  int64_t flow = kUncuttable;
  for (size_t node = kSink; node != source; node = edges_[path.back() ^ 1].to) {
    flow = std::min(flow, edges_[path.emplace_back(nodes_[node].entry)].room);
  }
  for (const size_t edge : path) {
    edges_[edge].room -= flow;
    edges_[edge ^ 1].room += flow;
  }
  return true;
}

}  // namespace ptxd::lower::matrix
