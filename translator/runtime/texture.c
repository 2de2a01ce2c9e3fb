// Texture fetches in software, as the CUDA programming guide defines them. The commonest cases are
// inlined, and all others are one call.
#include "translator/runtime/texel.h"

// One level of a texture, and how this fetch addresses it.
typedef struct {
  Descriptor texture, sampler;
  uint64_t data;
  uint32_t pitch;
  Integers size, modes;
  // Of a cube that is filtered across its edges, the face. Otherwise negative.
  int32_t seamless_face;
  uint32_t layer;
} Level;

INLINE Words LoadChannels(uint64_t at, uint32_t channel_bytes, uint32_t bytes) {
  Words raw = 0;
  if (bytes == 4) {
    raw.x = AT(uint32_t, at);
  } else if (bytes == 16) {
    raw = AT(Words, at);
  } else if (bytes == 8) {
    raw.xy = AT(Words2, at);
  } else {
    raw.x = bytes == 2 ? AT(uint16_t, at) : AT(uint8_t, at);
  }
  if (channel_bytes == 1) return raw.xxxx >> (Words){0, 8, 16, 24} & 0xff;
  return channel_bytes == 2 ? raw.xxyy >> (Words){0, 16, 0, 16} & 0xffff : raw;
}

INLINE float FromSrgb(float c) {
  const float curve =
      __builtin_amdgcn_exp2f(2.4F * __builtin_amdgcn_logf((c + 0.055F) * (1 / 1.055F)));
  return c <= 0.04045F ? c * (1 / 12.92F) : c == 1 ? 1 : curve;
}

INLINE uint32_t FromHalf(uint32_t bits) {
  return AsBits(__builtin_bit_cast(_Float16, (uint16_t)bits));
}

// Channels that the format lacks are zero.
INLINE Words ReadTexel(Descriptor t, uint64_t row, uint32_t x) {
  const uint32_t channel_bytes = t->channel_bytes, bytes = channel_bytes * t->channels;
  const uint32_t encoding = t->encoding;
  Words c = LoadChannels(row + (uint64_t)x * bytes, channel_bytes, bytes);
  if (channel_bytes == 4 || encoding == kTexelUnsigned) return c;
  if (encoding == kTexelFloat) {
    return (Words){FromHalf(c.x), FromHalf(c.y), FromHalf(c.z), FromHalf(c.w)};
  }
  const int32_t spare = 32 - 8 * (int32_t)channel_bytes;
  if (encoding != kTexelUnorm) c = (Words)((Integers)(c << spare) >> spare);
  if (encoding == kTexelSigned) return c;
  // With one step of Newton's method, the product is the correctly rounded quotient.
  const Floats one = NormalOne(t), inverse = __builtin_amdgcn_rcpf(one.x);
  const Floats whole = __builtin_convertvector((Integers)c, Floats);
  Floats f = whole * inverse;
  f = __builtin_elementwise_fma(__builtin_elementwise_fma(-f, one, whole), inverse, f);
  f = __builtin_elementwise_max(f, (Floats)-1);
  if (t->flags & kTextureSrgb) f = (Floats){FromSrgb(f.x), FromSrgb(f.y), FromSrgb(f.z), f.w};
  return (Words)f;
}

INLINE int32_t FaceOf(Floats d) {
  const Floats a = __builtin_elementwise_abs(d);
  if (a.z >= a.x && a.z >= a.y) return 4 + (d.z < 0);
  return a.y >= a.x ? 2 + (d.y < 0) : d.x < 0;
}

// A direction as the face sees it: across, down, and outwards.
INLINE Floats OnFace(int32_t face, Floats d) {
  const float sign = face & 1 ? -1 : 1;
  if (face < 2) return (Floats){-sign * d.z, -d.y, sign * d.x, 0};
  return face < 4 ? (Floats){d.x, sign * d.z, sign * d.y, 0}
                  : (Floats){sign * d.x, -d.y, sign * d.z, 0};
}

INLINE Floats OffFace(int32_t face, Floats f) {
  const float sign = face & 1 ? -1 : 1;
  if (face < 2) return (Floats){sign * f.z, -f.y, -sign * f.x, 0};
  return face < 4 ? (Floats){f.x, sign * f.z, sign * f.y, 0}
                  : (Floats){sign * f.x, -f.y, sign * f.z, 0};
}

