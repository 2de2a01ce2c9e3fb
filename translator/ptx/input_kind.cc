#include "translator/ptx/input_kind.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "translator/ptx/lexer.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMakePtx = "Compile the CUDA source to PTX, as 'nvcc -ptx' does.";
constexpr std::string_view kExtractPtx = "Extract the PTX that it holds, as 'cuobjdump -ptx' does.";

Diagnostic Is(std::string_view what, std::string_view hint) {
  return {.message = Concat({"the input is ", what, ", not PTX"}),
          .hint = std::string(hint),
          .cause = "not PTX"};
}

Diagnostic IdentifyElf(std::string_view source) {
  const std::string_view machine = source.substr(std::min<size_t>(18, source.size()), 2);
  if (machine == "\xBE\0"sv) return Is("a cubin (NVIDIA machine code)", kMakePtx);
  if (machine == "\xE0\0"sv) return Is("an AMD code object", "It needs no translation.");
  return Is("an ELF executable, library or object file", kExtractPtx);
}

// With no byte-order mark, ASCII in UTF-16 has a NUL in every other byte.
bool LooksLikeUtf16(std::string_view source) {
  constexpr size_t kSample = 8;
  if (source.size() < kSample) return false;
  for (size_t i = 1; i < kSample; ++i) {
    if ((source[i] == 0) == (source[i - 1] == 0)) return false;
  }
  return true;
}

}  // namespace

std::optional<Diagnostic> IdentifyOtherInput(std::string_view source) {
  const auto starts = [&](std::initializer_list<std::string_view> magics) {
    return std::ranges::any_of(magics, [&](auto magic) { return source.starts_with(magic); });
  };
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return source.find(word) != source.npos; });
  };
  if (const Lexer lexer(source); lexer.ok() && lexer.AtEnd()) {
    return Diagnostic{
        .message = has({"//", "/*"}) ? "the input is empty but for comments" : "the input is empty",
        .hint = "A PTX module starts with '.version'.",
        .cause = "empty input"};
  }
  if (starts({"\177ELF"})) return IdentifyElf(source);
  if (starts({"\x50\xED\x55\xBA", "\xB1\x43\x62\x46"})) return Is("a fatbin", kExtractPtx);
  if (starts({"\xFF\xFE\0\0"sv, "\0\0\xFE\xFF"sv})) return Is("UTF-32 text", "Save it as UTF-8.");
  if (starts({"\xFF\xFE", "\xFE\xFF"}) || LooksLikeUtf16(source)) {
    return Is("UTF-16 text", "Save it as UTF-8.");
  }
  if (starts({"\x1F\x8B", "\x28\xB5\x2F\xFD", "\3757zXZ", "PK\3\4"})) {
    return Is("a compressed file", "Unpack it first.");
  }
  constexpr std::string_view kUseLlc = "Compile it to PTX, as 'llc -march=nvptx64' does.";
  if (starts({"BC\xC0\xDE"})) return Is("LLVM bitcode", kUseLlc);
  const std::string_view text = source.substr(0, source.find_last_not_of('\0') + 1).substr(0, 4096);
  if (std::ranges::any_of(text, [](char c) { return c >= 0 && c < '\t'; })) {
    return Is("binary data", "PTX is text that starts with '.version'.");
  }
  if (has({"__global__", "__device__"})) return Is("CUDA C++ source", kMakePtx);
  if (has({".version", ".entry"})) return std::nullopt;
  if (has({"target triple", "; ModuleID"})) return Is("LLVM IR", kUseLlc);
  if (has({"#include", "int main"})) return Is("CUDA C++ source", kMakePtx);
  return std::nullopt;
}

}  // namespace ptxd::ptx
