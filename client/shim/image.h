// What a program hands over as a module, and the PTX in it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "client/shim/jit_log.h"

namespace ptxd::shim {

struct Image {
  // The driver API gives no length with an image in memory, and then `size` is empty.
  const char* data = nullptr;
  std::optional<size_t> size;
  // Empty if the program gave none.
  std::string name;
};

// For diagnostics.
std::string NameOf(const Image& image);

// Whether it is PTX as it stands.
bool IsText(const Image& image);

// Refuses PTX for `sm` if the user has named an earlier compute capability.
CUresult CheckCapability(const Image& image, uint32_t sm, JitLog& log);

// The one place where an image becomes PTX. It takes text, a fatbin, the wrapper that a CUDA
// compiler puts around one, and, given a size, an object file.
CUresult ExtractPtx(const Image& image, JitLog& log, std::string* ptx);

// The PTX of an archive's members, or of an object, for a link that takes those that it needs.
// Members with no PTX are left out.
CUresult ExtractMembers(const Image& library, JitLog& log, std::string* linked);

// The image's bytes are in `contents`.
CUresult ReadImage(const char* path, std::string* contents, Image* image);

}  // namespace ptxd::shim
