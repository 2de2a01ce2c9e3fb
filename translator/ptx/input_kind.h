// Says what a source is, when it is not PTX.
#pragma once

#include <optional>
#include <string_view>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

// For a source that does not start as a module does. Nothing if it may be faulty PTX.
std::optional<Diagnostic> IdentifyOtherInput(std::string_view source);

}  // namespace ptxd::ptx
