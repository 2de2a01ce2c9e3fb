// Heat spreading over a plate: a five-point stencil with pitched memory, a shared-memory tile and
// weights in constant memory, timed with events.
#include <cmath>
#include <utility>
#include <vector>

#include "check.cuh"

constexpr int kWidth = 70, kHeight = 45, kSteps = 10, kTile = 16;

struct Weights {
  float self, neighbour;
};
__constant__ Weights weights;

// The plate's edge stays at zero.
__global__ void Step(const float* from, float* to, size_t stride) {
  __shared__ float tile[kTile + 2][kTile + 2];
  const int left = blockIdx.x * kTile, top = blockIdx.y * kTile;
  for (int i = threadIdx.y * kTile + threadIdx.x; i < (kTile + 2) * (kTile + 2);
       i += kTile * kTile) {
    const int x = left + i % (kTile + 2) - 1, y = top + i / (kTile + 2) - 1;
    const bool inside = x >= 0 && x < kWidth && y >= 0 && y < kHeight;
    tile[i / (kTile + 2)][i % (kTile + 2)] = inside ? from[y * stride + x] : 0;
  }
  __syncthreads();
  const int x = threadIdx.x + 1, y = threadIdx.y + 1;
  if (left + x > kWidth || top + y > kHeight) return;
  const float around = tile[y][x - 1] + tile[y][x + 1] + tile[y - 1][x] + tile[y + 1][x];
  to[(top + y - 1) * stride + left + x - 1] =
      weights.self * tile[y][x] + weights.neighbour * around;
}

std::vector<float> StepOnHost(const std::vector<float>& from, Weights w) {
  const auto at = [&](int x, int y) {
    return x >= 0 && x < kWidth && y >= 0 && y < kHeight ? from[y * kWidth + x] : 0;
  };
  std::vector<float> to;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      const float around = at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1);
      to.push_back(w.self * at(x, y) + w.neighbour * around);
    }
  }
  return to;
}

int main() {
  const Weights w{0.2f, 0.2f};
  std::vector<float> plate(kWidth * kHeight), result(plate.size());
  for (size_t i = 0; i < plate.size(); ++i) plate[i] = i * 7919 % 101;

  constexpr size_t kRowBytes = kWidth * sizeof(float);
  float *now, *next;
  size_t pitch;
  CHECK(cudaMallocPitch(&now, &pitch, kRowBytes, kHeight));
  CHECK(cudaMallocPitch(&next, &pitch, kRowBytes, kHeight));
  CHECK(cudaMemcpy2D(now, pitch, plate.data(), kRowBytes, kRowBytes, kHeight,
                     cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyToSymbol(weights, &w, sizeof w));

  cudaEvent_t start, end;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  CHECK(cudaEventRecord(start));
  const dim3 grid((kWidth + kTile - 1) / kTile, (kHeight + kTile - 1) / kTile);
  for (int step = 0; step < kSteps; ++step) {
    Step<<<grid, dim3(kTile, kTile)>>>(now, next, pitch / sizeof(float));
    CHECK(cudaGetLastError());
    std::swap(now, next);
    plate = StepOnHost(plate, w);
  }
  CHECK(cudaEventRecord(end));
  CHECK(cudaEventSynchronize(end));
  float milliseconds;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  std::printf("%d steps took %.2f ms\n", kSteps, milliseconds);

  CHECK(cudaMemcpy2D(result.data(), kRowBytes, now, pitch, kRowBytes, kHeight,
                     cudaMemcpyDeviceToHost));
  CHECK(cudaFree(now));
  CHECK(cudaFree(next));
  size_t right = 0;
  for (size_t i = 0; i < plate.size(); ++i) right += std::fabs(result[i] - plate[i]) < 1e-3f;
  return Report("temperatures", right, plate.size());
}
