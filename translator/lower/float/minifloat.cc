// cvt to and from pairs of floats of 8 bits or fewer. gfx942's fp8 instructions are of no use here:
// its formats have another bias and no negative zero.
#include "translator/lower/float/minifloat.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "translator/lower/emitter.h"
#include "translator/lower/float/values.h"

namespace ptxd::lower {

using llvm::Value;
using ptx::Type;

namespace {

struct Minifloat {
  Type type;
  unsigned exponent_bits;
  unsigned fraction_bits;
  double largest;

  unsigned sign_position() const { return exponent_bits + fraction_bits; }
  // What a NaN becomes: a NaN in the 8-bit formats, and the largest number in the others.
  unsigned magnitude_mask() const { return (1U << sign_position()) - 1; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

const Minifloat& FormatOf(Type type) {
  static constexpr auto kFormats = std::to_array<Minifloat>({
      {Type::kE4m3x2, 4, 3, 448},
      {Type::kE5m2x2, 5, 2, 57344},
      {Type::kE2m1x2, 2, 1, 6},
      {Type::kE2m3x2, 2, 3, 7.5},
      {Type::kE3m2x2, 3, 2, 28},
  });
  return *std::ranges::find(kFormats, type, &Minifloat::type);
}

// Adding a power of two whose last place is the result's makes the hardware round. What is then
// above that power counts last places, and carries into the exponent as it should.
Value* Encode(Emitter& e, Value* value, const Minifloat& format, bool relu) {
  constexpr unsigned kF32FractionBits = 23;
  const unsigned dropped = kF32FractionBits - format.fraction_bits;
  const unsigned lowest_exponent = 128 - format.bias();
  Value* magnitude = e.CreateMinNum(FloatAbs(e, value), FloatLike(value, format.largest));
  Value* exponent = e.CreateBinaryIntrinsic(llvm::Intrinsic::umax,
                                            e.CreateLShr(FloatBits(e, magnitude), kF32FractionBits),
                                            e.getInt32(lowest_exponent));
  Value* power = e.CreateShl(e.CreateAdd(exponent, e.getInt32(dropped)), kF32FractionBits);
  Value* sum = e.CreateFAdd(magnitude, e.CreateBitCast(power, e.getFloatTy()));
  Value* places = e.CreateSub(FloatBits(e, sum), power);
  Value* code = e.CreateAdd(places, e.CreateShl(e.CreateSub(exponent, e.getInt32(lowest_exponent)),
                                                format.fraction_bits));
  Value* negated = relu ? e.getInt32(0) : e.CreateOr(code, 1U << format.sign_position());
  code = e.CreateSelect(HasSignBit(e, value), negated, code);
  return e.CreateSelect(IsNan(e, value), e.getInt32(format.magnitude_mask()), code);
}

// Lined up with the fields of an f16, only the bias is wrong, also for a denormal.
Value* Decode(Emitter& e, Value* code, const Minifloat& format) {
  Value* magnitude = e.CreateAnd(code, format.magnitude_mask());
  Value* sign = e.CreateShl(e.CreateLShr(code, format.sign_position()), 15);
  Value* bits = e.CreateOr(sign, e.CreateShl(magnitude, 10 - format.fraction_bits));
  Value* value = e.CreateBitCast(bits, e.TypeOf(Type::kF16x2));
  if (format.type == Type::kE5m2x2) return value;
  value = e.CreateFMul(value, FloatLike(value, std::ldexp(1, 15 - format.bias())));
  if (format.type != Type::kE4m3x2) return value;
  Value* is_nan = e.CreateICmpEQ(magnitude, llvm::ConstantInt::get(code->getType(), 0x7f));
  return e.CreateSelect(is_nan, CanonicalNanLike(value), value);
}

// Between a packed operand and a vector with one code in each element.
Value* ReadCodes(Emitter& e, const ptx::Operand& operand) {
  const unsigned stride = ptx::Bits(operand.type) / 2;
  Value* packed = e.CreateZExt(e.ReadBits(operand), e.getInt32Ty());
  Value* high = e.CreateShl(e.CreateLShr(packed, stride), 16);
  return e.CreateBitCast(e.CreateOr(high, e.CreateAnd(packed, (1U << stride) - 1)),
                         e.TypeOf(Type::kU16x2));
}

void WriteCodes(Emitter& e, const ptx::Operand& operand, Value* codes) {
  Value* high = e.CreateShl(e.CreateExtractElement(codes, 1), ptx::Bits(operand.type) / 2);
  Value* packed = e.CreateOr(high, e.CreateExtractElement(codes, uint64_t{0}));
  e.Write(operand, e.CreateTrunc(packed, e.TypeOf(operand.type)));
}

}  // namespace

Value* DecodeMinifloats(Emitter& e, Value* codes, Type type) {
  return Decode(e, codes, FormatOf(type));
}

void LowerCvtToMinifloat(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"rn", "satfinite"});
  const bool relu = e.Has("relu");
  WriteCodes(e, in[0], MapLanes(e, WidenFloat(e, ReadFloatPair(e, in)), [&](Value* value) {
               return Encode(e, value, FormatOf(in.type()), relu);
             }));
}

void LowerCvtFromMinifloat(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"rn"});
  Value* value = DecodeMinifloats(e, ReadCodes(e, in[1]), in.type(1));
  e.Write(in[0], e.Has("relu") ? Relu(e, value) : value);
}

// A ue8m0 is the exponent field of an f32, but 0 stands for 2^-127 and 255 is the NaN.
void LowerCvtToScale(Emitter& e, const ptx::Instruction& in) {
  const bool up = e.OneOf({"rz", "rp"}) == "rp";
  const unsigned limit = e.Has("satfinite") ? 254 : 255;
  WriteCodes(e, in[0], MapLanes(e, ReadFloatPair(e, in), [&](Value* value) {
               Value* bits = e.CreateAnd(FloatBits(e, value), 0x7fffffff);
               if (up) {
                 Value* above_smallest = e.CreateICmpUGT(bits, e.getInt32(0x400000));
                 bits =
                     e.CreateSelect(above_smallest, e.CreateAdd(bits, e.getInt32(0x7fffff)), bits);
               }
               Value* code = e.CreateBinaryIntrinsic(llvm::Intrinsic::umin, e.CreateLShr(bits, 23),
                                                     e.getInt32(limit));
               return e.CreateSelect(IsNan(e, value), e.getInt32(255), code);
             }));
}

void LowerCvtFromScale(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"rn"});
  e.Write(in[0], MapLanes(e, ReadCodes(e, in[1]), [&](Value* code) {
            Value* bits = e.CreateBinaryIntrinsic(llvm::Intrinsic::umax, e.CreateShl(code, 7),
                                                  e.getInt16(0x40));
            return e.CreateSelect(e.CreateICmpEQ(code, e.getInt16(255)), e.getInt16(0x7fff), bits);
          }));
}

}  // namespace ptxd::lower
