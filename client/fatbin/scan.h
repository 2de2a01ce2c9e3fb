// Finds the PTX modules in a file as it ships.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/fatbin/fatbin.h"

namespace ptxd::fatbin {

// What a program loads as one module.
struct Module {
  // Goes after the file's name: "#3" for its third module, or "(kernels.o)#1" in an archive.
  std::string label;
  // For ReadPtx. More than one only for a program linked from -rdc objects. Empty if the fatbin
  // holds machine code alone: see NoPtx.
  std::vector<Entry> parts;
};

// Whether a file that starts with these 8 bytes is a fatbin, an ELF file or an archive.
bool IsBinary(std::string_view start);

// Visits the modules of an executable, a shared library, an object, a static archive or a run of
// fatbins. A cubin has one, and any other file has none. Reads little but headers. Stops at an
// error, which leaves the file's name out. Modules visited until then are sound.
std::optional<Error> ForEachModule(const Bytes& file, uint32_t capability,
                                   const std::function<void(Module)>& visit);

}  // namespace ptxd::fatbin