// Moves a texel that is just outside its face to the face beside it, which it returns. In half
// texels from the cube's centre, all numbers are integers. A corner takes a texel beside it.
INLINE int32_t CrossEdge(int32_t face, int32_t size, Integers* at) {
  const int32_t last = size - 1;
  if ((uint32_t)at->x >= (uint32_t)size) at->y = Clamp(at->y, 0, last);
  const Floats direction = OffFace(face, (Floats){2 * at->x - last, 2 * at->y - last, size, 0});
  face = FaceOf(direction);
  const Floats seen = OnFace(face, direction);
  at->x = Clamp(((int32_t)seen.x + last) >> 1, 0, last);
  at->y = Clamp(((int32_t)seen.y + last) >> 1, 0, last);
  return face;
}

// Negative for the border.
INLINE int32_t Address(int32_t i, int32_t size, int32_t mode) {
  if ((uint32_t)i < (uint32_t)size) return i;
  if (mode == kAddressClamp) return i < 0 ? 0 : size - 1;
  if (mode > kAddressMirror) return -1;
  const int32_t period = mode == kAddressMirror ? 2 * size : size;
  i %= period;
  if (i < 0) i += period;
  return i < size ? i : period - 1 - i;
}

INLINE Words Texel(const Level* level, Integers at) {
  const Integers size = level->size;
  uint32_t layer = level->layer;
  if (level->seamless_face >= 0) layer += CrossEdge(level->seamless_face, size.x, &at);
  const int32_t x = Address(at.x, size.x, level->modes.x);
  const int32_t y = Address(at.y, size.y, level->modes.y);
  const int32_t z = Address(at.z, size.z, level->modes.z);
  if ((x | y | z) < 0) {
    const Descriptor s = level->sampler;
    return (Words){s->border[0], s->border[1], s->border[2], s->border[3]};
  }
  const uint32_t row = (layer + z) * size.y + y;
  return ReadTexel(level->texture, level->data + (uint64_t)row * level->pitch, x);
}

// Where a coordinate lies, in 256ths of a texel. If it is filtered, from the first texel's centre.
INLINE int32_t Place(float x, int32_t offset, int32_t size, int32_t mode, bool is_normalized,
                     bool filters, bool gathers) {
  if (mode <= kAddressMirror) {
    const float whole = __builtin_floorf(x);
    // Infinity and NaN become zero.
    x = ClampFloat(x - whole, 0, 0x1.fffffep-1F);
    if (mode == kAddressMirror && whole * 0.5F > __builtin_floorf(whole * 0.5F)) {
      x = 1 - x;
      offset = -offset;
    }
  }
  if (x != x) x = 0;
  const float texels = ClampFloat(is_normalized ? x * (float)size : x, -0x1p22F, 0x1p22F);
  const float fine = texels * 256;
  const int32_t place =
      (int32_t)(filters ? __builtin_rintf(fine) : __builtin_floorf(fine)) + offset * 256;
  if (!filters) return mode == kAddressClampOgl ? Clamp(place, 0, size * 256 - 1) : place;
  if (mode == kAddressClampOgl) return Clamp(place, 0, size * 256) - 128;
  return mode == kAddressClamp && !gathers ? Clamp(place - 128, 0, (size - 1) * 256) : place - 128;
}

INLINE int32_t Extent(uint32_t size, uint32_t level) {
  return __builtin_elementwise_max((int32_t)(size >> level), 1);
}

// Offsets are four bits each, with a sign.
INLINE Integers UnpackOffsets(uint32_t offsets) {
  return (Integers)((Words)offsets << (Words){28, 24, 20, 0}) >> 28;
}

