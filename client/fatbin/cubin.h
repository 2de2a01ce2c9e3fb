// Cubins that also hold the PTX that they were made from, in a section of its own. The compilers
// make these under `ptxctl run`. To NVIDIA's tools, one is the cubin that it was before.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/fatbin/elf.h"
#include "client/fatbin/fatbin.h"

namespace ptxd::fatbin {

// Anything but a cubin comes back as it is.
std::string AddPtxToCubin(std::string_view cubin, std::string_view ptx);

std::optional<Entry> FindPtxInCubin(const Elf& cubin);

// The cubin at `start`, for callers that have no length and must trust its header. Empty for any
// other kind of ELF file.
std::string_view CubinAt(const char* start);

}  // namespace ptxd::fatbin
