#include <string_view>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

// Joins a comparison to the predicate that follows the compared operands, if `logic` names a way.
llvm::Value* Join(Emitter& e, const ptx::Instruction& in, std::string_view logic,
                  llvm::Value* holds) {
  if (logic.empty()) return holds;
  llvm::Value* other = e.Read(in.operands.back());
  if (logic == "and") return e.CreateAnd(holds, other);
  return logic == "or" ? e.CreateOr(holds, other) : e.CreateXor(holds, other);
}

llvm::Constant* Truth(Emitter& e, ptx::Type type) {
  switch (type) {
    case ptx::Type::kF16:
      return e.getInt16(0x3c00);
    case ptx::Type::kBf16:
      return e.getInt16(0x3f80);
    case ptx::Type::kF32:
      return e.getInt32(0x3f800000);
    default:
      return e.getInt32(~0U);
  }
}

}  // namespace

void LowerIntegerSetp(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* holds = integer::Compare(e, e.Read(in[2]), e.Read(in[3]), ptx::IsSigned(in.type()));
  const std::string_view logic = e.OneOf({"and", "or", "xor"});
  llvm::Value* first = Join(e, in, logic, holds);
  if (in[1].is_present()) e.Write(in[1], Join(e, in, logic, e.CreateNot(holds)));
  e.Write(in[0], first);
}

void LowerIntegerSet(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* holds = integer::Compare(e, e.Read(in[1]), e.Read(in[2]), ptx::IsSigned(in.type(1)));
  holds = Join(e, in, e.OneOf({"and", "or", "xor"}), holds);
  llvm::Value* truth = Truth(e, in.type(0));
  e.Write(in[0], e.CreateSelect(holds, truth, integer::Like(truth, 0)));
}

void LowerSelp(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateSelect(e.Read(in[3]), e.Read(in[1]), e.Read(in[2])));
}

void LowerIntegerSlct(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateSelect(e.CreateIsNotNeg(e.Read(in[3])), e.Read(in[1]), e.Read(in[2])));
}

}  // namespace ptxd::lower
