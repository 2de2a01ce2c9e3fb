// From a program's stream handle to HIP's.
#pragma once

#include <cstdint>

#include "client/shim/context.h"

struct CUstream_st {
  ptxd::shim::Context* context = nullptr;
  ptxd::shim::HipStream stream = nullptr;
  unsigned flags = 0;
  int priority = 0;
  // Zero for the default streams.
  uint64_t id = 0;
};

namespace ptxd::shim {

using Stream = CUstream_st;

// Describes any stream, the default ones too, and enters its context.
CUresult EnterStream(CUstream handle, Stream* stream);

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
