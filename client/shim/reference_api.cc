// Texture and surface references. One is a module's variable that holds a descriptor, which each
// change writes anew.
#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>

#include "client/shim/allocations.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/array.h"
#include "client/shim/capture.h"
#include "client/shim/module.h"
#include "client/shim/texture.h"

namespace ptxd::shim {
namespace {

struct State {
  // While it is not bound, a null array.
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC sampling{};
  CUarray_format format = CU_AD_FORMAT_FLOAT;
  unsigned channels = 1;
};

struct Reference {
  Context* context = nullptr;
  // The id of the variable's allocation, which no later module has.
  uint64_t handle = 0;
  // Zero if it is from cuTexRefCreate.
  CUdeviceptr variable = 0;
  // Guarded by `changes`.
  State state;
  TextureDescriptor written{};
};

constinit std::mutex changes;

CUresult Find(const void* handle, uint32_t tag, std::shared_ptr<Reference>* found) {
  PTXD_TRY(Look(ToAddress(handle), found));
  const Reference& reference = **found;
  const std::optional<Allocation> home = FindAllocation(reference.variable);
  const bool is_loaded = reference.variable == 0 || (home && home->id == reference.handle);
  return is_loaded && reference.written.tag == tag ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult Read(const void* handle, uint32_t tag, State* state) {
  const std::lock_guard lock(changes);
  std::shared_ptr<Reference> reference;
  PTXD_TRY(Find(handle, tag, &reference));
  return Put(state, reference->state);
}

// A launch sees a reference as it was then, so those that are queued must end first.
CUresult Publish(Reference& reference, const State& state, const TextureDescriptor& descriptor) {
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): these are the bytes that are copied.
  const bool differs = std::memcmp(&descriptor, &reference.written, sizeof descriptor) != 0;
  if (reference.variable != 0 && differs) {
    PTXD_TRY(reference.context->Enter());
    const RelaxedCapture relaxed;
    PTXD_TRY(WaitForDevice(*reference.context));
    PTXD_TRY(reference.context->device.CopyNow(ToPointer(reference.variable), &descriptor,
                                               sizeof descriptor));
  }
  reference.state = state;
  reference.written = descriptor;
  return CUDA_SUCCESS;
}

// Programs set the fields in any order, and free memory that is still bound. So unless the change
// `binds`, a state that does not describe a texture only leaves the kernels with none.
template <typename Edit>
CUresult Change(CUtexref handle, Edit edit, bool binds = false) {
  const std::lock_guard lock(changes);
  std::shared_ptr<Reference> reference;
  PTXD_TRY(Find(handle, kTextureTag, &reference));
  State state = reference->state;
  edit(state);
  PTXD_TRY(CheckSampling(state.sampling));
  if (state.resource.resType >= CU_RESOURCE_TYPE_LINEAR) {
    auto& linear = state.resource.res.linear;
    linear.format = state.format;
    linear.numChannels = state.channels;
  }
  TextureDescriptor descriptor{.tag = kTextureTag};
  DescribeSampling(state.sampling, descriptor);
  const CUresult result = DescribeTexture(state.resource, state.sampling, nullptr, &descriptor);
  if (binds) PTXD_TRY(result);
  return Publish(*reference, state, descriptor);
}

CUresult Bind(CUtexref handle, const CUDA_RESOURCE_DESC& resource, CUarray_format format,
              unsigned channels) {
  return Change(
      handle, [&](State& state) { state = {resource, state.sampling, format, channels}; }, true);
}

CUDA_TEXTURE_DESC SamplingOf(const TextureDescriptor& descriptor) {
  constexpr CUaddress_mode kModes[] = {CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR,
                                       CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP,
                                       CU_TR_ADDRESS_MODE_BORDER};
  CUDA_TEXTURE_DESC sampling{.maxAnisotropy = 1};
  for (int i = 0; i < 3; ++i) {
    sampling.addressMode[i] =
        kModes[std::min<uint32_t>(descriptor.address_modes[i], kAddressBorder)];
  }
  if ((descriptor.flags & kTextureFilters) != 0) sampling.filterMode = CU_TR_FILTER_MODE_LINEAR;
  if ((descriptor.flags & kTextureNormalized) != 0) sampling.flags = CU_TRSF_NORMALIZED_COORDINATES;
  return sampling;
}

template <typename Handle>
CUresult GetReference(Handle* out, CUmodule module, const char* name, uint32_t tag) {
  PTXD_TRY(RequireHandles(out, name));
  Reference fresh;
  size_t size = 0;
  PTXD_TRY(cuModuleGetGlobal_v2(&fresh.variable, &size, module, name));
  const std::optional<Allocation> home = FindAllocation(fresh.variable);
  if (size != sizeof fresh.written || !home) return CUDA_ERROR_NOT_FOUND;
  fresh.context = &module->context;
  fresh.handle = home->id;
  const std::lock_guard lock(changes);
  const RelaxedCapture relaxed;
  PTXD_TRY(fresh.context->device.CopyNow(&fresh.written, ToPointer(fresh.variable), size));
  if (fresh.written.tag != tag) return CUDA_ERROR_NOT_FOUND;
  fresh.state.sampling = SamplingOf(fresh.written);
  if (!Handles<Reference>::Find(fresh.handle)) {
    Handles<Reference>::Add(std::make_shared<Reference>(fresh));
  }
  return Put(out, static_cast<Handle>(ToPointer(fresh.handle)));
}

CUresult GetArray(CUarray* out, const void* handle, uint32_t tag) {
  State state;
  PTXD_TRY(Read(handle, tag, &state));
  PTXD_REQUIRE(state.resource.resType == CU_RESOURCE_TYPE_ARRAY &&
               state.resource.res.array.hArray != nullptr);
  return Put(out, state.resource.res.array.hArray);
}

}  // namespace

extern "C" {

CUresult cuModuleGetTexRef(CUtexref* out, CUmodule module, const char* name) {
  return GetReference(out, module, name, kTextureTag);
}

CUresult cuModuleGetSurfRef(CUsurfref* out, CUmodule module, const char* name) {
  return GetReference(out, module, name, kSurfaceTag);
}

CUresult cuTexRefCreate(CUtexref* out) {
  Reference fresh{.handle = NextId(), .written = {.tag = kTextureTag}};
  PTXD_TRY(EnterCurrent(&fresh.context));
  PTXD_TRY(Put(out, static_cast<CUtexref>(ToPointer(fresh.handle))));
  Handles<Reference>::Add(std::make_shared<Reference>(fresh));
  return CUDA_SUCCESS;
}

CUresult cuTexRefDestroy(CUtexref handle) {
  const std::lock_guard lock(changes);
  std::shared_ptr<Reference> reference;
  PTXD_TRY(Find(handle, kTextureTag, &reference));
  PTXD_REQUIRE(reference->variable == 0);
  Handles<Reference>::Remove(reference->handle);
  return CUDA_SUCCESS;
}

// A kernel always has its module's references.
CUresult cuParamSetTexRef(CUfunction function, int /*unit*/, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  return IsLaunchable(function) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuTexRefSetArray(CUtexref handle, CUarray array, unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  PTXD_TRY(cuArray3DGetDescriptor_v2(&shape, array));
  PTXD_REQUIRE(flags <= CU_TRSA_OVERRIDE_FORMAT);
  return Bind(handle, {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}}, shape.Format,
              shape.NumChannels);
}

CUresult cuTexRefSetMipmappedArray(CUtexref handle, CUmipmappedArray mipmap, unsigned flags) {
  std::shared_ptr<Mipmap> found;
  PTXD_TRY(Look(ToAddress(mipmap), &found));
  PTXD_REQUIRE(flags <= CU_TRSA_OVERRIDE_FORMAT);
  const CUDA_ARRAY3D_DESCRIPTOR& shape = found->levels[0]->shape;
  return Bind(handle, {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, {.mipmap = {mipmap}}}, shape.Format,
              shape.NumChannels);
}

// The format may come later, and decides how many texels that is.
CUresult cuTexRefSetAddress_v2(size_t* offset, CUtexref handle, CUdeviceptr address, size_t size) {
  const size_t before = address % kTextureAlignment;
  PTXD_REQUIRE(offset != nullptr || before == 0);
  Put(offset, before);
  if (address == 0) return Change(handle, [](State& state) { state.resource = {}; });
  PTXD_REQUIRE(size <= SIZE_MAX - before);
  const CUDA_RESOURCE_DESC resource{
      CU_RESOURCE_TYPE_LINEAR,
      {.linear = {.devPtr = address - before, .sizeInBytes = size + before}}};
  return Change(handle, [&](State& state) { state.resource = resource; }, true);
}

CUresult cuTexRefSetAddress2D_v3(CUtexref handle, const CUDA_ARRAY_DESCRIPTOR* shape,
                                 CUdeviceptr address, size_t pitch) {
  PTXD_TRY(RequireHandles(shape));
  const CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_PITCH2D,
                                    {.pitch2D = {.devPtr = address,
                                                 .width = shape->Width,
                                                 .height = shape->Height,
                                                 .pitchInBytes = pitch}}};
  return Bind(handle, resource, shape->Format, shape->NumChannels);
}

CUresult cuTexRefGetAddress_v2(CUdeviceptr* address, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  PTXD_REQUIRE(state.resource.resType >= CU_RESOURCE_TYPE_LINEAR);
  return Put(address, state.resource.res.linear.devPtr);
}

CUresult cuTexRefGetArray(CUarray* array, CUtexref handle) {
  return GetArray(array, handle, kTextureTag);
}

CUresult cuTexRefGetMipmappedArray(CUmipmappedArray* mipmap, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  PTXD_REQUIRE(state.resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY);
  return Put(mipmap, state.resource.res.mipmap.hMipmappedArray);
}

CUresult cuTexRefSetFormat(CUtexref handle, CUarray_format format, int channels) {
  TexelFormat texel;
  PTXD_TRY(ReadFormat(format, channels, &texel));
  return Change(handle, [&](State& state) {
    state.format = format;
    state.channels = channels;
  });
}

CUresult cuTexRefGetFormat(CUarray_format* format, int* channels, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  Put(format, state.format);
  Put(channels, state.channels);
  return CUDA_SUCCESS;
}

CUresult cuTexRefSetAddressMode(CUtexref handle, int axis, CUaddress_mode mode) {
  PTXD_REQUIRE(axis >= 0 && axis < 3);
  return Change(handle, [&](State& state) { state.sampling.addressMode[axis] = mode; });
}

CUresult cuTexRefGetAddressMode(CUaddress_mode* mode, CUtexref handle, int axis) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  PTXD_REQUIRE(axis >= 0 && axis < 3);
  return Put(mode, state.sampling.addressMode[axis]);
}

