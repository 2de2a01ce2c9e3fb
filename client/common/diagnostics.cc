#include "client/common/diagnostics.h"

#include <algorithm>

namespace ptxd::client {
namespace {

void AddLine(std::string& text, const std::string& line) {
  if (!text.empty()) text += '\n';
  text += line;
}

}  // namespace

std::string Printable(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string printable;
  for (const unsigned char c : text) {
    if (c < ' ' || c == 0x7f) {
      printable += {'\\', 'x', kHex[c >> 4], kHex[c & 15]};
    } else {
      printable += static_cast<char>(c);
    }
  }
  return printable;
}

std::string FormatPlace(std::string_view file, const Diagnostic& diagnostic) {
  if (diagnostic.line == 0) return Printable(file);
  return Printable(file) + ":" + std::to_string(diagnostic.line) + ":" +
         std::to_string(diagnostic.column);
}

std::string FormatDiagnostics(std::string_view file, std::span<const Diagnostic> diagnostics,
                              std::string_view kernel) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    AddLine(text, FormatPlace(file, diagnostic) + ": error: " + Printable(diagnostic.message));
    const std::string quoted = "'" + Printable(kernel) + "'";
    if (!kernel.empty() && !text.ends_with(quoted)) text += " (kernel " + quoted + ")";
    if (!diagnostic.excerpt.empty()) {
      const size_t column =
          std::clamp<size_t>(diagnostic.excerpt_column, 1, diagnostic.excerpt.size() + 1);
      AddLine(text, "  " + Printable(diagnostic.excerpt));
      AddLine(text, std::string(column + 1, ' ') + "^");
    }
    if (!diagnostic.hint.empty()) AddLine(text, "note: " + Printable(diagnostic.hint));
  }
  return text;
}

std::string FormatRefusal(std::string_view file, const Translation& translation) {
  std::string text = FormatDiagnostics(file, translation.diagnostics);
  for (const KernelFailure& failure : translation.failures) {
    AddLine(text, FormatDiagnostics(file, failure.diagnostics, failure.kernel));
  }
  const size_t asked = translation.kernels_translated + translation.failures.size();
  if (!translation.failures.empty() && asked > 1) {
    AddLine(text, "note: " + std::to_string(translation.kernels_translated) + " of " +
                      std::to_string(asked) + " kernels translated.");
  }
  return text;
}

}  // namespace ptxd::client
