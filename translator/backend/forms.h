// The faster forms of a kernel, among which a launch chooses. ptxd.h describes them.
#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <string_view>
#include <vector>

#include "proto/target.h"
#include "translator/backend/pipeline.h"

namespace ptxd::backend {

// The unit's relocatable object, followed by one for each form that gains.
llvm::Expected<std::string> GenerateForms(Prepared& prepared, const Target& target);

// The objects that it joined.
llvm::Expected<std::vector<std::string_view>> SplitForms(std::string_view objects);

}  // namespace ptxd::backend
