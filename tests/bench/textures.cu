// Pairs of kernels that give the same results with a texture and without. It needs no CUDA headers.
#define DEVICE static inline __attribute__((device, always_inline))
#define KERNEL(name)                                                \
  extern "C" __attribute__((global, launch_bounds(256))) void name( \
      unsigned long long texture, const float* in, float* out, int width, int height)

// Each runs 16 blocks of 256 threads.
#define FOR_EACH(i)                                                       \
  _Pragma("nounroll") for (int i = __nvvm_read_ptx_sreg_ctaid_x() * 256 + \
                                   __nvvm_read_ptx_sreg_tid_x();          \
                           i < width * height; i += 16 * 256)

KERNEL(linear_by_hand) { FOR_EACH(i) out[i] = 2 * in[i]; }

KERNEL(linear) {
  FOR_EACH(i) {
    float r, g, b, a;
    asm("tex.1d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5}];"
        : "=f"(r), "=f"(g), "=f"(b), "=f"(a)
        : "l"(texture), "r"(i));
    out[i] = 2 * r;
  }
}

// Multiples of a quarter, so that weights of 8 bits are exact.
DEVICE float X(int i) { return (i & 127) * 1.25f; }
DEVICE float Y(int i) { return (i >> 7) * 0.75f; }
DEVICE int Clamp(int i, int size) { return i < 0 ? 0 : i < size ? i : size - 1; }

KERNEL(bilinear_by_hand) {
  FOR_EACH(i) {
    const float x = X(i) - 0.5f, y = Y(i) - 0.5f;
    const float left = __builtin_floorf(x), top = __builtin_floorf(y), a = x - left, b = y - top;
    const int x0 = Clamp(left, width), x1 = Clamp((int)left + 1, width);
    const int y0 = Clamp(top, height) * width, y1 = Clamp((int)top + 1, height) * width;
    const float above = in[y0 + x0] + a * (in[y0 + x1] - in[y0 + x0]);
    const float below = in[y1 + x0] + a * (in[y1 + x1] - in[y1 + x0]);
    out[i] = above + b * (below - above);
  }
}

KERNEL(bilinear) {
  FOR_EACH(i) {
    float r, g, b, a;
    asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
        : "=f"(r), "=f"(g), "=f"(b), "=f"(a)
        : "l"(texture), "f"(X(i)), "f"(Y(i)));
    out[i] = r;
  }
}
