#include "client/common/diagnostics.h"

#include <unistd.h>

#include <algorithm>

#include "client/common/text.h"

namespace ptxd::client {
namespace {

void AddLine(std::string& text, const std::string& line) {
  if (!text.empty()) text += '\n';
  text += line;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char& c : text) {
    if ((c >= 0 && c < ' ') || c == 0x7f) {
      printable += "\\x" + ToHex({&c, 1});
    } else {
      printable += c;
    }
  }
  return printable;
}

void Warning::Print(const std::string& message) {
  if (printed_.exchange(true)) return;
  const std::string line = "ptxd: warning: " + message + "\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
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
