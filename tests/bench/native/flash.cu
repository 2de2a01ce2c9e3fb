// Flash attention on the matrix units, for 128 queries and n keys with heads of 64. `kv` holds the
// keys, and then the values transposed. The weights are powers of 2, and never leave the registers.
#include "tile.h"

// AMD's sums are a second factor as they lie, and NVIDIA's a first. So the two put the queries on
// different sides. A lane has sums for kOwn queries, and shares each with the lanes in kSharers.
#ifdef __HIP__
constexpr int kOwn = 1, kSharers = kLanes - 16;
DEVICE int OwnOf(int) { return 0; }
DEVICE int QueryOf(int sum) { return ColumnOf(sum); }
DEVICE int OtherOf(int sum) { return RowOf(sum); }
DEVICE void Attend(Sums<float>& sums, Factor queries, Factor other) {
  Multiply(sums, other, queries, F16());
}
DEVICE Factor AsFactor(Sums<float> sums) {
  const auto own = __builtin_convertvector(sums, Vector<Half, kSums>);
#ifdef __GFX11__
  const auto words = __builtin_bit_cast(Vector<unsigned, 4>, own);
  const unsigned swap = Lane() < 16 ? 0 : 0x04040404;
  Factor factor;
  UNROLL for (int i = 0; i < 4; ++i) {
    const unsigned other =
        __builtin_amdgcn_permlanex16(0, words[i], 0x76543210, 0xfedcba98, false, false);
    factor[2 * i] = __builtin_amdgcn_perm(other, words[i], 0x05040100 ^ swap);
    factor[2 * i + 1] = __builtin_amdgcn_perm(other, words[i], 0x07060302 ^ swap);
  }
  return factor;
#else
  return __builtin_bit_cast(Factor, own);
#endif
}
DEVICE float Power(float x) { return __builtin_amdgcn_exp2f(x); }
#else
constexpr int kOwn = 2, kSharers = 3;
DEVICE int OwnOf(int sum) { return sum / 2 % 2; }
DEVICE int QueryOf(int sum) { return RowOf(sum); }
DEVICE int OtherOf(int sum) { return ColumnOf(sum); }
DEVICE void Attend(Sums<float>& sums, Factor queries, Factor other) {
  Multiply(sums, queries, other, F16());
}
DEVICE Factor AsFactor(const Sums<float>& sums) {
  Factor factor;
  UNROLL for (int i = 0; i < 4; ++i) {
    const __half2 pair = __floats2half2_rn(sums[2 * i], sums[2 * i + 1]);
    factor.at[i] = *reinterpret_cast<const unsigned*>(&pair);
  }
  return factor;
}
// Like AMD's, it flushes denormals.
DEVICE float Power(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif

constexpr int kRow = 128, kPadded = kRow + 16, kGroups = kLanes / 32;

DEVICE void StageRows(char* tile, const char* from, int pitch) {
  UNROLL for (int i = 0; i < 2; ++i) {
    const int row = Thread() / 8 + 32 * i, offset = Thread() % 8 * 16;
    *reinterpret_cast<Int4*>(tile + row * kPadded + offset) =
        *reinterpret_cast<const Int4*>(from + row * pitch + offset);
  }
}

struct Queries {
  Factor factors[4];
  Sums<float> out[4];
  float most[kOwn], total[kOwn];
};

DEVICE void Step(Queries& q, const char* keys, const char* values) {
  Sums<float> scores[4] = {};
  float most[kOwn];
  UNROLL for (int own = 0; own < kOwn; ++own) most[own] = q.most[own];
  UNROLL for (int j = 0; j < 4; ++j) {
    UNROLL for (int d = 0; d < 4; ++d)
        Attend(scores[j], q.factors[d], Load(keys + 16 * j * kPadded + 32 * d, kPadded));
    UNROLL for (int s = 0; s < kSums; ++s) most[OwnOf(s)] = Max(most[OwnOf(s)], scores[j][s]);
  }
  float scale[kOwn];
  UNROLL for (int own = 0; own < kOwn; ++own) {
    UNROLL for (int bit = 1; bit < kLanes; bit *= 2) {
      if (kSharers & bit) most[own] = Max(most[own], Exchange(most[own], bit));
    }
    scale[own] = Power(q.most[own] - most[own]);
    q.most[own] = most[own];
    q.total[own] *= scale[own];
  }
  UNROLL for (int d = 0; d < 4; ++d) {
    UNROLL for (int s = 0; s < kSums; ++s) q.out[d][s] *= scale[OwnOf(s)];
  }
  UNROLL for (int j = 0; j < 4; ++j) {
    UNROLL for (int s = 0; s < kSums; ++s) {
      scores[j][s] = Power(scores[j][s] - most[OwnOf(s)]);
      q.total[OwnOf(s)] += scores[j][s];
    }
    const Factor weights = AsFactor(scores[j]);
    UNROLL for (int d = 0; d < 4; ++d)
        Attend(q.out[d], weights, Load(values + 16 * d * kPadded + 32 * j, kPadded));
  }
}

KERNEL __launch_bounds__(256) flash(const char* __restrict__ queries, const char* __restrict__ kv,
                                    float* __restrict__ out, int n) {
  alignas(16) __shared__ char tiles[128 * kPadded];
  char *keys = tiles, *values = tiles + 64 * kPadded;
  StageRows(keys, queries, kRow);
  StageRows(values, queries + 64 * kRow, kRow);
  Sync();
  Queries groups[kGroups] = {};
  UNROLL for (int g = 0; g < kGroups; ++g) {
    UNROLL for (int d = 0; d < 4; ++d) groups[g].factors[d] =
        Load(tiles + 16 * (Wave() * kGroups + g) * kPadded + 32 * d, kPadded);
    UNROLL for (int own = 0; own < kOwn; ++own) groups[g].most[own] = -1e30f;
  }
  ROLLED for (int first = 0; first < n; first += 64) {
    Sync();
    StageRows(keys, kv + first * kRow, kRow);
    StageRows(values, kv + n * kRow + 2 * first, 2 * n);
    Sync();
    UNROLL for (int g = 0; g < kGroups; ++g) Step(groups[g], keys, values);
  }
  UNROLL for (int g = 0; g < kGroups; ++g) {
    Queries& q = groups[g];
    UNROLL for (int own = 0; own < kOwn; ++own) {
      UNROLL for (int bit = 1; bit < kLanes; bit *= 2) {
        if (kSharers & bit) q.total[own] += Exchange(q.total[own], bit);
      }
      q.total[own] = 1 / q.total[own];
    }
    UNROLL for (int d = 0; d < 4; ++d) {
      UNROLL for (int s = 0; s < kSums; ++s) {
        out[(16 * (Wave() * kGroups + g) + QueryOf(s)) * 64 + 16 * d + OtherOf(s)] =
            q.out[d][s] * q.total[OwnOf(s)];
      }
    }
  }
}
