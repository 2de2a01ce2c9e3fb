#include <algorithm>
#include <functional>
#include <string_view>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"
#include "translator/lower/video/video.h"

namespace ptxd::lower {
namespace {

// The digits of a selector, highest lane first. `otherwise` if there is none or it is refused.
std::string_view Digits(Emitter& e, const ptx::Operand& operand, std::string_view otherwise,
                        bool is_mask) {
  const std::string_view selector = video::SelectorOf(operand);
  if (selector.empty()) return otherwise;
  const size_t lanes = otherwise.size();
  const std::string_view digits = selector.substr(1);
  const char limit = static_cast<char>('0' + (is_mask ? lanes : 2 * lanes));
  const bool in_range = llvm::all_of(digits, [&](char c) { return c >= '0' && c < limit; });
  const bool descends = std::ranges::adjacent_find(digits, std::less_equal()) == digits.end();
  const bool shaped = is_mask ? !digits.empty() && descends : digits.size() == lanes;
  if (selector.front() == (lanes == 2 ? 'h' : 'b') && in_range && shaped) return digits;
  video::RefuseSelector(e, operand);
  return otherwise;
}

}  // namespace

void LowerSimdVideo(Emitter& e, const ptx::Instruction& in) {
  video::RefuseNegation(e, in);
  const unsigned lanes = in.opcode().back() - '0';
  const unsigned bits = 32 / lanes;
  const std::string_view low_lanes = lanes == 2 ? "10" : "3210";
  const std::string_view mask = Digits(e, in[0], low_lanes, /*is_mask=*/true);
  llvm::Value* words[] = {e.Read(in[1]), e.Read(in[2])};
  const auto gather = [&](const ptx::Operand& operand, std::string_view otherwise) {
    const std::string_view digits = Digits(e, operand, otherwise, /*is_mask=*/false);
    llvm::Value* all = llvm::PoisonValue::get(llvm::FixedVectorType::get(e.getInt32Ty(), lanes));
    for (unsigned lane = 0; lane < lanes; ++lane) {
      const unsigned from = digits[lanes - 1 - lane] - '0';
      llvm::Value* part = integer::Field(e, words[from / lanes], from % lanes * bits, bits,
                                         ptx::IsSigned(operand.type), e.getInt32Ty());
      all = e.CreateInsertElement(all, part, lane);
    }
    return all;
  };
  llvm::Value* a = gather(in[1], low_lanes);
  llvm::Value* b = gather(in[2], lanes == 2 ? "32" : "7654");
  llvm::Value* results = video::Operate(e, in.opcode().substr(0, in.opcode().size() - 1), a, b);
  const bool saturates = e.Has("sat");
  const bool accumulates = e.Has("add");
  llvm::Value* result = e.Read(in[3]);
  for (const char digit : mask) {
    const unsigned lane = digit - '0';
    llvm::Value* part = e.CreateExtractElement(results, lane);
    if (saturates) part = integer::Saturate(e, part, true, bits, ptx::IsSigned(in[0].type));
    result = accumulates ? e.CreateAdd(result, part)
                         : integer::Blend(e, e.getInt32(((1U << bits) - 1) << (lane * bits)),
                                          e.CreateShl(part, lane * bits), result);
  }
  e.Write(in[0], result);
}

}  // namespace ptxd::lower
