// A VectorOp with its operands: built by vector_bind.cc, executed by vector_step.cc.
#pragma once

#include <array>
#include <optional>

#include "tests/gpu/isa/syntax.h"
#include "tests/gpu/isa/vector.h"
#include "tests/gpu/machine/wave.h"

namespace ptxd::test_gpu {

// The members act in the order in which they are declared.
struct VectorSource {
  Format format = Format::kB32;
  int reg = -1;  // Negative for a source that is the same in all lanes.
  Uniform uniform;
  int shift = 0;
  int bits = 32;
  bool sign_extend = false;
  int high_shift = -1;  // If not negative, the upper half of a pair is taken from here.
  bool from_half = false;
  u64 clear = 0;
  u64 flip = 0;
};

struct VectorDestination {
  enum Rest { kZero, kSignExtend, kKeep };

  int reg = 0;
  int shift = 0;
  int bits = 32;
  Rest rest = kZero;
};

// Data-parallel primitives: the first source comes from other lanes.
struct Dpp {
  std::array<i16, kMaxLanes> from;  // Negative where there is no such lane.
  u64 writable = ~u64{0};
  bool missing_reads_zero = false;  // Otherwise the lane is not written.
  bool reads_idle_lanes = false;
};

std::optional<Dpp> ParseDpp(Syntax& syntax);

struct VectorStep {
  struct Output {
    Lanes lanes;
    u64 carries;
    u64 written;
  };

  VectorOp op;
  std::array<VectorSource, 4> sources;
  VectorDestination destination;
  int carry_reg = kDiscard;
  std::optional<Dpp> dpp;
  bool clamp = false;
  double output_scale = 1;

  // Apart, so that the halves of one instruction both read before either writes.
  void Compute(Wave& wave, Output& output) const;
  void Commit(Wave& wave, const Output& output) const;
  void Run(Wave& wave) const;
};

// A register whose number is known only at run time. Throws a Fault if the wave lacks it.
int IndexedRegister(const Wave& wave, int base, u32 index);

}  // namespace ptxd::test_gpu
