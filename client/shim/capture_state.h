// What capture.cc and capture_api.cc share.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "client/shim/capture.h"
#include "client/shim/graph.h"

namespace ptxd::shim {

struct Capture {
  Graph* const graph;
  // Otherwise it is the program's, from cuStreamBeginCaptureToGraph.
  const bool owns_graph;
  const CUstreamCaptureMode mode;
  // The StreamId of the stream that began it.
  const uint64_t origin;
  const uint64_t id = NextId();
  const std::thread::id thread = std::this_thread::get_id();
  bool broken = false;
  // Nodes that the program took out of a stream's dependencies. They need no joining.
  std::vector<Node*> dropped;
};

// A stream in a capture.
struct Member {
  // Adds to `after` those that it lacks.
  void Follow(Nodes nodes);
  // Makes a node of what libraries have enqueued. Fails if the capture is broken.
  CUresult Settle(bool stays = true);

  std::shared_ptr<Capture> capture;
  Stream stream;
  // What its next node depends on.
  std::vector<Node*> after;
  // Zeros, for cuStreamGetCaptureInfo.
  std::vector<CUgraphEdgeData> edge_data;
  // A stream of our own that HIP is capturing, once a library has asked for one.
  HipStream library_stream = nullptr;
  // The last that asked.
  std::thread::id library_thread;
};

// The methods need `mutex`.
struct Captures {
  // Null if it is in no capture.
  Member* Find(const Stream& stream);
  Member& Join(const Stream& stream, std::shared_ptr<Capture> capture);
  // Takes all its streams out. If that fails, a graph that it owns is destroyed.
  CUresult End(Member& origin, CUgraph* graph);
  // Ends HIP's captures for this thread. Says whether that was all of them.
  bool CloseLibraryStreams();
  // Whether work in the stream would have to wait for a captured one.
  static bool Blocks(const Member& member, const Stream& stream);

  std::mutex mutex;
  // By StreamId.
  std::map<uint64_t, Member> members;
  // They are never destroyed, since a library's handle may still name one.
  std::multimap<int, HipStream> idle_library_streams;
};

Captures& captures();

}  // namespace ptxd::shim
