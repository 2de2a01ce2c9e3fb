// How a vector memory instruction finds each lane's bytes.
#pragma once

#include <array>

#include "tests/gpu/isa/syntax.h"
#include "tests/gpu/machine/memory.h"
#include "tests/gpu/machine/wave.h"

namespace ptxd::test_gpu {

class Address {
 public:
  enum Space { kGlobal, kFlat, kScratch, kBuffer, kLds };
  using Places = std::array<u8*, kMaxLanes>;

  // The mnemonic names the space. Operand `first` is the vector part of the address. In the spaces
  // that have a scalar part, it is the last operand.
  Address(Syntax& syntax, int first);

  Space space() const { return space_; }
  bool has_scalar_operand() const { return space_ != kFlat && space_ != kLds; }
  Address Plus(i64 bytes) const;

  // Fills in the active lanes. Throws a Fault if one of them may not make the access.
  void Resolve(Wave& wave, u32 bytes, Access access, Places& places) const;

 private:
  u64 ScratchOffsetOfBuffer(const Wave& wave) const;
  u8* Find(Wave& wave, int lane, u64 address, u32 bytes, Access access) const;

  Space space_;
  int vector_ = -1;
  bool wide_vector_ = false;
  Uniform scalar_;
  int descriptor_ = 0;
  i64 offset_;
};

}  // namespace ptxd::test_gpu
