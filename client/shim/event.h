// A program's event, and HIP's behind it.
#pragma once

#include <atomic>
#include <memory>
#include <type_traits>
#include <vector>

#include "client/shim/api/cuda_graph_types.h"
#include "client/shim/context.h"

namespace ptxd::shim {

struct Capture;

// A graph's node keeps it after the program has destroyed its event.
using SharedEvent = std::shared_ptr<std::remove_pointer_t<HipEvent>>;

inline SharedEvent Share(HipEvent event) {
  return {event, [](HipEvent unused) { hip.hipEventDestroy(unused); }};
}

}  // namespace ptxd::shim

struct CUevent_st {
  ptxd::shim::Context* const context;
  const ptxd::shim::SharedEvent event;
  const unsigned flags;
  // Whether it stands for work outside any capture.
  std::atomic<bool> recorded = false;
  // If it was last recorded in a capture, the nodes that it stands for. Under the captures' lock.
  std::weak_ptr<ptxd::shim::Capture> capture;
  std::vector<CUgraphNode> nodes;
};
