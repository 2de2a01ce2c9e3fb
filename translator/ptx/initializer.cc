#include "translator/ptx/initializer.h"

#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "translator/ptx/constant.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

class InitializerParser {
 public:
  InitializerParser(Context& context, const Declaration& declaration, Entity& entity)
      : context_(context),
        lexer_(context.lexer),
        declaration_(declaration),
        entity_(entity),
        variable_(*entity.variable),
        extents_(declaration.dimensions) {
    if (declaration.lanes > 1) extents_.push_back(declaration.lanes);
    strides_.assign(extents_.size() + 1, Bits(declaration.type) / 8);
    for (size_t i = extents_.size(); i > 0; --i) strides_[i - 1] = strides_[i] * extents_[i - 1];
  }

  // The depth is bounded by the limit on dimensions.
  // Returns the offset past its last value. The manual pads an inner list that is too short, but on
  // NVIDIA's GPUs the next one follows at once.
  uint64_t ParseLevel(size_t level, uint64_t offset) {
    if (level == extents_.size()) {
      ParseScalar(offset);
      return offset + strides_.back();
    }
    const bool is_open = level == 0 && declaration_.is_unsized;
    const uint64_t stride = strides_[level + 1];
    uint64_t count = 0;
    lexer_.Expect('{');
    while (lexer_.ok() && !lexer_.Is('}')) {
      if (is_open && (count + 1) * stride > kMaxVariableBytes) {
        lexer_.Fail(OverLimit(lexer_.location(), kMaxVariableBytes, "bytes in a variable"));
      } else if (!is_open && count == extents_[level]) {
        lexer_.FailSyntax(lexer_.location(),
                          Concat({"too many values for ", Quote(declaration_.name),
                                  "; expected at most ", std::to_string(count)}));
      }
      offset = ParseLevel(level + 1, offset);
      ++count;
      if (!lexer_.Accept(',')) break;
    }
    lexer_.Expect('}');
    if (is_open) variable_.size = count * stride;
    return offset;
  }

 private:
  bool AtAddress() const { return lexer_.Is(Token::Kind::kName) && !lexer_.Is(kWarpSizeName); }

  // The value stays zero, and the code that names the variable fails.
  void Fault(const Diagnostic& why) {
    if (!entity_.fault) entity_.fault = &context_.faults.emplace_back(why);
  }

  void ParseScalar(uint64_t offset) {
    if (AtAddress()) return ParseAddress(offset, std::nullopt);
    const Location location = lexer_.location();
    Constant value = ParseConstant(lexer_);
    if (lexer_.Accept('(')) {
      const int shift = std::countr_zero(value.bits) & 56;
      if (!value.is_integer() || value.bits != uint64_t{0xFF} << shift) {
        lexer_.FailSyntax(location, "a mask must select one whole byte, as 0xFF00 does");
      }
      value = {};
      if (AtAddress()) {
        ParseAddress(offset, shift / 8);
      } else {
        value.bits = ParseInteger(lexer_) >> shift & 0xFF;
      }
      lexer_.Expect(')');
    }
    Store(value, offset, location);
  }

  void Store(Constant value, uint64_t offset, Location location) {
    // ptxas lets an initialiser round a decimal literal to fit b32.
    const Type type =
        declaration_.type == Type::kB32 && !value.is_integer() ? Type::kF32 : declaration_.type;
    const std::optional<uint64_t> bits = BitsAs(value, type);
    if (!bits && type == Type::kB16) {
      // Clang 19 writes a half or a bfloat so, and does not say which.
      return Fault({location, "a floating-point constant cannot initialise a .b16 variable",
                    "Give its bits as an integer.", "16-bit initial value"});
    }
    if (!bits) {
      const bool wants_float = type == Type::kF32 || type == Type::kF64;
      lexer_.FailSyntax(location, Concat({"expected ",
                                          !wants_float         ? "an integer"
                                          : value.is_integer() ? "a floating-point"
                                                               : "a 64-bit",
                                          " constant for type .", Name(type)}));
    }
    // Zeros are implied, so equal values give equal bytes however they are written.
    if (!lexer_.ok() || *bits == 0) return;
    const size_t length = (std::bit_width(*bits) + 7) / 8;
    std::string& bytes = variable_.initial_bytes;
    context_.initial_bytes += offset + length - bytes.size();
    if (context_.initial_bytes > kMaxInitialBytes) {
      return lexer_.Fail(OverLimit(location, kMaxInitialBytes, "bytes of initial values"));
    }
    bytes.resize(offset + length);
    std::memcpy(bytes.data() + offset, &*bits, length);
  }

  void ParseAddress(uint64_t offset, std::optional<uint8_t> byte) {
    Token name = lexer_.ExpectName("a name");
    // Global, constant and generic addresses are the same on AMD GPUs.
    const bool is_wrapped = name.text == "generic" && lexer_.Accept('(');
    if (is_wrapped) name = lexer_.ExpectName("a variable");
    uint64_t addend = ParseAddend();
    if (is_wrapped) {
      lexer_.Expect(')');
      addend += ParseAddend();
    }
    if (!lexer_.ok()) return;

    const Symbol* symbol = context_.scopes.Find(name.text).symbol;
    if (!symbol)
      return lexer_.Fail(
          {name.location, Quote(name.text) + " is not declared", "", "undeclared name"});
    if (symbol->kind == Symbol::Kind::kRefused) {
      entity_.fault = symbol->refusal;
      return;
    }
    Entity* target = symbol->entity;
    if (!target || (target->variable && target->variable->space == Space::kShared)) {
      return lexer_.FailSyntax(name.location,
                               "expected a function, or a global or constant variable");
    }
    if (target->function && !entity_.signature) entity_.signature = target->signature;
    if (!byte && Bits(declaration_.type) != 64) {
      return Fault(NarrowAddress(name.location, Quote(name.text)));
    }
    variable_.initial_addresses.push_back(
        {.offset = offset, .addend = static_cast<int64_t>(addend), .byte = byte});
    entity_.references.push_back({target, name.location});
  }

  uint64_t ParseAddend() { return lexer_.Is('+') || lexer_.Is('-') ? ParseInteger(lexer_) : 0; }

  Context& context_;
  Lexer& lexer_;
  const Declaration& declaration_;
  Entity& entity_;
  Variable& variable_;
  std::vector<uint64_t> extents_;
  // The bytes of a whole list at each level, and last of a scalar.
  std::vector<uint64_t> strides_;
};

}  // namespace

void ParseInitializer(Context& context, const Declaration& declaration, Entity& entity) {
  InitializerParser(context, declaration, entity).ParseLevel(0, 0);
  const Variable& variable = *entity.variable;
  if (!context.lexer.ok() || (variable.initial_bytes.empty() && variable.initial_addresses.empty()))
    return;
  context.initialized_bytes +=
      (variable.size + variable.alignment - 1) & ~(variable.alignment - uint64_t{1});
  if (context.initialized_bytes > kMaxInitializedBytes) {
    context.lexer.Fail(OverLimit(declaration.location, kMaxInitializedBytes,
                                 "bytes in variables with initial values"));
  }
}

Diagnostic NarrowAddress(Location location, std::string_view of_what) {
  return {location, Concat({"the address of ", of_what, " needs 64 bits"}),
          "Build with 64-bit pointers.", "32-bit address"};
}

}  // namespace ptxd::ptx
