#include "translator/ptx/testing.h"

#include <gtest/gtest.h>

#include <format>

#include "translator/ptx/manifest.h"
#include "translator/ptx/parse.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {

std::string InModule(std::string_view text) {
  return Concat({".version 8.8 .target sm_90 .address_size 64 ", text});
}

std::string InKernel(std::string_view body, std::string_view before) {
  return InModule(Concat({before,
                          " .entry k(.param .u64 arg) { .reg .pred p<4>; .reg .b16 h<4>; "
                          ".reg .b32 r<8>; .reg .u32 u<4>; .reg .b64 d<4>; .reg .f32 f<4>; "
                          ".reg .v2 .b32 v;\n",
                          body, "\n}"}));
}

std::string Problems(std::string_view source) {
  const v1::Manifest manifest = MakeManifest(*Parse(source), source);
  std::string lines;
  const auto add = [&](const std::string& prefix, const v1::Diagnostic& d) {
    lines += std::format("{}{}{}:{}: {}", lines.empty() ? "" : "\n", prefix, d.line(), d.column(),
                         d.message());
  };
  for (const auto& diagnostic : manifest.diagnostics()) add("", diagnostic);
  for (const auto& kernel : manifest.kernels()) {
    for (const auto& diagnostic : kernel.diagnostics()) add(kernel.name() + " ", diagnostic);
  }
  return lines;
}

std::string Digests(std::string_view source) {
  EXPECT_EQ(Problems(source), "") << source;
  const auto module = Parse(source);
  std::string text;
  for (const Unit& unit : module->units) {
    for (const uint8_t byte : unit.digest) text += std::format("{:02x}", byte);
    text += ' ';
  }
  return text;
}

std::string Replace(std::string text, std::string_view from, std::string_view to) {
  EXPECT_NE(text.find(from), text.npos) << from;
  for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace ptxd::ptx
