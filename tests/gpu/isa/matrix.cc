// D = A * B + C across a whole wave: CDNA's MFMA and RDNA's WMMA. The shape and the types are read
// from the mnemonic. The layouts are those of AMD's matrix instruction calculator.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "tests/gpu/isa/isa.h"
#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

// A double holds every element exactly, integers too.
struct Element {
  int bits;
  const SmallFormat* small = nullptr;
  bool is_integer = false;
  bool is_signed = true;
  u32 ignored = 0;   // The low bits of an f32 that xf32 drops.
  double least = 0;  // A smaller magnitude is flushed to zero.

  double Flush(double value) const { return std::fabs(value) < least ? value * 0 : value; }

  double Decode(u64 raw) const {
    if (is_integer) return is_signed ? SignExtend(raw, bits) : static_cast<i64>(raw);
    if (small == &kHalf) return FromBits<Half>(raw);
    if (small == &kBfloat) return FromBits<float>(raw << 16);
    if (small != nullptr) return small->Widen(raw);
    return bits == 64 ? FromBits<double>(raw) : FromBits<float>(raw & ~ignored);
  }

  u64 Encode(double value, bool clamp) const {
    if (is_integer)
      return static_cast<u32>(clamp ? ToInteger<i32>(value) : static_cast<i64>(value));
    if (small != nullptr) return small->Narrow(value);
    return bits == 64 ? ToBits(value) : ToBits<float>(value);
  }
};

Element ElementNamed(std::string_view name, const Target& target) {
  if (name == "f16") return {16, &kHalf};
  if (name == "bf16") return {16, &kBfloat};
  if (name == "fp8") return {8, target.is_cdna() ? &kCdnaFp8 : &kOcpFp8};
  if (name == "bf8") return {8, target.is_cdna() ? &kCdnaBf8 : &kOcpBf8};
  if (name == "xf32") return {.bits = 32, .ignored = 0x1fff};
  if (name.starts_with('f')) return {name == "f64" ? 64 : 32};
  return {.bits = name == "i32" ? 32 : name.back() - '0', .is_integer = true};
}

// An element's lane, and its index among that lane's elements.
struct Slot {
  int lane;
  int index;
};

// One operand: `slots` is indexed by block, then row (column for B), then k (column for C and D).
struct Matrix {
  Element element;
  Operand operand;
  std::vector<Slot> slots;
  bool absolute = false;
  std::array<bool, 2> negate = {};  // For even and for odd indices.

  u64 Raw(Wave& wave, Slot slot) const {
    const int bit = slot.index * element.bits;
    if (element.bits == 64) return wave.VectorPair(operand.reg + bit / 32, slot.lane);
    return Field(wave.v(operand.reg + bit / 32)[slot.lane], bit % 32, element.bits);
  }

  std::vector<double> Read(Wave& wave) const {
    std::vector<double> values(slots.size());
    for (size_t i = 0; i < slots.size(); ++i) {
      const double value =
          operand.kind == Operand::kVector ? element.Decode(Raw(wave, slots[i]))
          : operand.kind == Operand::kFloat && !element.is_integer
              ? operand.real
              : element.Decode(operand.Constant(element.bits == 64 ? Format::kF64 : Format::kB32));
      const double modified = absolute ? std::fabs(value) : value;
      values[i] = element.Flush(negate[slots[i].index & 1] ? -modified : modified);
    }
    return values;
  }

  void Write(Wave& wave, Slot slot, u64 raw) const {
    const int bit = slot.index * element.bits;
    u32& word = wave.v(operand.reg + bit / 32)[slot.lane];
    const u32 mask = LowBits(element.bits) << bit % 32;
    word = (word & ~mask) | (raw << bit % 32 & mask);
    if (element.bits == 64) wave.v(operand.reg + bit / 32 + 1)[slot.lane] = raw >> 32;
  }
};

// Matrices are square but for k.
struct Product {
  int size = 0;
  int depth = 0;
  int blocks = 1;
  bool clamp = false;
  Matrix d, a, b, c;

  void Place(Matrix& matrix, int columns, const std::function<Slot(int, int, int)>& slot) const {
    for (int i = 0; i < blocks * size * columns; ++i) {
      matrix.slots.push_back(slot(i / columns / size, i / columns % size, i % columns));
    }
  }

  void Run(Wave& wave) const {
    const std::vector<double> left = a.Read(wave);
    const std::vector<double> right = b.Read(wave);
    std::vector<double> sums = c.Read(wave);
    // Wide sources are a chain of fused multiply-adds. Narrow ones are summed and rounded once.
    const bool rounds_each = a.element.bits == 32 && a.element.ignored == 0;
    const int n = size;
    for (int k = 0; k < depth; ++k) {
      for (int block = 0; block < blocks; ++block) {
        double columns[32];
        for (int j = 0; j < n; ++j) columns[j] = right[(block * n + j) * depth + k];
        for (int i = block * n; i < (block + 1) * n; ++i) {
          const double x = left[i * depth + k];
          double* row = &sums[i * n];
          for (int j = 0; j < n; ++j) {
            row[j] =
                rounds_each ? std::fmaf(x, columns[j], row[j]) : std::fma(x, columns[j], row[j]);
          }
        }
      }
    }
    for (size_t i = 0; i < sums.size(); ++i) {
      d.Write(wave, d.slots[i], d.element.Encode(d.element.Flush(sums[i]), clamp));
    }
  }
};

