// txq, suq and istypep.
#include <array>
#include <utility>

#include "translator/lower/emitter.h"
#include "translator/lower/texture/descriptor.h"

namespace ptxd::lower {
namespace {

constexpr std::pair<std::string_view, size_t> kFields[] = {
    {"width", offsetof(TextureDescriptor, size[0])},
    {"height", offsetof(TextureDescriptor, size[1])},
    {"depth", offsetof(TextureDescriptor, size[2])},
    {"array_size", offsetof(TextureDescriptor, array_size)},
    {"num_mipmap_levels", offsetof(TextureDescriptor, levels)},
    {"addr_mode_0", offsetof(TextureDescriptor, address_modes[0])},
    {"addr_mode_1", offsetof(TextureDescriptor, address_modes[1])},
    {"addr_mode_2", offsetof(TextureDescriptor, address_modes[2])}};

constexpr std::pair<std::string_view, uint32_t> kFlags[] = {
    {"normalized_coords", kTextureNormalized},
    {"force_unnormalized_coords", kTextureForcesUnnormalized},
    {"filter_mode", kTextureFilters},
    {"memory_layout", kTextureInLinearMemory}};

// PTX gives these two OpenCL's numbers.
llvm::Value* ChannelType(Emitter& e, llvm::Value* handle) {
  // By encoding, the number that a channel of one byte has. Each doubling of its size adds one.
  constexpr std::array<uint32_t, 5> kFirst = {0x10da, 0x10d7, 0x10d2, 0x10d0, 0x10dc};
  llvm::Value* first = e.CreateExtractElement(llvm::ConstantDataVector::get(e.getContext(), kFirst),
                                              PTXD_DESCRIPTOR_FIELD(e, handle, encoding));
  return e.CreateAdd(first, e.CreateLShr(PTXD_DESCRIPTOR_FIELD(e, handle, channel_bytes), 1));
}

llvm::Value* ChannelOrder(Emitter& e, llvm::Value* handle) {
  constexpr uint32_t kR = 0x10b0, kRg = 0x10b2, kRgba = 0x10b5;
  llvm::Value* channels = PTXD_DESCRIPTOR_FIELD(e, handle, channels);
  const auto has = [&](uint32_t count) { return e.CreateICmpEQ(channels, e.getInt32(count)); };
  return e.CreateSelect(has(4), e.getInt32(kRgba),
                        e.CreateSelect(has(2), e.getInt32(kRg), e.getInt32(kR)));
}

llvm::Value* Query(Emitter& e, llvm::Value* handle) {
  for (const auto& [name, offset] : kFields) {
    if (e.Has(name)) return LoadField(e, handle, offset);
  }
  for (const auto& [name, flag] : kFlags) {
    if (!e.Has(name)) continue;
    llvm::Value* bit = e.CreateAnd(PTXD_DESCRIPTOR_FIELD(e, handle, flags), flag);
    return e.CreateZExt(e.CreateIsNotNull(bit), e.getInt32Ty());
  }
  if (e.Has("channel_data_type")) return ChannelType(e, handle);
  if (e.Has("channel_order")) return ChannelOrder(e, handle);
  e.Ignore({"num_samples"});
  return e.getInt32(1);
}

}  // namespace

void LowerImageQuery(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* value = Query(e, e.ReadBits(in[1]));
  if (e.Has("level")) {
    llvm::Value* level =
        e.CreateBinaryIntrinsic(llvm::Intrinsic::umin, e.Read(in[2]), e.getInt32(31));
    value =
        e.CreateBinaryIntrinsic(llvm::Intrinsic::umax, e.CreateLShr(value, level), e.getInt32(1));
  }
  e.Write(in[0], value);
}

void LowerIsType(Emitter& e, const ptx::Instruction& in) {
  const std::string_view type = e.OneOf({"texref", "samplerref", "surfref"});
  const uint32_t tag = type == "texref"    ? kTextureTag
                       : type == "surfref" ? kSurfaceTag
                                           : kSamplerTag;
  llvm::Value* handle = e.ReadBits(in[1]);
  e.Write(in[0], e.getFalse());
  e.If(e.CreateIsNotNull(handle), [&] {
    e.Write(in[0], e.CreateICmpEQ(PTXD_DESCRIPTOR_FIELD(e, handle, tag), e.getInt32(tag)));
  });
}

}  // namespace ptxd::lower
