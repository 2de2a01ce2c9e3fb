// What a worker does to itself before it reads any input. docs/security.md has the whole picture.
#pragma once

#include <absl/status/statusor.h>

#include <string_view>

namespace ptxd::sandbox {

// A worker that is given this argument does not confine itself.
inline constexpr std::string_view kOffArgument = "--no-sandbox";
// The exit status of a worker that was refused memory.
inline constexpr int kOutOfMemoryStatus = 71;

// Makes $TMPDIR the working folder, and then ".".
absl::Status EnterFolder();

// Enters that folder and leaves the process, for good, with its memory, the descriptors that it
// has, and the files in there. It must have one thread, and have loaded all its libraries. Gives
// whether other files are out of its reach, which needs Landlock or a chroot.
absl::StatusOr<bool> Confine();

bool HasLandlock();

[[noreturn]] void ExitOutOfMemory();

}  // namespace ptxd::sandbox
