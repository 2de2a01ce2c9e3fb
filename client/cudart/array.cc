// Arrays, their formats, and the copies that name a place in one by bytes and rows.
#include <algorithm>
#include <bit>

#include "client/cudart/calls.h"
#include "client/cudart/entry.h"
#include "client/cudart/texture.h"

namespace ptxd::cudart {
namespace {

// Values of cudaChannelFormatKind. The normalised kinds are in the order of the driver's formats.
constexpr int kSigned = 0, kUnsigned = 1, kFloat = 2, kNv12 = 4, kFirstNormalized = 5,
              kFirstCompressed = 17, kPacked = 31;

struct PlainFormat {
  CUarray_format format;
  int kind, bits;
};

constexpr PlainFormat kPlainFormats[] = {{CU_AD_FORMAT_UNSIGNED_INT8, kUnsigned, 8},
                                         {CU_AD_FORMAT_UNSIGNED_INT16, kUnsigned, 16},
                                         {CU_AD_FORMAT_UNSIGNED_INT32, kUnsigned, 32},
                                         {CU_AD_FORMAT_SIGNED_INT8, kSigned, 8},
                                         {CU_AD_FORMAT_SIGNED_INT16, kSigned, 16},
                                         {CU_AD_FORMAT_SIGNED_INT32, kSigned, 32},
                                         {CU_AD_FORMAT_HALF, kFloat, 16},
                                         {CU_AD_FORMAT_FLOAT, kFloat, 32}};

CUresult ToShape(const cudaChannelFormatDesc* format, cudaExtent extent, unsigned flags,
                 CUDA_ARRAY3D_DESCRIPTOR* shape) {
  PTXD_REQUIRE(format != nullptr);
  *shape = {.Width = extent.width, .Height = extent.height, .Depth = extent.depth, .Flags = flags};
  return ToDriverFormat(*format, &shape->Format, &shape->NumChannels);
}

// An array, or memory if `array` is null.
struct Side {
  CUarray array = nullptr;
  const void* memory = nullptr;
  size_t x = 0, y = 0, pitch = 0;
};

CUresult CopyRectangle(const Side& to, const Side& from, size_t width, size_t height,
                       cudaMemcpyKind kind, CUstream stream) {
  return CopyBytes({from.array,
                    {from.x, from.y},
                    {from.memory, from.pitch},
                    to.array,
                    {to.x, to.y},
                    {to.memory, to.pitch},
                    {width, height, 1},
                    kind},
                   stream);
}

// The bytes go on from the end of an array's row to the start of the next.
CUresult CopyRun(Side to, Side from, size_t size, cudaMemcpyKind kind, CUstream stream) {
  for (Side* side : {&to, &from}) {
    if (side->array == nullptr) continue;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    PTXD_TRY(cuArray3DGetDescriptor_v2(&shape, side->array));
    side->pitch = shape.Width * TexelBytes(shape);
    const size_t rows = std::max<size_t>(shape.Height, 1);
    PTXD_REQUIRE(side->x < side->pitch && side->y < rows &&
                 size <= (rows - side->y) * side->pitch - side->x);
  }
  if (to.array == nullptr) to.pitch = from.pitch;
  if (from.array == nullptr) from.pitch = to.pitch;
  if (to.pitch == 0) return CUDA_ERROR_INVALID_HANDLE;
  while (size != 0) {
    const size_t width = std::min({size, to.pitch - to.x, from.pitch - from.x});
    const size_t height = width == to.pitch && width == from.pitch ? size / width : 1;
    PTXD_TRY(CopyRectangle(to, from, width, height, kind, stream));
    size -= width * height;
    for (Side* side : {&to, &from}) {
      if (side->array == nullptr) {
        side->memory = static_cast<const char*>(side->memory) + width * height;
      } else {
        side->x += width * height;
        side->y += side->x / side->pitch;
        side->x %= side->pitch;
      }
    }
  }
  return CUDA_SUCCESS;
}

}  // namespace

cudaChannelFormatDesc ToRuntimeFormat(CUarray_format format, unsigned channels) {
  const auto* plain = std::ranges::find(kPlainFormats, format, &PlainFormat::format);
  const int index = format - CU_AD_FORMAT_UNORM_INT8X1;
  const auto [same, kind, bits] =
      plain != std::end(kPlainFormats)
          ? *plain
          : PlainFormat{format, kFirstNormalized + index, 8 + index / 3 % 2 * 8};
  return {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0, kind};
}

CUresult ToDriverFormat(const cudaChannelFormatDesc& given, CUarray_format* format,
                        unsigned* channels) {
  *channels = (given.x != 0) + (given.y != 0) + (given.z != 0) + (given.w != 0);
  // The driver refuses these by name.
  if (given.f == kNv12) return Put(format, CU_AD_FORMAT_NV12);
  if (given.f == kPacked) return Put(format, CU_AD_FORMAT_UNORM_INT_101010_2);
  if (given.f >= kFirstCompressed && given.f < kPacked) return Put(format, CU_AD_FORMAT_BC1_UNORM);
  const auto* plain = std::ranges::find_if(
      kPlainFormats, [&](auto each) { return each.kind == given.f && each.bits == given.x; });
  if (plain != std::end(kPlainFormats)) {
    *format = plain->format;
  } else if (given.f >= kFirstNormalized && given.f < kFirstCompressed) {
    *format = static_cast<CUarray_format>(CU_AD_FORMAT_UNORM_INT8X1 + given.f - kFirstNormalized);
  } else {
    return cudaErrorInvalidChannelDescriptor;
  }
  const cudaChannelFormatDesc back = ToRuntimeFormat(*format, *channels);
  const bool agrees =
      back.x == given.x && back.y == given.y && back.z == given.z && back.w == given.w;
  return agrees && std::has_single_bit(*channels) ? CUDA_SUCCESS
                                                  : cudaErrorInvalidChannelDescriptor;
}

size_t TexelBytes(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  return size_t{shape.NumChannels} * ToRuntimeFormat(shape.Format, shape.NumChannels).x / 8;
}

CUresult Malloc3DArray(CUarray* array, const cudaChannelFormatDesc* format, cudaExtent extent,
                       unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  PTXD_TRY(ToShape(format, extent, flags, &shape));
  return cuArray3DCreate_v2(array, &shape);
}

CUresult MallocArray(CUarray* array, const cudaChannelFormatDesc* format, size_t width,
                     size_t height, unsigned flags) {
  return Malloc3DArray(array, format, {width, height, 0}, flags);
}

CUresult MallocMipmappedArray(CUmipmappedArray* mipmap, const cudaChannelFormatDesc* format,
                              cudaExtent extent, unsigned levels, unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  PTXD_TRY(ToShape(format, extent, flags, &shape));
  return cuMipmappedArrayCreate(mipmap, &shape, levels);
}

CUresult FreeArray(CUarray array) {
  return array != nullptr ? cuArrayDestroy(array) : CUDA_SUCCESS;
}

CUresult FreeMipmappedArray(CUmipmappedArray mipmap) {
  return mipmap != nullptr ? cuMipmappedArrayDestroy(mipmap) : CUDA_SUCCESS;
}

CUresult ArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags,
                      CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  PTXD_TRY(cuArray3DGetDescriptor_v2(&shape, array));
  Put(format, ToRuntimeFormat(shape.Format, shape.NumChannels));
  Put(extent, cudaExtent{shape.Width, shape.Height, shape.Depth});
  Put(flags, shape.Flags);
  return CUDA_SUCCESS;
}

