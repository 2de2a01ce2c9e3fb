#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

struct Mode {
  std::string_view name;
  // The plain selector that each value of the lowest two bits stands for, from the right.
  uint64_t selectors;
};

constexpr std::array<Mode, 6> kModes = {{
    {"f4e", 0x6543'5432'4321'3210},
    {"b4e", 0x0123'7012'6701'5670},
    {"rc8", 0x3333'2222'1111'0000},
    {"ecl", 0x3333'3222'3211'3210},
    {"ecr", 0x3210'2210'1110'0000},
    {"rc16", 0x3232'1010'3232'1010},
}};

// v_perm_b32 has a byte of selector for each byte. 0 to 7 copy, and 8 to 11 spread the signs of
// bytes 1, 3, 5 and 7.
llvm::Value* Permute(Emitter& e, llvm::Value* low, llvm::Value* high, llvm::Value* selector) {
  return e.CreateIntrinsic(llvm::Intrinsic::amdgcn_perm, {}, {high, low, selector});
}

// Nothing if it asks for the sign of an even byte.
std::optional<uint32_t> NativeSelector(uint32_t selector) {
  uint32_t native = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const uint32_t byte = selector >> (4 * i) & 7;
    const bool sign = (selector >> (4 * i) & 8) != 0;
    if (sign && byte % 2 == 0) return std::nullopt;
    native |= (sign ? 8 + byte / 2 : byte) << (8 * i);
  }
  return native;
}

llvm::Value* ReadSelector(Emitter& e, const ptx::Operand& operand) {
  llvm::Value* selector = e.Read(operand);
  for (const Mode& mode : kModes) {
    if (!e.Has(mode.name)) continue;
    llvm::Value* shift = e.CreateZExt(e.CreateShl(e.CreateAnd(selector, 3), 4), e.getInt64Ty());
    llvm::Value* entry = e.CreateLShr(e.getInt64(mode.selectors), shift);
    return e.CreateAnd(e.CreateTrunc(entry, e.getInt32Ty()), 0x7777);
  }
  return e.CreateAnd(selector, 0xffff);
}

}  // namespace

void LowerPrmt(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* low = e.Read(in[1]);
  llvm::Value* high = e.Read(in[2]);
  llvm::Value* selector = ReadSelector(e, in[3]);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(selector)) {
    if (const std::optional<uint32_t> native = NativeSelector(known->getZExtValue())) {
      e.Write(in[0], Permute(e, low, high, e.getInt32(*native)));
      return;
    }
  }
  llvm::Value* spread = e.CreateAnd(e.CreateOr(selector, e.CreateShl(selector, 8)), 0x00ff00ff);
  spread = e.CreateOr(spread, e.CreateShl(spread, 4));
  llvm::Value* bytes = Permute(e, low, high, e.CreateAnd(spread, 0x07070707));
  // All that follows folds away where the selector's sign bits are known to be clear.
  llvm::Value* signs = Permute(e, bytes, e.CreateShl(bytes, 8), e.getInt32(0x090b080a));
  llvm::Value* flags = e.CreateAnd(e.CreateLShr(spread, 3), 0x01010101);
  llvm::Value* mask = e.CreateMul(flags, e.getInt32(0xff));
  e.Write(in[0], integer::Blend(e, mask, signs, bytes));
}

}  // namespace ptxd::lower