CUresult cuTexRefSetFilterMode(CUtexref handle, CUfilter_mode mode) {
  return Change(handle, [&](State& state) { state.sampling.filterMode = mode; });
}

CUresult cuTexRefGetFilterMode(CUfilter_mode* mode, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  return Put(mode, state.sampling.filterMode);
}

CUresult cuTexRefSetMipmapFilterMode(CUtexref handle, CUfilter_mode mode) {
  return Change(handle, [&](State& state) { state.sampling.mipmapFilterMode = mode; });
}

CUresult cuTexRefGetMipmapFilterMode(CUfilter_mode* mode, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  return Put(mode, state.sampling.mipmapFilterMode);
}

CUresult cuTexRefSetMipmapLevelBias(CUtexref handle, float bias) {
  return Change(handle, [&](State& state) { state.sampling.mipmapLevelBias = bias; });
}

CUresult cuTexRefGetMipmapLevelBias(float* bias, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  return Put(bias, state.sampling.mipmapLevelBias);
}

CUresult cuTexRefSetMaxAnisotropy(CUtexref handle, unsigned ratio) {
  return Change(handle, [&](State& state) { state.sampling.maxAnisotropy = ratio; });
}

CUresult cuTexRefGetMaxAnisotropy(int* ratio, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  return Put(ratio, state.sampling.maxAnisotropy);
}

