// The front end: text to a checked module.
#pragma once

#include <memory>
#include <string_view>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

// Parses, checks, and divides into units. Never null: errors are diagnostics in the module.
std::unique_ptr<Module> Parse(std::string_view source);

}  // namespace ptxd::ptx
