// What the code for textures and for surfaces shares.
#pragma once

#include <stdint.h>

#include "proto/texture.h"
#include "translator/runtime/image.h"

#define INLINE [[gnu::always_inline]] static inline
#define AT(type, address) (*(__attribute__((address_space(1))) type*)(address))

// No kernel writes a descriptor, so the scalar unit may load it.
typedef const __attribute__((address_space(4))) struct TextureDescriptor* Descriptor;

typedef uint32_t Words2 __attribute__((ext_vector_type(2)));
typedef uint32_t Words __attribute__((ext_vector_type(4)));
typedef int32_t Integers __attribute__((ext_vector_type(4)));
typedef float Floats __attribute__((ext_vector_type(4)));

INLINE float AsFloat(uint32_t bits) { return __builtin_bit_cast(float, bits); }
INLINE uint32_t AsBits(float value) { return __builtin_bit_cast(uint32_t, value); }

INLINE int32_t Clamp(int32_t value, int32_t low, int32_t high) {
  return __builtin_elementwise_min(__builtin_elementwise_max(value, low), high);
}

// A NaN becomes `low`.
INLINE float ClampFloat(float value, float low, float high) {
  return __builtin_fminf(__builtin_fmaxf(value, low), high);
}

// The integer that stands for 1.0 in a normalised channel.
INLINE float NormalOne(Descriptor t) {
  return (float)((1U << (8 * t->channel_bytes - (t->encoding == kTexelSnorm))) - 1);
}
