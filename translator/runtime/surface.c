// Addresses in surfaces, and stores that convert to a surface's format.
#include "translator/runtime/texel.h"

// The address of an access of `bytes`, or zero if it is to be left out. `x` counts bytes unless it
// is scaled, and `z` is a slice or a layer.
[[gnu::always_inline]] uint64_t __ptxd_surface_address(uint64_t surface, int32_t x, int32_t y,
                                                       int32_t z, int32_t bytes, int32_t is_scaled,
                                                       int32_t boundary) {
  const Descriptor s = (Descriptor)surface;
  const int32_t shift = __builtin_ctz(bytes);
  if (!is_scaled) x >>= shift;
  const int32_t width = (int32_t)(s->size[0] * s->channel_bytes * s->channels) >> shift;
  const int32_t height = s->size[1], depth = s->size[2] * s->layers;
  if (boundary == kBoundaryClamp) {
    x = Clamp(x, 0, width - 1);
    y = Clamp(y, 0, height - 1);
    z = Clamp(z, 0, depth - 1);
  }
  if ((uint32_t)x >= (uint32_t)width || (uint32_t)y >= (uint32_t)height ||
      (uint32_t)z >= (uint32_t)depth) {
    if (boundary == kBoundaryTrap) __builtin_trap();
    return 0;
  }
  return s->data + (uint64_t)(uint32_t)(z * height + y) * s->pitch + ((uint32_t)x << shift);
}

// To a channel of 8 or 16 bits. What does not fit saturates.
INLINE uint32_t Narrow(Descriptor s, uint32_t value) {
  const int32_t most = (1 << (8 * s->channel_bytes - 1)) - 1;
  if (s->encoding == kTexelUnsigned) return __builtin_elementwise_min(value, 2U * most + 1);
  if (s->encoding == kTexelSigned) return Clamp(value, -most - 1, most);
  const float number = AsFloat(value);
  if (s->encoding == kTexelFloat) return __builtin_bit_cast(uint16_t, (_Float16)number);
  if (number != number) return 0;
  return (int32_t)__builtin_rintf(ClampFloat(number, s->encoding == kTexelSnorm ? -1 : 0, 1) *
                                  NormalOne(s));
}

[[gnu::noinline]] void __ptxd_surface_store(uint64_t surface, int32_t x, int32_t y, int32_t z,
                                            int32_t boundary, Words values) {
  const Descriptor s = (Descriptor)surface;
  const uint32_t bytes = s->channel_bytes;
  // A reference that is not bound has no channels.
  const uint32_t texel_bytes = __builtin_elementwise_max(bytes * s->channels, 1U);
  const uint64_t at = __ptxd_surface_address(surface, x, y, z, texel_bytes, true, boundary);
  if (at == 0) return;
  for (uint32_t i = 0; i < s->channels; ++i, values = values.yzwx) {
    if (bytes == 4) {
      AT(uint32_t, at + 4 * i) = values.x;
    } else if (bytes == 2) {
      AT(uint16_t, at + 2 * i) = Narrow(s, values.x);
    } else {
      AT(uint8_t, at + i) = Narrow(s, values.x);
    }
  }
}
