// Shortest paths in a graph, by breadth-first search: managed memory, a managed variable, atomics
// and a block size from the occupancy calculator.
#include <algorithm>
#include <queue>
#include <vector>

#include "check.cuh"

constexpr int kNodes = 3000, kDegree = 3, kUnreached = -1;

__managed__ int next_size;

__global__ void Expand(const int* edges, const int* frontier, int size, int* next, int* distances) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= size * kDegree) return;
  const int from = frontier[i / kDegree], to = edges[from * kDegree + i % kDegree];
  if (atomicCAS(&distances[to], kUnreached, distances[from] + 1) == kUnreached) {
    next[atomicAdd(&next_size, 1)] = to;
  }
}

std::vector<int> SearchOnHost(const int* edges) {
  std::vector<int> distances(kNodes, kUnreached);
  distances[0] = 0;
  for (std::queue<int> waiting({0}); !waiting.empty(); waiting.pop()) {
    for (int i = 0; i < kDegree; ++i) {
      const int to = edges[waiting.front() * kDegree + i];
      if (distances[to] != kUnreached) continue;
      distances[to] = distances[waiting.front()] + 1;
      waiting.push(to);
    }
  }
  return distances;
}

int main() {
  int *edges, *frontier, *next, *distances;
  CHECK(cudaMallocManaged(&edges, kNodes * kDegree * sizeof(int)));
  for (int** array : {&frontier, &next, &distances}) {
    CHECK(cudaMallocManaged(array, kNodes * sizeof(int)));
  }
  unsigned random = 1;
  std::generate_n(edges, kNodes * kDegree,
                  [&] { return ((random = random * 69069 + 1) >> 8) % kNodes; });
  std::fill_n(distances, kNodes, kUnreached);
  frontier[0] = distances[0] = 0;

  int least_blocks, threads;
  CHECK(cudaOccupancyMaxPotentialBlockSize(&least_blocks, &threads, Expand));
  for (int size = 1; size > 0; size = next_size) {
    next_size = 0;
    Expand<<<(size * kDegree + threads - 1) / threads, threads>>>(edges, frontier, size, next,
                                                                  distances);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    std::swap(frontier, next);
  }

  const std::vector<int> expected = SearchOnHost(edges);
  size_t right = 0;
  for (int node = 0; node < kNodes; ++node) right += distances[node] == expected[node];
  for (int* array : {edges, frontier, next, distances}) CHECK(cudaFree(array));
  return Report("distances", right, kNodes);
}
