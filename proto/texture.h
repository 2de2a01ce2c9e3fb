// The descriptor that a texture or surface handle points to, in device memory. The shim writes it,
// and translator/runtime reads it, so this header is both C and C++.
//
// Cached code outlives the shim that asked for it, so no field may move or change its meaning.
#pragma once

// NOLINTBEGIN(modernize-*, performance-enum-size)
#include <stdint.h>

// "tex1", "sam1" and "sur1". The digit is the version of the layout.
enum { kTextureTag = 0x31786574, kSamplerTag = 0x316d6173, kSurfaceTag = 0x31727573 };

// What a channel holds. The normalised ones are integers that are read as floats.
enum { kTexelUnsigned, kTexelSigned, kTexelUnorm, kTexelSnorm, kTexelFloat };

// As PTX numbers them.
enum { kAddressWrap, kAddressMirror, kAddressClampOgl, kAddressClamp, kAddressBorder };

enum {
  kTextureNormalized = 1,
  kTextureFilters = 2,
  kTextureFiltersLevels = 4,
  kTextureSrgb = 8,
  kTextureSeamless = 16,
  kTextureForcesUnnormalized = 32,
  kTextureInLinearMemory = 64,
};

// Cases of a 2D fetch that are short enough to inline: one level of one 32-bit channel, clamped,
// of less than 4 GiB.
enum { kPathGeneral, kPathPoint, kPathBilinear };

enum { kTextureMaxLevels = 16, kArrayRowAlignment = 16 };

struct TextureDescriptor {
  uint32_t tag;
  uint32_t path;
  // Zero while a reference is not bound.
  uint64_t data;
  // The width if a texel is one, two or four 32-bit channels, and otherwise zero.
  uint32_t width_of_words[3];
  // Of the first level. A row of any other is padded to kArrayRowAlignment.
  uint32_t pitch;
  // For the inlined paths: the factor that turns a coordinate into texels, or 256ths of one if it
  // is filtered, and the greatest result that is inside the image.
  float scale[2], limit[2];

  // Unused extents are 1.
  uint32_t size[3];
  // Each face of a cube counts.
  uint32_t layers;
  // What a query gives: the count of layers or cubes, and zero if it is not layered.
  uint32_t array_size;
  uint32_t levels;
  uint32_t encoding, channel_bytes, channels;
  uint32_t flags;
  uint32_t address_modes[3];
  float level_bias, min_level, max_level;
  // The bits that a fetch gives.
  uint32_t border[4];
  uint64_t level_data[kTextureMaxLevels];
};
// NOLINTEND(modernize-*, performance-enum-size)

static_assert(sizeof(struct TextureDescriptor) == 256);