// Reads names such as v_mfma_f32_32x32x4_2b_f16, v_mfma_f32_4x4x4bf16_1k,
// v_wmma_f32_16x16x16_fp8_bf8.
Product ReadShape(const Target& target, const Syntax& syntax) {
  std::string_view rest = std::string_view(syntax.mnemonic()).substr(7);
  const auto word = [&] {
    const std::string_view first = rest.substr(0, rest.find('_'));
    rest.remove_prefix(std::min(first.size() + 1, rest.size()));
    return first;
  };
  Product product;
  product.d.element = product.c.element = ElementNamed(word(), target);
  product.size = std::stoi(std::string(rest));
  rest.remove_prefix(rest.find('x', rest.find('x') + 1) + 1);
  product.depth = std::stoi(std::string(rest));
  rest.remove_prefix(rest.find_first_not_of("0123456789_"));
  if (rest.starts_with("b_")) word();
  product.a.element = product.b.element = ElementNamed(word(), target);
  if (rest.ends_with('8')) product.b.element = ElementNamed(rest, target);

  syntax.ExpectOperands(4);
  int next = 0;
  for (Matrix* matrix : {&product.d, &product.a, &product.b, &product.c}) {
    if (matrix != &product.c || syntax[next].is_register()) syntax.VectorRegister(next);
    matrix->operand = syntax[next++];
  }
  return product;
}

// The lane from which B is read under each `blgp` pattern.
int BroadcastLane(int lane, int pattern) {
  if (pattern >= 4) return lane % 16 + 16 * (pattern - 4);
  if (pattern == 3) return (lane + 16) % 64;
  return pattern == 0 ? lane : lane % 32 + 32 * (pattern - 1);
}

// EXEC is ignored: every lane is read and written.
Action BindMfma(const Target& target, Syntax& syntax) {
  Product p = ReadShape(target, syntax);
  const int n = p.size;
  const bool doubles = p.d.element.bits == 64;
  p.blocks = p.d.operand.count * 32 * 64 / p.d.element.bits / (n * n);
  const int group = doubles ? 1 : 1 << syntax.Number("cbsz").value_or(0);
  const int chosen = doubles ? 0 : syntax.Number("abid").value_or(0);
  const int pattern = doubles ? 0 : syntax.Number("blgp").value_or(0);
  if (group > p.blocks || chosen >= group) Syntax::Refuse("invalid cbsz or abid");
  // By the manual's text, a block goes to a group of 2^cbsz. By its pseudocode, to all blocks.
  if (group != 1 && group != p.blocks) Syntax::Refuse("AMD's manual has two readings of this cbsz");
  if (target.name == "gfx90a" && p.a.element.bits == 16) {
    p.a.element.least = p.b.element.least = p.a.element.small->least_normal();
    p.c.element.least = p.d.element.least = std::numeric_limits<float>::min();
  }
  const u32 negated = syntax.Bits("neg");
  p.a.negate.fill(negated & 1);
  p.b.negate.fill(negated & 2);
  p.c.negate.fill(negated & 4);

  const int run = p.depth * n * p.blocks / 64;  // Of consecutive k in a lane.
  const auto input = [&](int block, int i, int k) {
    return Slot{(k / run * p.blocks + block) * n + i, k % run};
  };
  p.Place(p.a, p.depth,
          [&](int block, int i, int k) { return input(block / group * group + chosen, i, k); });
  p.Place(p.b, p.depth, [&](int block, int j, int k) {
    const Slot slot = input(block, j, k);
    return Slot{BroadcastLane(slot.lane, pattern), slot.index};
  });
  const int height = doubles ? 1 : 4;  // Of consecutive rows in a lane.
  const int bands = 64 / n;
  const int side_by_side = std::max(1, 64 * height / (n * n));
  p.Place(p.d, n, [&](int block, int i, int j) {
    return Slot{(i / height % bands * side_by_side + block % side_by_side) * n + j,
                block * (n * n / 64) + i / (height * bands) * height + i % height};
  });
  p.c.slots = p.d.slots;
  return [p](Wave& wave) { p.Run(wave); };
}

// RDNA 3 holds A and B twice, once in each half of the wave.
void CheckCopies(Wave& wave, const Matrix& matrix) {
  for (int i = 0; i < matrix.operand.count; ++i) {
    const u32* lanes = wave.v(matrix.operand.reg + i);
    if (!std::equal(lanes, lanes + 16, lanes + 16)) {
      throw Fault(Fault::kInstruction, "lanes 16 to 31 of a WMMA source must repeat lanes 0 to 15");
    }
  }
}

