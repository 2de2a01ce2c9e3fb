// Short ways for the front end's tests to write modules and to read what is wrong with them.
#pragma once

#include <string>
#include <string_view>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

// The text after a header that ends in no newline, so that the text starts on line 1.
std::string InModule(std::string_view text);

// A kernel `k` whose body starts on line 2, after `before` on line 1. It has the registers p0-p3,
// h0-h3 (.b16), r0-r7 (.b32), u0-u3 (.u32), d0-d3 (.b64), f0-f3 (.f32) and the vector v (.v2.b32).
std::string InKernel(std::string_view body, std::string_view before = "");

// Each diagnostic as a line: "2:5: message" if it fails the module, "k 2:5: message" if kernel k.
std::string Problems(std::string_view source);

// The digests of all units, in hexadecimal. Fails the test if the source has a problem.
std::string Digests(std::string_view source);

std::string Replace(std::string text, std::string_view from, std::string_view to);

}  // namespace ptxd::ptx
