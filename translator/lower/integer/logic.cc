#include <array>
#include <cstdint>

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

// The truth table of each of lop3's inputs alone, and how far apart its two halves lie.
constexpr std::array<uint8_t, 3> kInputTables = {0xf0, 0xcc, 0xaa};
constexpr std::array<unsigned, 3> kInputStrides = {4, 2, 1};

// The table that is left once an input is fixed.
uint8_t Restrict(uint8_t table, unsigned input, bool value) {
  const unsigned stride = kInputStrides[input];
  const uint8_t half = (value ? table : table << stride) & kInputTables[input];
  return half | half >> stride;
}

// Splits off an input that a single gate can join to the rest, or failing that, blends on one.
llvm::Value* Synthesize(Emitter& e, uint8_t table, const std::array<llvm::Value*, 3>& inputs) {
  if (table == 0 || table == 0xff) return e.getInt32(table == 0 ? 0 : ~0U);
  const auto rest = [&](uint8_t part) { return Synthesize(e, part, inputs); };
  unsigned pivot = 0;
  for (unsigned i = 0; i < inputs.size(); ++i) {
    const uint8_t set = Restrict(table, i, true);
    const uint8_t clear = Restrict(table, i, false);
    if (set == clear) continue;
    if (table == kInputTables[i]) return inputs[i];
    if ((set ^ clear) == 0xff) return e.CreateXor(inputs[i], rest(clear));
    if (clear == 0) return e.CreateAnd(inputs[i], rest(set));
    if (set == 0xff) return e.CreateOr(inputs[i], rest(clear));
    if (set == 0) return e.CreateAnd(e.CreateNot(inputs[i]), rest(clear));
    if (clear == 0xff) return e.CreateOr(e.CreateNot(inputs[i]), rest(set));
    if (llvm::is_contained(kInputTables, set)) pivot = i;
  }
  return integer::Blend(e, inputs[pivot], rest(Restrict(table, pivot, true)),
                        rest(Restrict(table, pivot, false)));
}

}  // namespace

void LowerAnd(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateAnd(e.Read(in[1]), e.Read(in[2])));
}

void LowerOr(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateOr(e.Read(in[1]), e.Read(in[2])));
}

void LowerXor(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateXor(e.Read(in[1]), e.Read(in[2])));
}

void LowerNot(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateNot(e.Read(in[1])));
}

void LowerCnot(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* value = e.Read(in[1]);
  e.Write(in[0], e.CreateZExt(e.CreateIsNull(value), value->getType()));
}

void LowerLop3(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], Synthesize(e, in[4].value, {e.Read(in[1]), e.Read(in[2]), e.Read(in[3])}));
}

void LowerLop3WithPredicate(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* result = Synthesize(e, in[5].value, {e.Read(in[2]), e.Read(in[3]), e.Read(in[4])});
  llvm::Value* any = e.CreateIsNotNull(result);
  llvm::Value* other = e.Read(in[6]);
  e.Write(in[0], result);
  e.Write(in[1],
          e.OneOf({"and", "or"}) == "and" ? e.CreateAnd(any, other) : e.CreateOr(any, other));
}

}  // namespace ptxd::lower
