// What must hold of the front end's output, whatever the input.
#pragma once

#include <string>
#include <string_view>

namespace ptxd::fuzz {

// Parses the source. Returns the first promise of module.h or manifest.proto that is broken, or
// nothing.
std::string BrokenInvariant(std::string_view source);

}  // namespace ptxd::fuzz