Action BindWmma(const Target& target, Syntax& syntax) {
  Product p = ReadShape(target, syntax);
  const bool rdna3 = target.major == 11;
  if (p.a.element.is_integer) {
    const u32 is_signed = syntax.Bits("neg_lo");
    p.a.element.is_signed = is_signed & 1;
    p.b.element.is_signed = is_signed & 2;
    p.clamp = syntax.Flag("clamp");
  } else {
    const u32 low = syntax.Bits("neg_lo");
    const u32 high = syntax.Bits("neg_hi");
    p.a.negate = {(low & 1) != 0, (high & 1) != 0};
    p.b.negate = {(low & 2) != 0, (high & 2) != 0};
    p.c.negate.fill(low & 4);
    p.c.absolute = high & 4;
  }
  const bool halves = rdna3 && p.d.element.bits == 16;
  const int high = halves ? Field(syntax.Bits("op_sel"), 2, 1) : 0;
  const int run = rdna3 ? p.depth : p.a.element.bits == 16 ? 4 : p.depth / 2;
  p.Place(p.a, p.depth, [&](int, int i, int k) {
    return Slot{k / run % 2 * 16 + i, k / run / 2 * run + k % run};
  });
  p.Place(p.d, 16, [&](int, int i, int j) {
    return rdna3 ? Slot{i % 2 * 16 + j, i / 2 * (halves ? 2 : 1) + high}
                 : Slot{i / 8 * 16 + j, i % 8};
  });
  p.b.slots = p.a.slots;
  p.c.slots = p.d.slots;
  return [=](Wave& wave) {
    if (wave.size != 32 || wave.exec() != LowBits(32)) {
      throw Fault(Fault::kInstruction, "WMMA needs a wave of 32 with every lane active");
    }
    if (rdna3) {
      CheckCopies(wave, p.a);
      CheckCopies(wave, p.b);
    }
    p.Run(wave);
  };
}

}  // namespace

void AddMatrix(Isa& isa) {
  const Target& target = isa.target();
  constexpr std::string_view kGfx90a =
      "%f32_32x32x1f32 %f32_16x16x1f32 %f32_4x4x1f32 %f32_32x32x2f32 %f32_16x16x4f32 "
      "%f32_32x32x4f16 %f32_16x16x4f16 %f32_4x4x4f16 %f32_32x32x8f16 %f32_16x16x16f16 "
      "%f32_32x32x2bf16 %f32_16x16x2bf16 %f32_4x4x2bf16 %f32_32x32x4bf16 %f32_16x16x8bf16 "
      "%f32_32x32x4bf16_1k %f32_16x16x4bf16_1k %f32_4x4x4bf16_1k %f32_32x32x8bf16_1k "
      "%f32_16x16x16bf16_1k %i32_32x32x4i8 %i32_16x16x4i8 %i32_4x4x4i8 %i32_32x32x8i8 "
      "%i32_16x16x16i8 %f64_16x16x4f64 %f64_4x4x4f64";
  constexpr std::string_view kGfx942 =
      "%f32_32x32x1_2b_f32 %f32_16x16x1_4b_f32 %f32_4x4x1_16b_f32 %f32_32x32x2_f32 "
      "%f32_16x16x4_f32 %f32_32x32x4_2b_f16 %f32_16x16x4_4b_f16 %f32_4x4x4_16b_f16 "
      "%f32_32x32x8_f16 %f32_16x16x16_f16 %f32_32x32x4_2b_bf16 %f32_16x16x4_4b_bf16 "
      "%f32_4x4x4_16b_bf16 %f32_32x32x8_bf16 %f32_16x16x16_bf16 %f32_16x16x8_xf32 "
      "%f32_32x32x4_xf32 %i32_32x32x4_2b_i8 %i32_16x16x4_4b_i8 %i32_4x4x4_16b_i8 %i32_32x32x16_i8 "
      "%i32_16x16x32_i8 %f64_16x16x4_f64 %f64_4x4x4_4b_f64";
  constexpr std::string_view kEightBit = "%fp8_fp8 %fp8_bf8 %bf8_fp8 %bf8_bf8";
  constexpr std::string_view kWmma =
      "%f32_16x16x16_f16 %f32_16x16x16_bf16 %f16_16x16x16_f16 %bf16_16x16x16_bf16 "
      "%i32_16x16x16_iu8 %i32_16x16x16_iu4 %i32_16x16x32_iu4";
  for (const std::string& names :
       {Spell(kGfx90a, "v_mfma_"), Spell(kGfx942, "v_mfma_"),
        Spell(kEightBit, "v_mfma_f32_16x16x32_"), Spell(kEightBit, "v_mfma_f32_32x32x16_")}) {
    isa.Add(names, [&target](Syntax& syntax) { return BindMfma(target, syntax); });
  }
  for (const std::string& names :
       {Spell(kWmma, "v_wmma_"), Spell(kEightBit, "v_wmma_f32_16x16x16_")}) {
    isa.Add(names, [&target](Syntax& syntax) { return BindWmma(target, syntax); });
  }
}

}  // namespace ptxd::test_gpu
