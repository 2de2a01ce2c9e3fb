// What a worker does to itself before it reads any input. docs/sandbox.md has the whole picture.
#pragma once

#include <absl/status/status.h>

#include <string_view>

namespace ptxd::sandbox {

// A worker that is given this argument does not confine itself.
inline constexpr std::string_view kOffArgument = "--no-sandbox";
// The exit status of a worker that was refused memory.
inline constexpr int kOutOfMemoryStatus = 71;

// Leaves the process, for good, with its memory, the descriptors that it has, and the files under
// $TMPDIR. It must have one thread, and have loaded all its libraries. Other files stay within its
// reach unless CanHideFiles().
absl::Status Confine();

// Whether the kernel offers Landlock.
bool CanHideFiles();

[[noreturn]] void ExitOutOfMemory();

}  // namespace ptxd::sandbox