[[gnu::noinline]] Words __ptxd_texture_sample(uint64_t texture, uint64_t sampler, uint32_t form,
                                              Words coordinates, uint32_t layer, float lod,
                                              uint32_t offsets) {
  const Descriptor t = (Descriptor)texture, s = (Descriptor)sampler;
  if (t->data == 0) return 0;
  const uint32_t axes = form & kFetchAxes;
  const bool gathers = form & kFetchGather, in_texels = form & kFetchIntegers;
  const bool is_cube = form & kFetchCube;
  const bool may_filter = !in_texels && !gathers && t->encoding >= kTexelUnorm;
  const bool filters = may_filter && (s->flags & kTextureFilters);
  const bool is_normalized = is_cube || (!in_texels && (t->flags & kTextureNormalized) &&
                                         !(s->flags & kTextureForcesUnnormalized));
  Level level = {.texture = t, .sampler = s, .seamless_face = -1};
  level.modes = (Integers){s->address_modes[0], s->address_modes[1], s->address_modes[2], 0};
  if (!is_normalized) level.modes = level.modes <= kAddressMirror ? kAddressClamp : level.modes;

  Floats x = (Floats)coordinates;
  level.layer = __builtin_elementwise_min(layer, t->layers - 1);
  if (is_cube) {
    if (t->layers < 6) return 0;
    const int32_t face = FaceOf(x);
    x = OnFace(face, x);
    x = (Floats){x.x / x.z + 1, x.y / x.z + 1, 0, 0} * 0.5F;
    level.layer = __builtin_elementwise_min(layer, t->layers / 6 - 1) * 6;
    if (t->flags & kTextureSeamless) level.modes = kAddressClamp;
    if ((t->flags & kTextureSeamless) && (filters || gathers)) {
      level.seamless_face = face;
      level.modes.xy = kAddressClampOgl;
    } else {
      level.layer += face;
    }
  }

  // In 256ths of a level.
  int32_t depth = 0;
  if (t->levels > 1 && !gathers) {
    lod = ClampFloat(lod + t->level_bias, t->min_level, t->max_level);
    lod = ClampFloat(lod, 0, (float)(t->levels - 1));
    depth = may_filter && (t->flags & kTextureFiltersLevels) ? (int32_t)__builtin_rintf(lod * 256)
                                                             : (int32_t)(lod + 0.5F) * 256;
  }

  const Integers offset = UnpackOffsets(offsets);
  // It starts as -0, which changes no number that it is added to.
  Floats sum = -0.0F;
  for (int32_t index = depth >> 8; index <= (depth + 255) >> 8; ++index) {
    level.size = (Integers){Extent(t->size[0], index), Extent(t->size[1], index),
                            Extent(t->size[2], index), 1};
    level.data = t->level_data[index];
    const uint32_t row_bytes = level.size.x * t->channel_bytes * t->channels;
    level.pitch = index == 0 ? t->pitch : __builtin_align_up(row_bytes, kArrayRowAlignment);
    Integers first = 0, weights = 0;
#pragma unroll
    for (uint32_t axis = 0; axis < 3; ++axis) {
      if (axis >= axes) continue;
      if (in_texels) {
        first[axis] = __builtin_elementwise_add_sat((int32_t)coordinates[axis], offset[axis]);
        continue;
      }
      const int32_t place = Place(x[axis], offset[axis], level.size[axis], level.modes[axis],
                                  is_normalized, filters || gathers, gathers);
      first[axis] = place >> 8;
      if (filters) weights[axis] = place & 255;
    }

    const int32_t level_weight = index == depth >> 8 ? 256 - (depth & 255) : depth & 255;
    const uint32_t corners = gathers ? 4 : filters ? 1 << axes : 1;
    for (uint32_t corner = 0; corner < corners; ++corner) {
      const Integers step = (Integers)corner >> (Integers){0, 1, 2, 3} & 1;
      const Integers parts = step != 0 ? weights : 256 - weights;
      const float weight = (float)(parts.x * parts.y * parts.z) * (float)level_weight * 0x1p-32F;
      // A texel with no weight is not read, so an infinity there does not make a NaN.
      if (weight == 0 && !gathers) continue;
      const Words texel = Texel(&level, first + step);
      if (gathers) {
        const uint32_t channel = form >> kFetchChannelShift;
        const uint32_t value =
            channel < 2 ? (channel == 0 ? texel.x : texel.y) : (channel == 2 ? texel.z : texel.w);
        // Counter-clockwise from the lower left, with y downwards.
        sum = (Floats)((Words){2, 3, 1, 0} == corner ? value : (Words)sum);
      } else if (weight == 1) {
        sum = (Floats)texel;
      } else {
        sum = __builtin_elementwise_fma((Floats)weight, (Floats)texel, sum);
      }
    }
  }
  return (Words)sum;
}

