// Token generation: 4-bit weights times 8-bit activations, a warp to a row of n. A group of weights
// has 18 bytes, so its words are aligned to two bytes only.
#include "portable.h"

struct Weights {
  Half scale;
  unsigned short nibbles[8];
};
struct Activations {
  Half scale, sum;
  int bytes[8];
};

KERNEL __launch_bounds__(256)
    matvec_q4(const Weights* __restrict__ w, const Activations* __restrict__ x,
              float* __restrict__ out, int n) {
  const int row = BlockX() * 8 + Thread() / 32, lane = Thread() % 32, groups = n / 32;
  w += long(row) * groups;
  float sum = 0;
  ROLLED for (int g = lane / 2; g < groups; g += 16) {
    int exact = 0;
    UNROLL for (int i = 0; i < 2; ++i) {
      const int word = lane % 2 * 2 + i;
      const int packed = w[g].nibbles[2 * word] | w[g].nibbles[2 * word + 1] << 16;
      exact = Dot4(packed & 0x0f0f0f0f, x[g].bytes[word], exact);
      exact = Dot4(packed >> 4 & 0x0f0f0f0f, x[g].bytes[word + 4], exact);
    }
    sum += float(w[g].scale) * (exact * float(x[g].scale) - 4 * float(x[g].sum));
  }
  sum = WarpSum(sum);
  if (lane == 0) out[row] = sum;
}
