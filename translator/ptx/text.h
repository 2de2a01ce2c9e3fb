// Small helpers for text and for the wording of diagnostics.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

// Empty pieces are dropped.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Concat(std::initializer_list<std::string_view> pieces);

// The bytes of the valid UTF-8 character that starts the text, or zero.
size_t CharacterLength(std::string_view text);
// Valid UTF-8 with one character for each of the text's, and no control characters.
std::string Printable(std::string_view text);
// Printable, and cut short if it is long.
std::string Shorten(std::string_view text);
std::string Quote(std::string_view text);

// Keeps the first diagnostic of each cause, up to kMaxDiagnostics.
void AddDiagnostic(std::vector<Diagnostic>& list, const Diagnostic& diagnostic);

// "more than 256 nested blocks", as a diagnostic.
Diagnostic OverLimit(Location location, uint64_t limit, std::string_view what);

// With its dot, such as ".shared". The generic space is "generic".
std::string_view Name(Space space);

}  // namespace ptxd::ptx
