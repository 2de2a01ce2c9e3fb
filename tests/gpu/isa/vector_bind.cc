// Turns the operands and modifiers of a vector instruction into VectorSteps.
#include <string>
#include <vector>

#include "tests/gpu/isa/vector.h"
#include "tests/gpu/isa/vector_step.h"

namespace ptxd::test_gpu {
namespace {

bool IsFloat(Format f) { return f == Format::kF16 || f == Format::kF32 || f == Format::kF64; }

bool IsPair(Format f) {
  return f == Format::kB16Pair || f == Format::kF16Pair || f == Format::kBf16Pair;
}

u64 SignBit(Format format) { return u64{1} << (Is16Bit(format) ? 15 : Is64Bit(format) ? 63 : 31); }

Operand ScalarRegister(int reg) { return {.kind = Operand::kScalar, .reg = reg}; }

VectorSource MakeSource(const Operand& operand, Format format) {
  VectorSource source = {.format = format, .sign_extend = operand.sign_extend};
  if (operand.kind == Operand::kVector && format != Format::kMask) {
    source.reg = operand.reg;
  } else {
    source.uniform = Uniform(operand, format);
  }
  if (operand.high_half) source.shift = 16;
  if (operand.absolute) source.clear = SignBit(format);
  if (operand.negate) source.flip = SignBit(format);
  return source;
}

// Reads an SDWA selection such as BYTE_2.
void ParseSelection(const std::string& text, int& shift, int& bits) {
  bits = text == "DWORD" ? 32 : text.starts_with("WORD") ? 16 : 8;
  shift = bits == 32 ? 0 : bits * (text.back() - '0');
}

class StepBuilder {
 public:
  StepBuilder(const Target& target, const VectorOp& op, Syntax& syntax)
      : target_(target), op_(op), syntax_(syntax), step_{.op = op} {
    ReadOperands();
    ReadOutputModifiers();
  }

  VectorStep Single() {
    if (op_.flags & kMixed) {
      ReadMix();
    } else if (IsPair(op_.sources[0])) {
      ReadPairSelections();
    } else {
      ReadHalfSelections();
      ReadSdwa();
    }
    step_.dpp = ParseDpp(syntax_);
    if (step_.dpp && step_.sources[0].reg < 0) Syntax::Refuse("DPP needs a vector register");
    return step_;
  }

  std::array<VectorStep, 2> Packed() {
    const u32 selections[] = {syntax_.Bits("op_sel"), syntax_.Bits("op_sel_hi", 7)};
    const u32 negations[] = {syntax_.Bits("neg_lo"), syntax_.Bits("neg_hi")};
    std::array<VectorStep, 2> halves = {step_, step_};
    for (int half = 0; half < 2; ++half) {
      for (int i = 0; i < op_.arity; ++i) {
        VectorSource& source = halves[half].sources[i];
        source = PackedSource(i, Field(selections[half], i, 1));
        if (Field(negations[half], i, 1)) source.flip = SignBit(source.format);
      }
      const int reg = step_.destination.reg;
      halves[half].destination =
          Is16Bit(op_.result) ? VectorDestination{reg, 16 * half, 16, VectorDestination::kKeep}
                              : VectorDestination{reg + half};
    }
    return halves;
  }

 private:
  void ReadOperands() {
    int next = 0;
    VectorDestination& destination = step_.destination;
    if (op_.result == Format::kMask && (op_.flags & kOnce)) {
      destination.reg = kScc;
    } else if (op_.result == Format::kMask && syntax_.size() == op_.arity) {
      destination.reg = kDiscard;  // RDNA's v_cmpx writes only EXEC.
    } else if (op_.result == Format::kMask || (op_.flags & kOnce)) {
      destination.reg = syntax_.ScalarResult(next++);
    } else {
      destination.reg = syntax_.VectorRegister(next++);
    }
    if (Is16Bit(op_.result)) {
      destination.bits = 16;
      if (syntax_[0].high_half || (op_.flags & kWritesHigh)) destination.shift = 16;
      const bool is_newer = op_.arity > 2 && !(op_.flags & kClearsHigh);
      if (!target_.is_cdna() || is_newer || (op_.flags & kKeepsHigh)) {
        destination.rest = VectorDestination::kKeep;
      }
    }
    if (op_.has_carry) step_.carry_reg = syntax_.ScalarResult(next++);

    for (int i = 0; i < op_.arity; ++i) {
      const bool last = i == op_.arity - 1;
      if (last && (op_.flags & kAccumulates)) {
        operands_[i] = syntax_[0];
      } else if (last && (op_.flags & kReadsVcc)) {
        operands_[i] = ScalarRegister(kVcc);
      } else if (op_.sources[i] != Format::kLane) {
        operands_[i] = syntax_[next++];
      }
      step_.sources[i] = MakeSource(operands_[i], op_.sources[i]);
    }
    syntax_.ExpectOperands(next);
  }

  void ReadOutputModifiers() {
    if (IsFloat(op_.result) || op_.saturates) step_.clamp = syntax_.Flag("clamp");
    // Earlier targets ignore output scaling in the IEEE mode in which kernels run.
    if (IsFloat(op_.result) && target_.major >= 12) {
      step_.output_scale = static_cast<double>(syntax_.Number("mul").value_or(1)) /
                           static_cast<double>(syntax_.Number("div").value_or(1));
    }
  }

