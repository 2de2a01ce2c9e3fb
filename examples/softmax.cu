// Softmax over the rows of a matrix, as in attention: a template kernel with warp shuffles and
// dynamic shared memory, fed from pinned memory on two streams.
#include <cmath>

#include "check.cuh"

constexpr int kRows = 16, kColumns = 300, kStreams = 2;

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

// Gives every thread of the block the result.
template <int kThreads, typename Combine>
__device__ float Reduce(float value, Combine combine) {
  __shared__ float of_warp[kThreads / 32];
  for (int distance = 16; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffff, value, distance));
  }
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (int warp = 1; warp < kThreads / 32; ++warp) value = combine(value, of_warp[warp]);
  return value;
}

template <int kThreads>
__global__ void __launch_bounds__(kThreads) Softmax(float* matrix, int columns) {
  extern __shared__ float powers[];
  float* row = matrix + blockIdx.x * columns;
  float most = -INFINITY, sum = 0;
  for (int i = threadIdx.x; i < columns; i += kThreads) most = fmaxf(most, row[i]);
  most = Reduce<kThreads>(most, Max());
  for (int i = threadIdx.x; i < columns; i += kThreads) sum += powers[i] = expf(row[i] - most);
  sum = Reduce<kThreads>(sum, Sum());
  for (int i = threadIdx.x; i < columns; i += kThreads) row[i] = powers[i] / sum;
}

float Logit(int row, int column) { return 90 + 10 * std::sin(row * 1.7f + column * 0.37f); }

int main() {
  constexpr int kPart = kRows / kStreams * kColumns;
  float* host;
  CHECK(cudaMallocHost(&host, kRows * kColumns * sizeof(float)));
  for (int i = 0; i < kRows * kColumns; ++i) host[i] = Logit(i / kColumns, i % kColumns);

  cudaStream_t streams[kStreams];
  for (int s = 0; s < kStreams; ++s) {
    float* part;
    CHECK(cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking));
    CHECK(cudaMallocAsync(&part, kPart * sizeof(float), streams[s]));
    CHECK(cudaMemcpyAsync(part, host + s * kPart, kPart * sizeof(float), cudaMemcpyHostToDevice,
                          streams[s]));
    Softmax<128><<<kRows / kStreams, 128, kColumns * sizeof(float), streams[s]>>>(part, kColumns);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpyAsync(host + s * kPart, part, kPart * sizeof(float), cudaMemcpyDeviceToHost,
                          streams[s]));
    CHECK(cudaFreeAsync(part, streams[s]));
  }
  for (cudaStream_t stream : streams) {
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaStreamDestroy(stream));
  }

  size_t right = 0;
  for (int row = 0; row < kRows; ++row) {
    double sum = 0;
    for (int i = 0; i < kColumns; ++i) sum += std::exp(double{Logit(row, i)});
    for (int i = 0; i < kColumns; ++i) {
      const double expected = std::exp(double{Logit(row, i)}) / sum;
      right += std::fabs(host[row * kColumns + i] - expected) < 1e-5 * expected;
    }
  }
  CHECK(cudaFreeHost(host));
  return Report("probabilities", right, kRows * kColumns);
}