INLINE float SquaredLength(Descriptor t, uint32_t form, Floats at, Floats d) {
  if (form & kFetchCube) {
    const int32_t face = FaceOf(at);
    at = OnFace(face, at);
    d = OnFace(face, d);
    d = (d - at * (d.z / at.z)) * (0.5F / at.z);
    d.z = 0;
  }
  if ((form & kFetchCube) || (t->flags & kTextureNormalized)) {
    d *= (Floats){t->size[0], t->size[1], t->size[2], 0};
  }
  return d.x * d.x + d.y * d.y + d.z * d.z;
}

// The level at which the longer gradient spans one texel.
[[gnu::noinline]] float __ptxd_texture_level(uint64_t texture, uint32_t form, Words coordinates,
                                             Words dx, Words dy) {
  const Descriptor t = (Descriptor)texture;
  const float longer = __builtin_fmaxf(SquaredLength(t, form, (Floats)coordinates, (Floats)dx),
                                       SquaredLength(t, form, (Floats)coordinates, (Floats)dy));
  return 0.5F * __builtin_amdgcn_logf(longer);
}

// tex.1d with an integer coordinate, and nothing else.
[[gnu::always_inline]] Words __ptxd_texture_fetch(uint64_t texture, uint32_t x) {
  const Descriptor t = (Descriptor)texture;
  const uint64_t data = t->data;
  if (x < t->width_of_words[0]) return (Words){AT(uint32_t, data + x * 4), 0, 0, 0};
  if (x < t->width_of_words[2]) return AT(Words, data + x * 16);
  if (x < t->width_of_words[1])
    return __builtin_shufflevector(AT(Words2, data + x * 8), (Words2)0, 0, 1, 2, 3);
  return __ptxd_texture_sample(texture, texture, 1 | kFetchIntegers, (Words){x, 0, 0, 0}, 0, 0, 0);
}

INLINE float Blend(float a, float b, int32_t place) {
  const float weight = (float)(place & 255) * 0x1p-8F;
  return (place & 255) == 0 ? a : __builtin_fmaf(weight, b, (1 - weight) * a);
}

// tex.2d with floats as coordinates, and nothing else.
[[gnu::always_inline]] Words __ptxd_texture_2d(uint64_t texture, uint32_t x_bits, uint32_t y_bits) {
  const Descriptor t = (Descriptor)texture;
  const uint64_t data = t->data;
  const uint32_t pitch = t->pitch;
  const float x = AsFloat(x_bits) * t->scale[0], y = AsFloat(y_bits) * t->scale[1];
  const float x_limit = t->limit[0], y_limit = t->limit[1];
  if (t->path == kPathBilinear) {
    const uint32_t u = (int32_t)__builtin_rintf(ClampFloat(x, 128, x_limit)) - 128;
    const uint32_t v = (int32_t)__builtin_rintf(ClampFloat(y, 128, y_limit)) - 128;
    const uint32_t left = (u >> 8) * 4, right = ((u + 255) >> 8) * 4;
    const uint32_t top = (v >> 8) * pitch, bottom = ((v + 255) >> 8) * pitch;
    const float above = Blend(AT(float, data + (top + left)), AT(float, data + (top + right)), u);
    const float below =
        Blend(AT(float, data + (bottom + left)), AT(float, data + (bottom + right)), u);
    return (Words){AsBits(Blend(above, below, v)), 0, 0, 0};
  }
  if (t->path == kPathPoint) {
    const uint32_t u = ClampFloat(x, 0, x_limit), v = ClampFloat(y, 0, y_limit);
    return (Words){AT(uint32_t, data + (v * pitch + u * 4)), 0, 0, 0};
  }
  return __ptxd_texture_sample(texture, texture, 2, (Words){x_bits, y_bits, 0, 0}, 0, 0, 0);
}
