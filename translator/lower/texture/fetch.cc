// tex and tld4. translator/runtime/texture.c does the sampling.
#include "translator/lower/emitter.h"
#include "translator/lower/texture/descriptor.h"
#include "translator/runtime/image.h"

namespace ptxd::lower {
namespace {

// The operands that all forms have. After them come a level or two gradients, and the offsets.
constexpr size_t kTexels = 0, kResident = 1, kTexture = 2, kSampler = 3, kCoordinates = 4;

struct Fetch {
  uint32_t form = 0;
  llvm::Value* texture;
  llvm::Value* coordinates;
  llvm::Value* layer;
  llvm::Value* level;
  bool is_layered = false;

  size_t axes() const { return (form & kFetchCube) != 0 ? 3 : form & kFetchAxes; }
};

Fetch Describe(Emitter& e, const ptx::Instruction& in) {
  const std::string_view geometry =
      e.OneOf({"1d", "2d", "3d", "a1d", "a2d", "cube", "acube", "2dms", "a2dms"});
  e.Ignore({"v2", "v4", "base"});
  Fetch fetch{.texture = e.ReadBits(in[kTexture]),
              .layer = e.getInt32(0),
              .level = llvm::ConstantFP::get(e.getFloatTy(), 0),
              .is_layered = geometry[0] == 'a'};
  fetch.form = geometry.ends_with("cube") ? 2 | kFetchCube : geometry[fetch.is_layered] - '0';
  if (in.type(1) == ptx::Type::kS32) fetch.form |= kFetchIntegers;
  // CUDA makes no texture with more than one sample.
  auto rest = in[kCoordinates].elements().subspan(geometry.ends_with("ms") ? 1 : 0);
  if (fetch.is_layered) {
    fetch.layer = e.ReadBits(rest[0]);
    rest = rest.subspan(1);
  }
  fetch.coordinates = ReadVector(e, rest.first(fetch.axes()));
  return fetch;
}

bool HasOffsets(const ptx::Instruction& in, size_t index) {
  return index < in.operands.size() && in[index].is_present();
}

llvm::Value* Sample(Emitter& e, const ptx::Instruction& in, const Fetch& fetch,
                    size_t offsets_index) {
  llvm::Value* offsets = e.getInt32(0);
  for (size_t i = 0; HasOffsets(in, offsets_index) && i < fetch.axes(); ++i) {
    llvm::Value* offset = e.CreateAnd(e.ReadBits(in[offsets_index].elements()[i]), 15);
    offsets = e.CreateOr(e.CreateShl(offset, 4 * i), offsets);
  }
  llvm::Value* sampler = in[kSampler].is_present() ? e.ReadBits(in[kSampler]) : fetch.texture;
  return e.CallRuntime("__ptxd_texture_sample", fetch.coordinates->getType(),
                       {fetch.texture, sampler, e.getInt32(fetch.form), fetch.coordinates,
                        fetch.layer, fetch.level, offsets});
}

void WriteTexels(Emitter& e, const ptx::Instruction& in, llvm::Value* texels) {
  if (in.type() == ptx::Type::kF16 || in.type() == ptx::Type::kF16x2) {
    texels = e.CreateBitCast(texels, llvm::FixedVectorType::get(e.getFloatTy(), 4));
    texels = e.CreateFPTrunc(texels, llvm::FixedVectorType::get(e.getHalfTy(), 4));
  }
  const size_t count = in[kTexels].elements().size();
  texels =
      e.CreateBitCast(texels, llvm::FixedVectorType::get(e.getIntNTy(ptx::Bits(in.type())), count));
  Values values;
  for (size_t i = 0; i < count; ++i) values.push_back(e.CreateExtractElement(texels, i));
  e.WriteElements(in[kTexels], values);
  // There are no sparse arrays.
  e.Write(in[kResident], e.getTrue());
}

}  // namespace

void LowerTex(Emitter& e, const ptx::Instruction& in) {
  Fetch fetch = Describe(e, in);
  size_t next = kCoordinates + 1;
  // A level or a gradient is in the place of the offsets, so it too rules this out.
  const bool is_plain = !fetch.is_layered && !in[kSampler].is_present() && !HasOffsets(in, next);
  if (e.Has("level")) {
    fetch.level = e.Read(in[next++]);
    if (in.type(1) == ptx::Type::kS32) fetch.level = e.CreateSIToFP(fetch.level, e.getFloatTy());
  } else if (e.Has("grad")) {
    llvm::Value* dx = ReadVector(e, in[next++].elements().first(fetch.axes()));
    llvm::Value* dy = ReadVector(e, in[next++].elements().first(fetch.axes()));
    fetch.level = e.CallRuntime("__ptxd_texture_level", e.getFloatTy(),
                                {fetch.texture, e.getInt32(fetch.form), fetch.coordinates, dx, dy});
  }
  llvm::Type* type = fetch.coordinates->getType();
  const auto at = [&](uint64_t axis) { return e.CreateExtractElement(fetch.coordinates, axis); };
  llvm::Value* texels = nullptr;
  if (is_plain && fetch.form == (1 | kFetchIntegers)) {
    texels = e.CallRuntime("__ptxd_texture_fetch", type, {fetch.texture, at(0)});
  } else if (is_plain && fetch.form == 2) {
    texels = e.CallRuntime("__ptxd_texture_2d", type, {fetch.texture, at(0), at(1)});
  } else {
    texels = Sample(e, in, fetch, next);
  }
  WriteTexels(e, in, texels);
}

void LowerTld4(Emitter& e, const ptx::Instruction& in) {
  Fetch fetch = Describe(e, in);
  const size_t channel = std::string_view("rgba").find(e.OneOf({"r", "g", "b", "a"}));
  fetch.form |= kFetchGather | channel << kFetchChannelShift;
  WriteTexels(e, in, Sample(e, in, fetch, kCoordinates + 1));
}

}  // namespace ptxd::lower
