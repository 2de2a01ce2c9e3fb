#include "tests/gpu/isa/vector_step.h"

#include <xmmintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

constexpr u32 kAllowInputDenormals = 1;
constexpr u32 kAllowOutputDenormals = 2;

u32 DenormalMode(const Wave& wave, const VectorOp& op, Format format) {
  if (op.flags & kNeverFlushes) return kAllowInputDenormals | kAllowOutputDenormals;
  if (format == Format::kF32) return op.flags & kFlushes ? 0 : Field(wave.mode, 4, 2);
  if (format == Format::kF16 || format == Format::kF64) return Field(wave.mode, 6, 2);
  return kAllowInputDenormals | kAllowOutputDenormals;
}

u32 RoundingMode(const Wave& wave, const VectorOp& op) {
  if (op.flags & kRoundsToZero) return ScopedRounding::kTowardZero;
  if ((wave.mode & 15) == 0 || (op.flags & kRoundsToNearest)) return 0;
  const u32 single = Field(wave.mode, 0, 2);
  const u32 others = Field(wave.mode, 2, 2);
  if ((op.flags & kRoundsByBothFields) && single != others) {
    throw Fault(Fault::kInstruction,
                "the two rounding fields of MODE differ, and either may apply");
  }
  if (op.result == Format::kF32) return single;
  return op.result == Format::kF16 || op.result == Format::kF64 ? others : 0;
}

// Replaces `in` with its image under `function`, which is kept in `buffer`.
template <typename Word, typename Function>
void Transform(const Word*& in, Word* buffer, int lanes, const Function& function) {
  for (int lane = 0; lane < lanes; ++lane) buffer[lane] = function(in[lane]);
  in = buffer;
}

template <typename T>
u64 FlushBits(u64 bits) {
  return ToBits(Flushed(FromBits<T>(bits)));
}

// Drops lanes from `written` that have nothing to read.
void Permute(const Dpp& dpp, const u32* in, u64 exec, int lanes, u32* out, u64& written) {
  for (int lane = 0; lane < lanes; ++lane) {
    const int from = dpp.from[lane];
    const bool present = from >= 0 && (dpp.reads_idle_lanes || Field(exec, from, 1));
    out[lane] = present ? in[from] : 0;
    if (!present && !dpp.missing_reads_zero) written &= ~(u64{1} << lane);
  }
  written &= dpp.writable;
}

class Gatherer {
 public:
  Gatherer(Wave& wave, int lanes, u64& written) : wave_(wave), lanes_(lanes), written_(written) {}

  const void* Gather(const VectorSource& source, const Dpp* dpp, bool flush, Lanes& buffer) {
    if (Is64Bit(source.format)) return Wide(source, dpp, flush, buffer.wide);
    u32* out = buffer.narrow;
    if (source.format == Format::kMask) {
      const u64 mask = source.uniform.Read(wave_);
      for (int lane = 0; lane < lanes_; ++lane) out[lane] = mask >> lane & 1;
    } else if (source.format == Format::kLane) {
      for (int lane = 0; lane < lanes_; ++lane) out[lane] = lane;
    } else if (source.reg >= 0) {
      return Modify(source, Register(source.reg, dpp, out), flush, lanes_, out);
    } else {
      const u32 value = source.uniform.Read(wave_);
      std::fill_n(out, lanes_, u32{*Modify(source, &value, flush, 1, out)});
    }
    return out;
  }

 private:
  const u32* Register(int reg, const Dpp* dpp, u32* buffer) {
    if (dpp == nullptr) return wave_.v(reg);
    Permute(*dpp, wave_.v(reg), wave_.exec(), lanes_, buffer, written_);
    return buffer;
  }

