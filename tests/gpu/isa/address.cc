#include "tests/gpu/isa/address.h"

#include <bit>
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

// Addresses from `origin` on, and where the host holds them.
struct Window {
  u64 origin;
  u64 size;
  u64 data;
  u32 stride = 0;  // From one lane's bytes to the next's.
};

// `address` must be that of the last access.
Window WindowOf(const Wave& wave, Address::Space space, u64 address) {
  const u64 aperture = address & ~LowBits(32);
  const bool flat = space == Address::kFlat;
  if (space == Address::kLds || (flat && aperture == kSharedAperture)) {
    return {aperture, wave.block->lds_size, AddressOf(wave.block->lds.data())};
  }
  if (space == Address::kGlobal || (flat && aperture != kPrivateAperture)) {
    const Region& region = wave.grid->memory.last();
    return {region.base, region.size, region.base};
  }
  return {aperture, wave.scratch_size, AddressOf(wave.scratch.data()), wave.scratch_size};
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

u8* Address::Find(Wave& wave, int lane, u64 address, u32 bytes, Access access) const {
  switch (space_) {
    case kGlobal:
      return wave.grid->memory.Check(address, bytes, access);
    case kFlat:
      return InFlat(wave, lane, address, bytes, access);
    case kLds:
      return InLds(wave, address, bytes, access);
    default:
      if (space_ == kScratch) CheckFlatScratch(wave);
      return InScratch(wave, lane, address, bytes);
  }
}

void Address::Resolve(Wave& wave, u32 bytes, Access access, Places& places) const {
  const u64 exec = wave.exec();
  if (exec == 0) return;
  static constexpr u32 kZeros[kMaxLanes] = {};
  const u32* low = vector_ < 0 ? kZeros : wave.v(vector_);
  const u32* high = wide_vector_ ? wave.v(vector_ + 1) : kZeros;
  const u64 base = offset_ + (space_ == kBuffer ? ScratchOffsetOfBuffer(wave) : scalar_.Read(wave));
  const u64 wrap = LowBits(space_ == kGlobal || space_ == kFlat ? 64 : 32);
  const auto address = [=](int lane) {
    return (base + (low[lane] | u64{high[lane]} << 32)) & wrap;
  };

  // Nearly always, all lanes are in the memory that the first is in.
  const int first = std::countr_zero(exec);
  Find(wave, first, address(first), bytes, access);
  const Window window = WindowOf(wave, space_, address(first));
  const u64 room = window.size < bytes ? 0 : window.size - bytes + 1;
  u64 elsewhere = 0;
  for (int lane = 0, lanes = std::bit_width(exec); lane < lanes; ++lane) {
    const u64 offset = address(lane) - window.origin;
    elsewhere |= u64{offset >= room} << lane;
    places[lane] = PointerTo(window.data + offset + window.stride * static_cast<u32>(lane));
  }
  ForEachLane(elsewhere & exec,
              [&](int lane) { places[lane] = Find(wave, lane, address(lane), bytes, access); });
}

}  // namespace ptxd::test_gpu
