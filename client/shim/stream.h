// From a program's stream handle to HIP's.
#pragma once

#include <cstdint>
#include <mutex>

#include "client/shim/context.h"

struct CUstream_st {
  ptxd::shim::Context* context = nullptr;
  ptxd::shim::HipStream stream = nullptr;
  unsigned flags = 0;
  int priority = 0;
  // Zero for the default streams.
  uint64_t id = 0;
  // Set by EnterStream. The work must then go to capture.h, and not to HIP.
  bool captured = false;
};

namespace ptxd::shim {

using Stream = CUstream_st;

// Describes any stream, the default ones too, and enters its context.
CUresult DescribeStream(CUstream handle, Stream* stream);
// That, for work in it. In the legacy stream this breaks a capture that it would have to wait for.
CUresult EnterStream(CUstream handle, Stream* stream);
// That, for what cannot be captured.
CUresult EnterLiveStream(CUstream handle, Stream* stream);

// A default stream is known by its context and, if it is a thread's own, by the calling thread.
uint64_t StreamId(const Stream& stream);

// These are in stream_table.cc.
void AddStream(uint64_t id);
void RemoveStream(uint64_t id);

// While one lives, no stream is destroyed.
class StreamLock {
 public:
  explicit StreamLock(uint64_t id);
  bool alive() const { return alive_; }

 private:
  std::lock_guard<std::mutex> lock_;
  bool alive_;
};

// While one lives, the null stream is this thread's own and not the legacy one.
class PerThreadDefault {
 public:
  PerThreadDefault();
  ~PerThreadDefault();
  PerThreadDefault(const PerThreadDefault&) = delete;
  PerThreadDefault& operator=(const PerThreadDefault&) = delete;

 private:
  bool was_;
};

}  // namespace ptxd::shim