  static const u32* Modify(const VectorSource& source, const u32* in, bool flush, int lanes,
                           u32* out) {
    const int shift = source.shift;
    if (const int high = source.high_shift; high >= 0) {
      Transform(in, out, lanes, [=](u32 x) { return (x >> shift & 0xffff) | x >> high << 16; });
    } else if (const int bits = source.bits; source.sign_extend) {
      Transform(in, out, lanes, [=](u32 x) { return SignExtend(x >> shift, bits); });
    } else if (shift != 0 || bits != 32) {
      Transform(in, out, lanes, [=](u32 x) { return Field(x, shift, bits); });
    }
    if (source.from_half) {
      Transform(in, out, lanes, [](u32 x) { return ToBits<float>(FromBits<Half>(x)); });
    }
    if (const u32 clear = source.clear, flip = source.flip; (clear | flip) != 0) {
      Transform(in, out, lanes, [=](u32 x) { return (x & ~clear) ^ flip; });
    }
    if (flush && source.format == Format::kF32) Transform(in, out, lanes, FlushBits<float>);
    if (flush && source.format == Format::kF16) Transform(in, out, lanes, FlushBits<Half>);
    return in;
  }

  const u64* Wide(const VectorSource& source, const Dpp* dpp, bool flush, u64* out) {
    if (source.reg >= 0) {
      u32 buffers[2][kMaxLanes];
      const u32* low = Register(source.reg, dpp, buffers[0]);
      const u32* high = Register(source.reg + 1, dpp, buffers[1]);
      for (int lane = 0; lane < lanes_; ++lane) out[lane] = low[lane] | u64{high[lane]} << 32;
    } else {
      std::fill_n(out, lanes_, source.uniform.Read(wave_));
    }
    const u64* in = out;
    if (const u64 clear = source.clear, flip = source.flip; (clear | flip) != 0) {
      Transform(in, out, lanes_, [=](u64 x) { return (x & ~clear) ^ flip; });
    }
    if (flush) Transform(in, out, lanes_, FlushBits<double>);
    return in;
  }

  Wave& wave_;
  int lanes_;
  u64& written_;
};

template <typename T, typename Word>
void FinishFloats(const Wave& wave, const VectorStep& step, int lanes, Word* out) {
  const Word* in = out;
  const bool flush = !(DenormalMode(wave, step.op, step.op.result) & kAllowOutputDenormals);
  if (const double scale = step.output_scale; scale != 1) {
    Transform(in, out, lanes, [=](Word x) { return ToBits<T>(FromBits<T>(x) * scale); });
  }
  if (step.clamp) {
    const bool nan_to_zero = Field(wave.mode, 8, 1) || wave.grid->target.major >= 12;
    Transform(in, out, lanes, [=](Word bits) -> Word {
      const Real<T> x = FromBits<T>(bits);
      if (std::isnan(x) && !nan_to_zero) return bits;
      return x > 1 ? ToBits<T>(1) : x > 0 ? bits : 0;
    });
  }
  if (flush) Transform(in, out, lanes, FlushBits<T>);
}

void WriteLanes(u32* reg, u64 written, const u32* values) {
  if ((written & (written + 1)) == 0) {
    std::memcpy(reg, values, std::bit_width(written) * sizeof(u32));
  } else {
    ForEachLane(written, [&](int lane) { reg[lane] = values[lane]; });
  }
}

void WriteField(u32* reg, const VectorDestination& to, u64 written, const u32* values) {
  const u32 field = LowBits(to.bits) << to.shift;
  const u32 kept = to.rest == VectorDestination::kKeep ? ~field : 0;
  ForEachLane(written, [&](int lane) {
    reg[lane] = to.rest == VectorDestination::kSignExtend
                    ? static_cast<u32>(SignExtend(values[lane], to.bits)) << to.shift
                    : (reg[lane] & kept) | (values[lane] << to.shift & field);
  });
}

