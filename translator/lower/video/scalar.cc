#include <string>
#include <string_view>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"
#include "translator/lower/video/video.h"

namespace ptxd::lower {
namespace {

struct Part {
  unsigned first = 0;
  unsigned bits = 32;
};

Part PartOf(Emitter& e, const ptx::Operand& operand) {
  const std::string_view selector = video::SelectorOf(operand);
  if (selector.empty()) return {};
  const unsigned bits = selector.front() == 'b' ? 8 : 16;
  const unsigned index = selector.back() - '0';
  if (selector.size() == 2 && index < 32 / bits) return {index * bits, bits};
  video::RefuseSelector(e, operand);
  return {};
}

llvm::Value* ReadPart(Emitter& e, const ptx::Operand& operand, llvm::Type* type) {
  const Part part = PartOf(e, operand);
  return integer::Field(e, e.Read(operand), part.first, part.bits, ptx::IsSigned(operand.type),
                        type);
}

}  // namespace

void LowerScalarVideo(Emitter& e, const ptx::Instruction& in) {
  video::RefuseNegation(e, in);
  const Part part = PartOf(e, in[0]);
  if (part.bits < 32 && !in[3].is_present()) {
    e.Refuse("a selector on the destination needs a fourth operand to merge with");
    return;
  }
  llvm::Type* exact = e.getIntNTy(in.opcode() == "vshl" ? 128 : 64);
  llvm::Value* a = ReadPart(e, in[1], exact);
  llvm::Value* b = ReadPart(e, in[2], exact);
  llvm::Value* result = video::Operate(e, in.opcode(), a, b);
  if (e.Has("sat"))
    result = integer::Saturate(e, result, true, part.bits, ptx::IsSigned(in[0].type));
  if (const std::string_view second = e.OneOf({"add", "min", "max"}); !second.empty()) {
    result = video::Operate(e, "v" + std::string(second), result, ReadPart(e, in[3], exact));
  }
  result = e.CreateTrunc(result, e.getInt32Ty());
  if (part.bits < 32) {
    result = integer::Blend(e, e.getInt32(((1U << part.bits) - 1) << part.first),
                            e.CreateShl(result, part.first), e.Read(in[3]));
  }
  e.Write(in[0], result);
}

void LowerVmad(Emitter& e, const ptx::Instruction& in) {
  const bool negates_product = in[1].negated != in[2].negated;
  const bool negates_addend = in[3].negated;
  const bool plus_one = e.Has("po");
  if (plus_one + negates_product + negates_addend > 1) {
    e.Refuse("'vmad' takes only one of '.po', a negated product and a negated addend");
  }
  if (!video::SelectorOf(in[3]).empty()) video::RefuseSelector(e, in[3]);
  const bool is_signed =
      ptx::IsSigned(in.type(1)) || ptx::IsSigned(in.type(2)) || negates_product || negates_addend;
  llvm::Type* wide = e.getInt128Ty();
  llvm::Value* a = ReadPart(e, in[1], wide);
  llvm::Value* product = e.CreateMul(a, ReadPart(e, in[2], wide));
  llvm::Value* addend = e.CreateIntCast(e.Read(in[3]), wide, is_signed);
  if (negates_product) product = e.CreateNeg(product);
  llvm::Value* sum = negates_addend ? e.CreateSub(product, addend) : e.CreateAdd(product, addend);
  if (plus_one) sum = e.CreateAdd(sum, integer::Like(sum, 1));
  if (const std::string_view scale = e.OneOf({"shr7", "shr15"}); !scale.empty()) {
    sum = e.CreateAShr(sum, scale == "shr7" ? 7 : 15);
  }
  if (e.Has("sat")) sum = integer::Saturate(e, sum, true, 32, is_signed);
  e.Write(in[0], e.CreateTrunc(sum, e.getInt32Ty()));
}

}  // namespace ptxd::lower
