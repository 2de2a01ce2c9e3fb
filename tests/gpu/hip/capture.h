// Stream capture, of one stream at a time: an event does not draw a second stream into it.
#pragma once

#include <functional>

#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {

// Runs the command that `make` gives, or makes a node of it if the stream is being captured.
Error Submit(const Stream* handle, const std::function<Error(Command*)>& make);

// These say whether there were any.
bool BreakAllCaptures();
// Those whose mode, with this thread's, forbids a call such as hipMalloc.
bool BreakCapturesThatForbidUnsafeCalls();
bool BreakCapturesThatForbidWaiting(Stream& stream);

// The stream is being destroyed.
void DropCapture(Stream& stream);

// For calls that HIP would capture, and the test GPU cannot.
void DieIfCaptured(const Stream& stream, const char* what);

}  // namespace ptxd::test_gpu
