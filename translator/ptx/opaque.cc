#include "translator/ptx/opaque.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "proto/texture.h"
#include "translator/ptx/constant.h"

namespace ptxd::ptx {
namespace {

uint32_t ParseChoice(Lexer& lexer, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, lexer.token().text);
  if (found == choices.end()) {
    lexer.FailExpected(Concat({"a mode such as ", Quote(*choices.begin())}));
    return 0;
  }
  lexer.Advance();
  return found - choices.begin();
}

void ParseField(Lexer& lexer, TextureDescriptor& descriptor) {
  const Token field = lexer.ExpectName("a field such as 'filter_mode'");
  const std::string_view name = field.text;
  lexer.Expect('=');
  const auto set = [&](uint32_t flag, uint64_t is_on) {
    descriptor.flags = is_on != 0 ? descriptor.flags | flag : descriptor.flags & ~flag;
  };
  constexpr std::string_view kExtents[] = {"width", "height", "depth"};
  // Binding memory sets these.
  constexpr std::string_view kOthers[] = {"channel_data_type", "channel_order", "array_size",
                                          "num_mipmap_levels", "num_samples",   "memory_layout"};
  if (name == "filter_mode") {
    set(kTextureFilters, ParseChoice(lexer, {"nearest", "linear"}));
  } else if (name == "addr_mode_0" || name == "addr_mode_1" || name == "addr_mode_2") {
    descriptor.address_modes[name.back() - '0'] =
        ParseChoice(lexer, {"wrap", "mirror", "clamp_ogl", "clamp_to_edge", "clamp_to_border"});
  } else if (name == "normalized_coords") {
    set(kTextureNormalized, ParseInteger(lexer));
  } else if (name == "force_unnormalized_coords") {
    set(kTextureForcesUnnormalized, ParseInteger(lexer));
  } else if (const auto* axis = std::ranges::find(kExtents, name); axis != std::end(kExtents)) {
    descriptor.size[axis - kExtents] = ParseInteger(lexer);
  } else if (std::ranges::count(kOthers, name) != 0) {
    ParseInteger(lexer);
  } else {
    lexer.FailSyntax(field.location, Quote(name) + " is not a field of a texture or surface");
  }
}

}  // namespace

void InitializeOpaque(Context& context, const Declaration& declaration, Variable& variable) {
  Lexer& lexer = context.lexer;
  TextureDescriptor descriptor{.tag = declaration.opaque_tag,
                               .address_modes = {kAddressClamp, kAddressClamp, kAddressClamp}};
  if (lexer.Accept('=')) {
    lexer.Expect('{');
    while (lexer.ok() && !lexer.Is('}')) {
      ParseField(lexer, descriptor);
      if (!lexer.Accept(',')) break;
    }
    lexer.Expect('}');
  }
  context.initialized_bytes += variable.size;
  if ((context.initial_bytes += variable.size) > kMaxInitialBytes) {
    return lexer.Fail(OverLimit(declaration.location, kMaxInitialBytes, "bytes of initial values"));
  }
  while (variable.initial_bytes.size() < variable.size) {
    variable.initial_bytes.append(reinterpret_cast<const char*>(&descriptor), sizeof descriptor);
  }
}

}  // namespace ptxd::ptx