CUresult cuTexRefSetFlags(CUtexref handle, unsigned flags) {
  return Change(handle, [&](State& state) { state.sampling.flags = flags; });
}

CUresult cuTexRefGetFlags(unsigned* flags, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  return Put(flags, state.sampling.flags);
}

CUresult cuTexRefSetMipmapLevelClamp(CUtexref handle, float least, float most) {
  return Change(handle, [&](State& state) {
    state.sampling.minMipmapLevelClamp = least;
    state.sampling.maxMipmapLevelClamp = most;
  });
}

CUresult cuTexRefGetMipmapLevelClamp(float* least, float* most, CUtexref handle) {
  State state;
  PTXD_TRY(Read(handle, kTextureTag, &state));
  PTXD_TRY(Put(least, state.sampling.minMipmapLevelClamp));
  return Put(most, state.sampling.maxMipmapLevelClamp);
}

CUresult cuTexRefSetBorderColor(CUtexref handle, float* color) {
  PTXD_TRY(RequireHandles(color));
  return Change(handle, [&](State& state) { std::copy_n(color, 4, state.sampling.borderColor); });
}

CUresult cuTexRefGetBorderColor(float* color, CUtexref handle) {
  State state;
  PTXD_TRY(RequireHandles(color));
  PTXD_TRY(Read(handle, kTextureTag, &state));
  std::ranges::copy(state.sampling.borderColor, color);
  return CUDA_SUCCESS;
}

CUresult cuSurfRefSetArray(CUsurfref handle, CUarray array, unsigned flags) {
  const std::lock_guard lock(changes);
  std::shared_ptr<Reference> reference;
  CUDA_ARRAY3D_DESCRIPTOR shape;
  TextureDescriptor descriptor;
  PTXD_TRY(Find(handle, kSurfaceTag, &reference));
  PTXD_TRY(cuArray3DGetDescriptor_v2(&shape, array));
  PTXD_REQUIRE(flags == 0 && (shape.Flags & CUDA_ARRAY3D_SURFACE_LDST) != 0);
  PTXD_TRY(DescribeSurface(array, &descriptor));
  return Publish(*reference, {.resource = {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}}},
                 descriptor);
}

CUresult cuSurfRefGetArray(CUarray* array, CUsurfref handle) {
  return GetArray(array, handle, kSurfaceTag);
}

}  // extern "C"
}  // namespace ptxd::shim
