// The driver API's arrays, textures and surfaces.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/shim/api/cuda_types.h"

using CUarray = struct CUarray_st*;
using CUmipmappedArray = struct CUmipmappedArray_st*;
using CUtexref = struct CUtexref_st*;
using CUsurfref = struct CUsurfref_st*;
using CUtexObject = uint64_t;
using CUsurfObject = uint64_t;

// The normalised formats come in threes, of 1, 2 and 4 channels: 8 and 16 bits with no sign, and
// then with one.
enum CUarray_format : int {
  CU_AD_FORMAT_UNSIGNED_INT8 = 0x01,
  CU_AD_FORMAT_UNSIGNED_INT16 = 0x02,
  CU_AD_FORMAT_UNSIGNED_INT32 = 0x03,
  CU_AD_FORMAT_SIGNED_INT8 = 0x08,
  CU_AD_FORMAT_SIGNED_INT16 = 0x09,
  CU_AD_FORMAT_SIGNED_INT32 = 0x0a,
  CU_AD_FORMAT_HALF = 0x10,
  CU_AD_FORMAT_FLOAT = 0x20,
  CU_AD_FORMAT_UNORM_INT_101010_2 = 0x50,
  CU_AD_FORMAT_BC1_UNORM = 0x91,
  CU_AD_FORMAT_BC7_UNORM_SRGB = 0x9e,
  CU_AD_FORMAT_NV12 = 0xb0,
  CU_AD_FORMAT_YUV444_16bit_SemiPlanar = 0xb5,
  CU_AD_FORMAT_UNORM_INT8X1 = 0xc0,
  CU_AD_FORMAT_SNORM_INT16X4 = 0xcb,
};

enum CUaddress_mode : unsigned {
  CU_TR_ADDRESS_MODE_WRAP = 0,
  CU_TR_ADDRESS_MODE_CLAMP = 1,
  CU_TR_ADDRESS_MODE_MIRROR = 2,
  CU_TR_ADDRESS_MODE_BORDER = 3,
};

enum CUfilter_mode : unsigned { CU_TR_FILTER_MODE_POINT = 0, CU_TR_FILTER_MODE_LINEAR = 1 };

enum CUresourcetype : unsigned {
  CU_RESOURCE_TYPE_ARRAY = 0,
  CU_RESOURCE_TYPE_MIPMAPPED_ARRAY = 1,
  CU_RESOURCE_TYPE_LINEAR = 2,
  CU_RESOURCE_TYPE_PITCH2D = 3,
};

// From 1 they come in threes too: u8, s8, u16, s16, u32, s32, f16 and f32.
enum CUresourceViewFormat : unsigned {
  CU_RES_VIEW_FORMAT_NONE = 0x00,
  CU_RES_VIEW_FORMAT_UINT_4X8 = 0x03,
  CU_RES_VIEW_FORMAT_UNSIGNED_BC1 = 0x19,
  CU_RES_VIEW_FORMAT_UNSIGNED_BC7 = 0x22,
};

inline constexpr unsigned CUDA_ARRAY3D_LAYERED = 0x01;
inline constexpr unsigned CUDA_ARRAY3D_SURFACE_LDST = 0x02;
inline constexpr unsigned CUDA_ARRAY3D_CUBEMAP = 0x04;
inline constexpr unsigned CUDA_ARRAY3D_TEXTURE_GATHER = 0x08;
inline constexpr unsigned CUDA_ARRAY3D_DEPTH_TEXTURE = 0x10;
inline constexpr unsigned CUDA_ARRAY3D_COLOR_ATTACHMENT = 0x20;
inline constexpr unsigned CUDA_ARRAY3D_SPARSE = 0x40;
inline constexpr unsigned CUDA_ARRAY3D_DEFERRED_MAPPING = 0x80;
inline constexpr unsigned CUDA_ARRAY3D_VIDEO_ENCODE_DECODE = 0x100;

inline constexpr unsigned CU_TRSA_OVERRIDE_FORMAT = 0x01;
inline constexpr unsigned CU_TRSF_READ_AS_INTEGER = 0x01;
inline constexpr unsigned CU_TRSF_NORMALIZED_COORDINATES = 0x02;
inline constexpr unsigned CU_TRSF_SRGB = 0x10;
inline constexpr unsigned CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION = 0x20;
inline constexpr unsigned CU_TRSF_SEAMLESS_CUBEMAP = 0x40;

struct CUDA_ARRAY_DESCRIPTOR {
  size_t Width, Height;
  CUarray_format Format;
  unsigned NumChannels;
};

struct CUDA_ARRAY3D_DESCRIPTOR {
  size_t Width, Height, Depth;
  CUarray_format Format;
  unsigned NumChannels, Flags;
};

// NOLINTNEXTLINE(bugprone-tagged-union-member-count): one member only sets the size.
struct CUDA_RESOURCE_DESC {
  CUresourcetype resType;
  union {
    int reserved[32];
    struct {
      CUarray hArray;
    } array;
    struct {
      CUmipmappedArray hMipmappedArray;
    } mipmap;
    struct {
      CUdeviceptr devPtr;
      CUarray_format format;
      unsigned numChannels;
      size_t sizeInBytes;
    } linear;
    struct {
      CUdeviceptr devPtr;
      CUarray_format format;
      unsigned numChannels;
      size_t width, height, pitchInBytes;
    } pitch2D;
  } res;
  unsigned flags;
};

struct CUDA_TEXTURE_DESC {
  CUaddress_mode addressMode[3];
  CUfilter_mode filterMode;
  unsigned flags, maxAnisotropy;
  CUfilter_mode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  float borderColor[4];
  int reserved[12];
};

