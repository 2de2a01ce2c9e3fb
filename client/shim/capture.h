// Stream capture. The shim's own calls become nodes of a Graph, by CUDA's rules, and do not reach
// HIP: its capture runs some of them at once, and leaves a stream that failed one useless. HIP's
// capture records what a ROCm library enqueues. Safe to call from many threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "client/shim/api/cuda_graph_types.h"
#include "client/shim/stream.h"

namespace ptxd::shim {

extern std::atomic<size_t> captured_streams;

// While this is false, all the checks below pass.
inline bool AnyCapture() { return captured_streams.load(std::memory_order_relaxed) != 0; }

// These break the captures that forbid what the caller is about to do, and then fail.

// Work in the stream. Sets `stream->captured`.
CUresult CheckStreamUse(Stream* stream);
// What cannot be captured, in a stream that is.
CUresult RefuseInCapture(const Stream& stream);
// An allocation or the like, which the thread's capture mode may forbid.
CUresult CheckUnsafeCall();
// A wait for the whole context.
CUresult CheckContextWait(const Context& context);
// A wait for the event, or a question about it.
CUresult CheckEventUse(CUevent event);

// For a stream that is captured: these add a node. An allocation's address comes back in `given`.
CUresult Record(const Stream& stream, CUgraphNodeParams& given);
CUresult CaptureLaunch(const Stream& stream, CUfunction function, const CUlaunchConfig& config,
                       void** parameters, void** extra, bool cooperative);
// And this gives a stream of HIP's whose work becomes a node.
CUresult OpenToLibraries(const Stream& stream, HipStream* hip_stream);

// For any stream. The wait says whether it took place in a capture, and so is not for HIP.
CUresult NoteRecord(const Stream& stream, CUevent event);
CUresult NoteWait(const Stream& stream, CUevent event, bool* captured);

// hipDeviceSynchronize breaks all of HIP's captures, so this first ends those of this thread.
CUresult WaitForDevice(const Context& context);

// The stream is being destroyed.
void LeaveCapture(const Stream& stream);

}  // namespace ptxd::shim
