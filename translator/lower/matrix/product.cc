#include "translator/lower/matrix/product.h"

#include <bit>
#include <string>
#include <utility>

#include "translator/lower/matrix/hardware.h"
#include "translator/lower/matrix/portable.h"
#include "translator/lower/matrix/words.h"

namespace ptxd::lower::matrix {
namespace {

// The arguments are the Product's bytes, C, and then the words of B and A.
constexpr llvm::StringLiteral kPending = "product";
constexpr unsigned kFirstWord = 2;

Values Postpone(Emitter& e, const Product& product, const Values& a, const Values& b,
                const Values& c) {
  Values arguments = {e.getInt64(std::bit_cast<uint64_t>(product)), Join(e, c)};
  arguments.append(b);
  arguments.append(a);
  const unsigned words = ptx::Bits(product.d) / 8;
  const std::string sizes = std::to_string(100 * words + 10 * c.size() + b.size());
  return CallPending(e, kPending + sizes, words, arguments, llvm::MemoryEffects::none());
}

// Tile by tile, which keeps the code of a directed rounding short.
Values MultiplyDoubles(Emitter& e, Product product, const Values& a, const Values& b, Values c) {
  const size_t tiles = product.tiles;
  product.tiles = product.chunks = 1;
  for (size_t i = 0; i < a.size(); ++i) {
    llvm::Value** sums = &c[2 * (i % tiles)];
    llvm::copy(MultiplyPortably(e, product, {a[i]}, {b[i / tiles]}, {sums[0], sums[1]}), sums);
  }
  return c;
}

}  // namespace

Product ConsumeProduct(Emitter& e, const ptx::Instruction& in) {
  const auto& types = in.spelling->types;
  const bool is_f16 = types.size() == 2;
  Product product{.d = types.front(),
                  .a = is_f16 ? ptx::Type::kF16 : types[1],
                  .b = is_f16 ? ptx::Type::kF16 : types[2],
                  .c = types.back(),
                  .rounding = ConsumeRounding(e)};
  if (e.Has("satfinite")) product.mode = Product::Mode::kSaturate;
  if (e.Has("popc")) {
    product.mode = e.OneOf({"and", "xor"}) == "and" ? Product::Mode::kAnd : Product::Mode::kXor;
  }
  return product;
}

Values ReadFragment(Emitter& e, const ptx::Operand& operand) {
  Values words;
  for (const ptx::Operand& element : operand.elements()) words.push_back(e.ReadBits(element));
  return words;
}

Values Multiply(Emitter& e, Product product, Values a, const Values& b, Values c) {
  product.tiles = a.size() / b.size();
  product.chunks = b.size();
  if (product.a == ptx::Type::kF64) return MultiplyDoubles(e, product, a, b, std::move(c));
  if (!HardwareTakes(e.target(), product.a)) return MultiplyPortably(e, product, a, b, c);
  if (product.tiles == 2) return Postpone(e, product, a, b, c);
  product.tiles = 2;
  const Values d = Postpone(e, product, {a[0], a[0]}, b, {c[0], c[1], c[0], c[1]});
  return {d[0], d[1]};
}

std::optional<PendingProduct> PendingProduct::Of(llvm::Instruction& instruction) {
  llvm::CallInst* call = AsPending(&instruction, kPending);
  if (call == nullptr) return std::nullopt;
  const uint64_t bytes = llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue();
  return PendingProduct{call, std::bit_cast<Product>(bytes)};
}

Values PendingProduct::a() const {
  return {call->arg_begin() + kFirstWord + product.chunks, call->arg_end()};
}

Values PendingProduct::b() const {
  return {call->arg_begin() + kFirstWord, call->arg_begin() + kFirstWord + product.chunks};
}

}  // namespace ptxd::lower::matrix
