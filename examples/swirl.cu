// Enlarges and twists a small image through a texture, which filters it and mirrors it at its
// edges. Writes the picture to swirl.ppm, or to the file that the argument names.
#include <cmath>
#include <vector>

#include "check.cuh"

constexpr int kSource = 48, kPicture = 256;

// The place in the source, from 0 to 1 inside it, that a pixel shows.
__host__ __device__ float2 SourceOf(int x, int y) {
  const float u = (x + 0.5f) / kPicture - 0.5f, v = (y + 0.5f) / kPicture - 0.5f;
  const float angle = 3 * expf(-12 * (u * u + v * v));
  return {0.5f + 1.4f * (u * cosf(angle) - v * sinf(angle)),
          0.5f + 1.4f * (u * sinf(angle) + v * cosf(angle))};
}

__global__ void Swirl(cudaTextureObject_t source, cudaSurfaceObject_t picture) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const float2 at = SourceOf(x, y);
  const float4 color = tex2D<float4>(source, at.x, at.y);
  const uchar4 pixel =
      make_uchar4(rintf(color.x * 255), rintf(color.y * 255), rintf(color.z * 255), 255);
  surf2Dwrite(pixel, picture, x * sizeof pixel, y);
}

// The red that the texture should give.
float RedOnHost(const std::vector<uchar4>& source, float2 at) {
  const auto mirror = [](int i) { return i < 0 ? -1 - i : i < kSource ? i : 2 * kSource - 1 - i; };
  const float x = at.x * kSource - 0.5f, y = at.y * kSource - 0.5f;
  const int left = std::floor(x), top = std::floor(y);
  float red = 0;
  for (int j = top; j <= top + 1; ++j) {
    for (int i = left; i <= left + 1; ++i) {
      red += (1 - std::fabs(x - i)) * (1 - std::fabs(y - j)) *
             source[mirror(j) * kSource + mirror(i)].x;
    }
  }
  return red;
}

cudaResourceDesc NewImage(int size, unsigned flags) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar4>();
  cudaResourceDesc image = {cudaResourceTypeArray};
  CHECK(cudaMallocArray(&image.res.array.array, &format, size, size, flags));
  return image;
}

int main(int argc, char** argv) {
  std::vector<uchar4> source(kSource * kSource), picture(kPicture * kPicture);
  for (int i = 0; i < kSource * kSource; ++i) {
    const int x = i % kSource, y = i / kSource;
    source[i] =
        (x / 6 + y / 6) % 2 ? make_uchar4(250, 240, 220, 255) : make_uchar4(5 * x, 60, 5 * y, 255);
  }
  const cudaResourceDesc in = NewImage(kSource, 0),
                         out = NewImage(kPicture, cudaArraySurfaceLoadStore);
  CHECK(cudaMemcpy2DToArray(in.res.array.array, 0, 0, source.data(), 4 * kSource, 4 * kSource,
                            kSource, cudaMemcpyHostToDevice));

  cudaTextureDesc sampling = {};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeMirror;
  sampling.filterMode = cudaFilterModeLinear;
  sampling.readMode = cudaReadModeNormalizedFloat;
  sampling.normalizedCoords = 1;
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateTextureObject(&texture, &in, &sampling, nullptr));
  CHECK(cudaCreateSurfaceObject(&surface, &out));
  Swirl<<<dim3(kPicture / 16, kPicture / 16), dim3(16, 16)>>>(texture, surface);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy2DFromArray(picture.data(), 4 * kPicture, out.res.array.array, 0, 0, 4 * kPicture,
                              kPicture, cudaMemcpyDeviceToHost));
  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaDestroySurfaceObject(surface));
  CHECK(cudaFreeArray(in.res.array.array));
  CHECK(cudaFreeArray(out.res.array.array));

  const char* path = argc > 1 ? argv[1] : "swirl.ppm";
  std::FILE* file = std::fopen(path, "wb");
  if (file == nullptr) return std::perror(path), 1;
  std::fprintf(file, "P6 %d %d 255\n", kPicture, kPicture);
  for (const uchar4& pixel : picture) std::fwrite(&pixel, 3, 1, file);
  if (std::fclose(file) != 0) return std::perror(path), 1;
  std::printf("Wrote %s\n", path);

  // The texture's weights have 8 bits.
  size_t right = 0;
  for (int i = 0; i < kPicture * kPicture; ++i) {
    right +=
        std::fabs(picture[i].x - RedOnHost(source, SourceOf(i % kPicture, i / kPicture))) < 1.5f;
  }
  return Report("pixels", right, picture.size());
}
