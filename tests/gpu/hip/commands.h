// The work that streams and graphs' nodes have in common. Each checks its arguments as HIP does.
#pragma once

#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {

Error MakeLaunch(const KernelNode& node, Command* command);
Error MakeCopy(const CopyNode& node, Command* command);
Error MakeCopy(void* to, const void* from, size_t size, Command* command);
Error MakeFill(const FillNode& node, Command* command);
Error MakeHostCall(const HostNode& node, Command* command);
Error MakeRecord(Event* event, Command* command);
Error MakeWait(Event* event, Command* command);

}  // namespace ptxd::test_gpu
