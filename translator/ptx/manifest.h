// A module and its diagnostics as the API presents them.
#pragma once

#include <string_view>

#include "proto/manifest.pb.h"
#include "translator/ptx/module.h"

namespace ptxd::ptx {

v1::Manifest MakeManifest(const Module& module, std::string_view source);

// Adds the line, the column and the excerpt.
v1::Diagnostic Describe(const Diagnostic& diagnostic, std::string_view source);

}  // namespace ptxd::ptx
