// The link, by ROCm's code object manager. An error's text is comgr's log.
#pragma once

#include <llvm/Support/Error.h>

#include <span>
#include <string>
#include <string_view>

namespace ptxd::backend {

// Relocatable objects to a code object, which is marked for the GPU that they are for.
llvm::Expected<std::string> LinkObjects(std::span<const std::string_view> objects);

}  // namespace ptxd::backend
