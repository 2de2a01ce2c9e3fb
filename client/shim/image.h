// What a program hands over as a module, and the PTX in it.
#pragma once

#include <cstddef>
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

// The one place where an image becomes PTX. It takes text, a fatbin, the wrapper that a CUDA
// compiler puts around one, and, given a size, an object file.
CUresult ExtractPtx(const Image& image, JitLog& log, std::string* ptx);

// The image's bytes are in `contents`.
CUresult ReadImage(const char* path, std::string* contents, Image* image);

}  // namespace ptxd::shim
