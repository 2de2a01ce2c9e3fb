// libidle_hip.so is the test GPU with a hipModuleLaunchKernel and a hipGraphLaunch that only note
// their stream. It loads the tree's test GPU from under the working directory.
#pragma once

inline constexpr char kIdleHipLibrary[] = "tests/shim/libidle_hip.so";

// The name of its `void*` that holds the last launch's stream.
inline constexpr char kIdleHipStream[] = "idle_hip_stream";