void RunIndexed(Wave& wave, VectorStep step) {
  const u32 index = wave.s[kM0] & 0xff;
  for (int i = 0; i < 3; ++i) {
    int& reg = step.sources[i].reg;
    if (reg >= 0 && Field(wave.indexed_operands, i, 1)) reg = IndexedRegister(wave, reg, index);
  }
  if (Field(wave.indexed_operands, 3, 1) && step.op.result != Format::kMask) {
    step.destination.reg = IndexedRegister(wave, step.destination.reg, index);
  }
  VectorStep::Output output;
  step.Compute(wave, output);
  step.Commit(wave, output);
}

}  // namespace

void VectorStep::Compute(Wave& wave, Output& output) const {
  output.written = op.flags & kOnce ? 1 : wave.exec();
  output.carries = 0;
  const int lanes = std::bit_width(output.written);
  if (lanes == 0) return;

  Lanes buffers[4];
  const void* inputs[4];
  Gatherer gatherer(wave, lanes, output.written);
  for (int i = 0; i < op.arity; ++i) {
    const bool flush = !(DenormalMode(wave, op, sources[i].format) & kAllowInputDenormals);
    inputs[i] = gatherer.Gather(sources[i], i == 0 && dpp ? &*dpp : nullptr, flush, buffers[i]);
  }
  const ScopedRounding rounding(RoundingMode(wave, op));
  // By AMD's simulator, the multiplier flushes what is tiny before its exponent is bounded, even if
  // it would round up to a normal number. So does the host.
  const bool flushes_early = (op.flags & kFlushesEarly) != 0 && op.result == Format::kF32 &&
                             !(DenormalMode(wave, op, op.result) & kAllowOutputDenormals);
  if (flushes_early) _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  output.carries = op.compute(inputs, output.lanes, lanes, clamp);
  if (flushes_early) _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
  if (op.result == Format::kF32) FinishFloats<float>(wave, *this, lanes, output.lanes.narrow);
  if (op.result == Format::kF64) FinishFloats<double>(wave, *this, lanes, output.lanes.wide);
  if (op.result == Format::kF16) FinishFloats<Half>(wave, *this, lanes, output.lanes.narrow);
}

void VectorStep::Commit(Wave& wave, const Output& output) const {
  const u32* values = output.lanes.narrow;
  const int lanes = std::bit_width(output.written);
  if (op.flags & kOnce) {
    wave.s[destination.reg] =
        op.result == Format::kMask ? (values[0] & op.accepts) != 0 : values[0];
  } else if (op.result == Format::kMask) {
    u64 mask = 0;
    for (int lane = 0; lane < lanes; ++lane) mask |= u64{(values[lane] & op.accepts) != 0} << lane;
    wave.SetMask(destination.reg, mask & output.written);
    if (op.flags & kWritesExec) wave.SetMask(kExec, mask & output.written);
  } else if (Is64Bit(op.result)) {
    u32 half[kMaxLanes];
    for (int i = 0; i < 2; ++i) {
      for (int lane = 0; lane < lanes; ++lane) half[lane] = output.lanes.wide[lane] >> 32 * i;
      WriteLanes(wave.v(destination.reg + i), output.written, half);
    }
  } else if (destination.bits == 32) {
    WriteLanes(wave.v(destination.reg), output.written, values);
  } else {
    WriteField(wave.v(destination.reg), destination, output.written, values);
  }
  if (op.has_carry) wave.SetMask(carry_reg, output.carries & output.written);
}

void VectorStep::Run(Wave& wave) const {
  if (wave.indexed_operands != 0) return RunIndexed(wave, *this);
  Output output;
  Compute(wave, output);
  Commit(wave, output);
}

int IndexedRegister(const Wave& wave, int base, u32 index) {
  if (base + u64{index} >=
      static_cast<u64>(base < kFirstAgpr ? wave.vgprs : kFirstAgpr + wave.agprs)) {
    throw Fault(Fault::kInstruction, "an indexed register is beyond the kernel's allocation");
  }
  return base + index;
}

}  // namespace ptxd::test_gpu