CUresult GetChannelDesc(cudaChannelFormatDesc* format, CUarray array) {
  PTXD_REQUIRE(format != nullptr);
  return ArrayGetInfo(format, nullptr, nullptr, array);
}

CUresult Memcpy2DToArray(CUarray to, size_t x, size_t y, const void* from, size_t pitch,
                         size_t width, size_t height, cudaMemcpyKind kind, CUstream stream) {
  return CopyRectangle({to, nullptr, x, y}, {.memory = from, .pitch = pitch}, width, height, kind,
                       stream);
}

CUresult Memcpy2DFromArray(void* to, size_t pitch, CUarray from, size_t x, size_t y, size_t width,
                           size_t height, cudaMemcpyKind kind, CUstream stream) {
  return CopyRectangle({.memory = to, .pitch = pitch}, {from, nullptr, x, y}, width, height, kind,
                       stream);
}

CUresult Memcpy2DArrayToArray(CUarray to, size_t to_x, size_t to_y, CUarray from, size_t from_x,
                              size_t from_y, size_t width, size_t height, cudaMemcpyKind kind) {
  return CopyRectangle({to, nullptr, to_x, to_y}, {from, nullptr, from_x, from_y}, width, height,
                       kind, kSynchronous);
}

CUresult MemcpyToArray(CUarray to, size_t x, size_t y, const void* from, size_t size,
                       cudaMemcpyKind kind, CUstream stream) {
  return CopyRun({to, nullptr, x, y}, {.memory = from}, size, kind, stream);
}

CUresult MemcpyFromArray(void* to, CUarray from, size_t x, size_t y, size_t size,
                         cudaMemcpyKind kind, CUstream stream) {
  return CopyRun({.memory = to}, {from, nullptr, x, y}, size, kind, stream);
}

CUresult MemcpyArrayToArray(CUarray to, size_t to_x, size_t to_y, CUarray from, size_t from_x,
                            size_t from_y, size_t size, cudaMemcpyKind kind) {
  return CopyRun({to, nullptr, to_x, to_y}, {from, nullptr, from_x, from_y}, size, kind,
                 kSynchronous);
}

}  // namespace ptxd::cudart
