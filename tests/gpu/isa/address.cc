#include "tests/gpu/isa/address.h"

#include <string>

#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

Address::Space SpaceOf(const std::string& mnemonic) {
  if (mnemonic.starts_with("global_")) return Address::kGlobal;
  if (mnemonic.starts_with("flat_")) return Address::kFlat;
  if (mnemonic.starts_with("scratch_")) return Address::kScratch;
  return mnemonic.starts_with("buffer_") ? Address::kBuffer : Address::kLds;
}

[[noreturn]] void Outside(u32 offset, u32 bytes, u32 size, const char* what) {
  throw Fault(Fault::kAddress, "an access of " + std::to_string(bytes) + " bytes at " +
                                   Hex(offset) + " is outside the kernel's " +
                                   std::to_string(size) + " bytes of " + what);
}

u8* InLds(Wave& wave, u32 offset, u32 bytes, Access access) {
  Block& block = *wave.block;
  if (!InBounds(offset, bytes, block.lds_size, access))
    Outside(offset, bytes, block.lds_size, "LDS");
  return &block.lds[offset];
}

u8* InScratch(Wave& wave, int lane, u32 offset, u32 bytes) {
  if (u64{offset} + bytes > wave.scratch_size) Outside(offset, bytes, wave.scratch_size, "scratch");
  return &wave.scratch[size_t{wave.scratch_size} * lane + offset];
}

void CheckFlatScratch(const Wave& wave) {
  if (wave.Pair(kFlatScratch) != wave.scratch_base) {
    throw Fault(Fault::kAddress, "FLAT_SCRATCH does not point at the wave's scratch");
  }
}

u8* InFlat(Wave& wave, int lane, u64 address, u32 bytes, Access access) {
  const u64 aperture = address & ~LowBits(32);
  if (aperture == kSharedAperture) return InLds(wave, address, bytes, access);
  if (aperture != kPrivateAperture) return wave.grid->memory.Check(address, bytes, access);
  if (access == Access::kAtomic) throw Fault(Fault::kAddress, "scratch has no atomics");
  CheckFlatScratch(wave);
  return InScratch(wave, lane, address, bytes);
}

}  // namespace

Address::Address(Syntax& syntax, int first)
    : space_(SpaceOf(syntax.mnemonic())), offset_(syntax.Number("offset").value_or(0)) {
  syntax.IgnoreCachePolicy();
  if (syntax[first].kind != Operand::kOff) {
    vector_ = syntax.VectorRegister(first);
    wide_vector_ = syntax[first].count == 2;
  }
  if (has_scalar_operand()) {
    scalar_ = Uniform(syntax[syntax.size() - 1], space_ == kGlobal ? Format::kB64 : Format::kB32);
  }
  if (space_ == kBuffer) {
    syntax.Flag("offen");
    descriptor_ = syntax.ScalarResult(first + 1);
  }
}

Address Address::Plus(i64 bytes) const {
  Address moved = *this;
  moved.offset_ += bytes;
  return moved;
}

// Compute kernels use buffer instructions only for scratch, in which the lanes' words interleave:
// the scalar parts count bytes of the whole wave.
u64 Address::ScratchOffsetOfBuffer(const Wave& wave) const {
  const u32 offset = scalar_.Read(wave);
  if (Field(wave.Pair(descriptor_), 0, 48) != wave.scratch_base || offset % (4 * wave.size) != 0) {
    throw Fault(Fault::kAddress, "the buffer is not the wave's scratch");
  }
  return offset / wave.size;
}

void Address::Resolve(Wave& wave, u32 bytes, Access access, Places& places) const {
  const u64 exec = wave.exec();
  if (exec == 0) return;
  static constexpr u32 kZeros[kMaxLanes] = {};
  const u32* low = vector_ < 0 ? kZeros : wave.v(vector_);
  const u32* high = wide_vector_ ? wave.v(vector_ + 1) : kZeros;
  const u64 base = offset_ + (space_ == kBuffer ? ScratchOffsetOfBuffer(wave) : scalar_.Read(wave));
  const auto resolve = [&](const auto& find) {
    ForEachLane(exec, [&](int lane) {
      places[lane] = find(lane, base + (low[lane] | u64{high[lane]} << 32));
    });
  };
  switch (space_) {
    case kGlobal:
      return resolve([&](int, u64 at) { return wave.grid->memory.Check(at, bytes, access); });
    case kFlat:
      return resolve([&](int lane, u64 at) { return InFlat(wave, lane, at, bytes, access); });
    case kLds:
      return resolve([&](int, u64 at) { return InLds(wave, at, bytes, access); });
    case kScratch:
      CheckFlatScratch(wave);
      [[fallthrough]];
    case kBuffer:
      return resolve([&](int lane, u64 at) { return InScratch(wave, lane, at, bytes); });
  }
}

}  // namespace ptxd::test_gpu
