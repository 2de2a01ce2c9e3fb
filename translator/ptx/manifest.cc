#include "translator/ptx/manifest.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "proto/object_info.h"
#include "translator/ptx/lexer.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

// An excerpt's characters before the column, and its bytes from there on.
constexpr uint32_t kWindow = 100;

// Walks the source once, so it takes diagnostics in order of location.
class Locator {
 public:
  explicit Locator(std::string_view source) : source_(source) {
    if (source.starts_with(kByteOrderMark)) position_ = kByteOrderMark.size();
    StartLine();
  }

  void Describe(const Diagnostic& diagnostic, v1::Diagnostic& out) {
    out.set_message(diagnostic.message);
    out.set_hint(diagnostic.hint);
    out.set_cause(diagnostic.cause);
    if (!diagnostic.location) return;
    MoveTo(std::min<size_t>(*diagnostic.location, source_.size()));
    out.set_line(line_);
    out.set_column(column_);
    std::string_view after = source_.substr(position_, kWindow);
    after = after.substr(0, after.find_first_of(std::string_view("\r\n\0", 3)));
    out.set_excerpt(Printable(source_.substr(window_, position_ + after.size() - window_)));
    out.set_excerpt_column(std::min(column_, kWindow + 1));
    if (!part_.empty() && line_ > part_line_) {
      *out.mutable_message() +=
          Concat({" (line ", std::to_string(line_ - part_line_), " of ", Quote(part_), ")"});
    }
  }

 private:
  size_t NextCharacter(size_t position) const {
    return position + std::max<size_t>(CharacterLength(source_.substr(position)), 1);
  }

  void StartLine() {
    ++line_;
    column_ = 1;
    window_ = position_;
    if (!source_.substr(position_).starts_with(kLinkDirective)) return;
    Lexer lexer(source_.substr(position_, source_.find_first_of("\r\n", position_) - position_));
    lexer.Advance();
    if (!lexer.Is(Token::Kind::kString)) return;
    part_ = lexer.token().text.substr(1, lexer.token().text.size() - 2);
    part_line_ = line_;
  }

  void MoveTo(size_t location) {
    while (position_ < location) {
      const char c = source_[position_];
      if (c == '\n' || c == '\r') {
        position_ += source_.substr(position_).starts_with("\r\n") ? 2 : 1;
        StartLine();
      } else {
        position_ = c > 0 ? position_ + 1 : NextCharacter(position_);
        if (column_++ > kWindow) window_ = NextCharacter(window_);
      }
    }
  }

  std::string_view source_;
  size_t position_ = 0;
  size_t window_ = 0;
  uint32_t line_ = 0;
  uint32_t column_ = 1;
  // Of the last `.ptxd_link`.
  std::string_view part_;
  uint32_t part_line_ = 0;
};

void AddUnits(const Module& module, v1::Manifest& manifest) {
  std::unordered_map<const Variable*, uint32_t> indices;
  if (module.resident_unit) {
    manifest.set_resident_unit(*module.resident_unit);
    for (const Variable* variable : module.units[*module.resident_unit].definitions) {
      indices[variable] = manifest.variables_size();
      v1::Manifest::Variable& out = *manifest.add_variables();
      out.set_name(variable->name);
      out.set_size(variable->size);
      out.set_managed(variable->is_managed);
    }
  }
  for (const Unit& unit : module.units) {
    v1::Manifest::Unit& out = *manifest.add_units();
    out.set_digest(std::string(unit.digest.begin(), unit.digest.end()));
    for (const Variable* variable : unit.imports) out.add_imports(indices.at(variable));
    uint64_t weight = 0;
    for (const Function* kernel : unit.kernels) weight += kernel->body.size();
    for (const Function* function : unit.functions) weight += function->body.size();
    out.set_weight(weight);
  }
}

}  // namespace

v1::Manifest MakeManifest(const Module& module, std::string_view source) {
  v1::Manifest manifest;
  std::vector<std::pair<const Diagnostic*, v1::Diagnostic*>> diagnostics;
  diagnostics.reserve(module.diagnostics.size());
  for (const Diagnostic& diagnostic : module.diagnostics) {
    diagnostics.emplace_back(&diagnostic, manifest.add_diagnostics());
  }
  for (const Kernel& kernel : module.kernels) {
    v1::Manifest::Kernel& out = *manifest.add_kernels();
    out.set_name(kernel.function->name);
    out.set_unit(kernel.unit.value_or(0));
    for (const Diagnostic& diagnostic : kernel.diagnostics) {
      diagnostics.emplace_back(&diagnostic, out.add_diagnostics());
    }
    if (!kernel.overflow_unit) continue;
    v1::Manifest::Kernel& form = *manifest.add_forms();
    form.set_name(Concat({kernel.function->name, kOverflowSuffix}));
    form.set_unit(*kernel.overflow_unit);
  }
  std::ranges::sort(diagnostics, {}, [](const auto& pair) { return pair.first->location; });
  Locator locator(source);
  for (const auto& [diagnostic, out] : diagnostics) locator.Describe(*diagnostic, *out);
  if (!module.diagnostics.empty()) return manifest;

  AddUnits(module, manifest);
  manifest.set_ptx_version(module.ptx_version);
  manifest.set_sm_version(module.sm_version);
  return manifest;
}

v1::Diagnostic Describe(const Diagnostic& diagnostic, std::string_view source) {
  v1::Diagnostic out;
  Locator(source).Describe(diagnostic, out);
  return out;
}

}  // namespace ptxd::ptx