  // op_sel has an entry for each source and then one for the result.
  void ReadHalfSelections() {
    const std::vector<int> selections = syntax_.List("op_sel");
    for (int i = 0; i < static_cast<int>(selections.size()); ++i) {
      if (selections[i] == 0) continue;
      if (i + 1 == static_cast<int>(selections.size()) && Is16Bit(op_.result)) {
        step_.destination.shift = 16;
        step_.destination.rest = VectorDestination::kKeep;
        if (op_.flags & kAccumulates) step_.sources[op_.arity - 1].shift = 16;
      } else if (i < op_.arity && Is16Bit(op_.sources[i])) {
        step_.sources[i].shift = 16;
      } else {
        Syntax::Refuse("unknown modifier 'op_sel' on an operand that has no halves");
      }
    }
  }

  void ReadSdwa() {
    for (int i = 0; i < 2; ++i) {
      if (const auto text = syntax_.Text("src" + std::to_string(i) + "_sel")) {
        ParseSelection(*text, step_.sources[i].shift, step_.sources[i].bits);
      }
    }
    if (!(op_.flags & kAccumulates))
      step_.sources[0].shift += 8 * syntax_.Number("byte_sel").value_or(0);
    VectorDestination& destination = step_.destination;
    if (const auto text = syntax_.Text("dst_sel")) {
      ParseSelection(*text, destination.shift, destination.bits);
    }
    if (const auto rest = syntax_.Text("dst_unused")) {
      destination.rest = rest == "UNUSED_PRESERVE" ? VectorDestination::kKeep
                         : rest == "UNUSED_SEXT"   ? VectorDestination::kSignExtend
                                                   : VectorDestination::kZero;
    }
  }

  void ReadMix() {
    const u32 high = syntax_.Bits("op_sel");
    const u32 halves = syntax_.Bits("op_sel_hi");
    for (int i = 0; i < op_.arity; ++i) {
      if (!Field(halves, i, 1)) continue;
      VectorSource& source = step_.sources[i];
      if (source.reg < 0) source.uniform = Uniform(operands_[i], Format::kF16);
      source.shift = 16 * Field(high, i, 1);
      source.from_half = true;
    }
  }

  void ReadPairSelections() {
    if (Is16Bit(op_.result)) return ReadHalfSelections();
    const u32 low = syntax_.Bits("op_sel");
    const u32 high = syntax_.Bits("op_sel_hi", 7);
    const u32 negate_low = syntax_.Bits("neg_lo");
    const u32 negate_high = syntax_.Bits("neg_hi");
    for (int i = 0; i < op_.arity; ++i) {
      VectorSource& source = step_.sources[i];
      if (IsPair(source.format)) {
        source.shift = 16 * Field(low, i, 1);
        source.high_shift = 16 * Field(high, i, 1);
        source.flip |= Field(negate_low, i, 1) << 15 | Field(negate_high, i, 1) << 31;
      } else {
        source.flip |= Field(negate_low, i, 1) << 31;
      }
    }
  }

  VectorSource PackedSource(int index, bool high) const {
    Operand operand = operands_[index];
    const Format format = op_.sources[index];
    if (Is16Bit(format)) {
      operand.high_half = high;
    } else if (high && operand.is_register()) {
      ++operand.reg;
    } else if (high) {
      operand = {.kind = Operand::kInteger, .integer = operand.integer >> 32};
    }
    return MakeSource(operand, format);
  }

  const Target& target_;
  const VectorOp& op_;
  Syntax& syntax_;
  std::array<Operand, 4> operands_;
  VectorStep step_;
};

Action RunTogether(const std::array<VectorStep, 2>& steps) {
  return [steps](Wave& wave) {
    VectorStep::Output outputs[2];
    for (int i = 0; i < 2; ++i) steps[i].Compute(wave, outputs[i]);
    for (int i = 0; i < 2; ++i) steps[i].Commit(wave, outputs[i]);
  };
}

VectorStep DualHalf(const Isa& isa, Syntax& syntax) {
  const std::string name = "v_" + syntax.mnemonic().substr(std::string_view("v_dual_").size());
  const VectorOp* op = isa.FindVector(name);
  if (op == nullptr) Syntax::Refuse("unknown instruction");
  const bool reads_mask = op->sources[op->arity - 1] == Format::kMask;
  return StepBuilder(isa.target(), op->With(reads_mask ? u32{kReadsVcc} : 0), syntax).Single();
}

}  // namespace

Action BindVector(const Target& target, const VectorOp& op, Syntax& syntax) {
  StepBuilder builder(target, op, syntax);
  if (op.flags & kPacked) return RunTogether(builder.Packed());
  return [step = builder.Single()](Wave& wave) { step.Run(wave); };
}

Action BindDual(const Isa& isa, Syntax& first, Syntax& second) {
  return RunTogether({DualHalf(isa, first), DualHalf(isa, second)});
}

}  // namespace ptxd::test_gpu
