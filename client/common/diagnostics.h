// Diagnostics as people read them. No result ends in a newline.
#pragma once

#include <atomic>
#include <span>
#include <string>
#include <string_view>

#include "client/common/transport.h"

namespace ptxd::client {

// The text with its control characters spelled as \xNN, so that it cannot drive a terminal.
std::string Printable(std::string_view text);

// A line on standard error, printed the first time only. Safe to call from many threads.
class Warning {
 public:
  void Print(const std::string& message);

 private:
  std::atomic<bool> printed_ = false;
};

// "file:line:column", or the file alone if the diagnostic has no place.
std::string FormatPlace(std::string_view file, const Diagnostic& diagnostic);

// For each one: the place and the message, the excerpt, a caret and the hint.
std::string FormatDiagnostics(std::string_view file, std::span<const Diagnostic> diagnostics,
                              std::string_view kernel = {});

// All that is wrong with a translation, then how many kernels it holds. Empty if nothing is.
std::string FormatRefusal(std::string_view file, const Translation& translation);

}  // namespace ptxd::client
