// One instruction as LLVM's disassembler prints it, split into operands and modifiers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/gpu/machine/bits.h"
#include "tests/gpu/machine/wave.h"

namespace ptxd::test_gpu {

// How an instruction uses an operand. It decides what a constant means.
enum class Format {
  kB16,
  kB32,
  kB64,
  kI64,
  kF16,
  kF32,
  kF64,
  kB16Pair,
  kF16Pair,
  kBf16Pair,
  kMask,  // A bit for each lane.
  kLane,  // The lane's own number, which takes no operand.
};

inline bool Is16Bit(Format f) { return f == Format::kB16 || f == Format::kF16; }
inline bool Is64Bit(Format f) {
  return f == Format::kB64 || f == Format::kI64 || f == Format::kF64;
}

struct Operand {
  enum Kind { kVector, kScalar, kInteger, kFloat, kLiteral, kOff };

  Kind kind = kOff;
  int reg = 0;
  int count = 1;  // Of registers.
  i64 integer = 0;
  double real = 0;
  bool negate = false;
  bool absolute = false;
  bool sign_extend = false;
  bool high_half = false;

  bool is_register() const { return kind == kVector || kind == kScalar; }
  // The bits of an operand that is not a register. `off` and `null` are 0.
  u64 Constant(Format format) const;
};

// A scalar register or a constant, ready to be read.
class Uniform {
 public:
  Uniform() = default;
  Uniform(const Operand& operand, Format format);

  u64 Read(const Wave& wave) const {
    if (reg_ < 0) return constant_;
    return wide_ ? wave.Pair(reg_) : wave.s[reg_];
  }

 private:
  int reg_ = -1;
  bool wide_ = false;
  u64 constant_ = 0;
};

// Every member throws a Fault for an instruction that is not of the form asked for.
class Syntax {
 public:
  // `word` is the start of the encoding, for fields that are printed as symbols.
  Syntax(std::string_view text, u32 word);

  // Without the suffix that names the encoding.
  static std::string_view Mnemonic(std::string_view text);
  const std::string& mnemonic() const { return mnemonic_; }
  u16 immediate() const { return word_; }

  int size() const { return operands_.size(); }
  void ExpectOperands(int count) const;
  const Operand& operator[](int index) const;
  int VectorRegister(int index) const;
  // `null` is a register that nothing reads.
  int ScalarResult(int index) const;

  // Each of these consumes a modifier. One that nothing consumes is refused.
  bool Flag(std::string_view name) { return Text(name).has_value(); }
  std::optional<std::string> Text(std::string_view name);
  std::optional<i64> Number(std::string_view name);
  std::vector<int> List(std::string_view name);
  // A list of 0s and 1s, with its first entry in bit 0.
  u32 Bits(std::string_view name, u32 absent = 0);
  void IgnoreCachePolicy();
  void RefuseUnconsumedModifiers() const;

  [[noreturn]] static void Refuse(const std::string& why);

 private:
  std::string mnemonic_;
  u32 word_;
  std::vector<Operand> operands_;
  std::map<std::string, std::string, std::less<>> modifiers_;
};

}  // namespace ptxd::test_gpu