struct CUDA_RESOURCE_VIEW_DESC {
  CUresourceViewFormat format;
  size_t width, height, depth;
  unsigned firstMipmapLevel, lastMipmapLevel, firstLayer, lastLayer;
  unsigned reserved[16];
};

extern "C" {

// Arrays.
CUresult cuArray3DCreate_v2(CUarray* out, const CUDA_ARRAY3D_DESCRIPTOR* shape);
CUresult cuArrayCreate_v2(CUarray* out, const CUDA_ARRAY_DESCRIPTOR* shape);
CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* shape, CUarray handle);
CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR* shape, CUarray handle);
CUresult cuArrayDestroy(CUarray handle);
CUresult cuMipmappedArrayCreate(CUmipmappedArray* out, const CUDA_ARRAY3D_DESCRIPTOR* shape,
                                unsigned levels);
CUresult cuMipmappedArrayGetLevel(CUarray* out, CUmipmappedArray handle, unsigned level);
CUresult cuMipmappedArrayDestroy(CUmipmappedArray handle);
CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format format, unsigned channels,
                                            CUdevice ordinal);

// Copies of one row of an array.
CUresult cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset,
                         size_t size);
CUresult cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t from_offset, size_t size);
CUresult cuMemcpyDtoA_v2(CUarray to, size_t to_offset, CUdeviceptr from, size_t size);
CUresult cuMemcpyAtoH_v2(void* to, CUarray from, size_t from_offset, size_t size);
CUresult cuMemcpyHtoA_v2(CUarray to, size_t to_offset, const void* from, size_t size);
CUresult cuMemcpyAtoHAsync_v2(void* to, CUarray from, size_t from_offset, size_t size,
                              CUstream stream);
CUresult cuMemcpyHtoAAsync_v2(CUarray to, size_t to_offset, const void* from, size_t size,
                              CUstream stream);

// Objects.
CUresult cuTexObjectCreate(CUtexObject* out, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC* view);
CUresult cuTexObjectDestroy(CUtexObject handle);
CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* out, CUtexObject handle);
CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* out, CUtexObject handle);
CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* out, CUtexObject handle);
CUresult cuSurfObjectCreate(CUsurfObject* out, const CUDA_RESOURCE_DESC* resource);
CUresult cuSurfObjectDestroy(CUsurfObject handle);
CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* out, CUsurfObject handle);

// References.
CUresult cuModuleGetTexRef(CUtexref* out, CUmodule module, const char* name);
CUresult cuModuleGetSurfRef(CUsurfref* out, CUmodule module, const char* name);
CUresult cuTexRefCreate(CUtexref* out);
CUresult cuTexRefDestroy(CUtexref handle);
CUresult cuParamSetTexRef(CUfunction function, int unit, CUtexref handle);
CUresult cuTexRefSetArray(CUtexref handle, CUarray array, unsigned flags);
CUresult cuTexRefSetMipmappedArray(CUtexref handle, CUmipmappedArray mipmap, unsigned flags);
CUresult cuTexRefSetAddress_v2(size_t* offset, CUtexref handle, CUdeviceptr address, size_t size);
CUresult cuTexRefSetAddress2D_v3(CUtexref handle, const CUDA_ARRAY_DESCRIPTOR* shape,
                                 CUdeviceptr address, size_t pitch);
CUresult cuTexRefGetAddress_v2(CUdeviceptr* address, CUtexref handle);
CUresult cuTexRefGetArray(CUarray* array, CUtexref handle);
CUresult cuTexRefGetMipmappedArray(CUmipmappedArray* mipmap, CUtexref handle);
CUresult cuTexRefSetFormat(CUtexref handle, CUarray_format format, int channels);
CUresult cuTexRefGetFormat(CUarray_format* format, int* channels, CUtexref handle);
CUresult cuTexRefSetAddressMode(CUtexref handle, int axis, CUaddress_mode mode);
CUresult cuTexRefGetAddressMode(CUaddress_mode* mode, CUtexref handle, int axis);
CUresult cuTexRefSetFilterMode(CUtexref handle, CUfilter_mode mode);
CUresult cuTexRefGetFilterMode(CUfilter_mode* mode, CUtexref handle);
CUresult cuTexRefSetMipmapFilterMode(CUtexref handle, CUfilter_mode mode);
CUresult cuTexRefGetMipmapFilterMode(CUfilter_mode* mode, CUtexref handle);
CUresult cuTexRefSetMipmapLevelBias(CUtexref handle, float bias);
CUresult cuTexRefGetMipmapLevelBias(float* bias, CUtexref handle);
CUresult cuTexRefSetMaxAnisotropy(CUtexref handle, unsigned ratio);
CUresult cuTexRefGetMaxAnisotropy(int* ratio, CUtexref handle);
CUresult cuTexRefSetFlags(CUtexref handle, unsigned flags);
CUresult cuTexRefGetFlags(unsigned* flags, CUtexref handle);
CUresult cuTexRefSetMipmapLevelClamp(CUtexref handle, float least, float most);
CUresult cuTexRefGetMipmapLevelClamp(float* least, float* most, CUtexref handle);
CUresult cuTexRefSetBorderColor(CUtexref handle, float* color);
CUresult cuTexRefGetBorderColor(float* color, CUtexref handle);
CUresult cuSurfRefSetArray(CUsurfref handle, CUarray array, unsigned flags);
CUresult cuSurfRefGetArray(CUarray* array, CUsurfref handle);
}
