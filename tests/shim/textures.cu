// The runtime's arrays and objects through NVIDIA's own headers, so that they check the layouts.
#include <cstring>
#include <numeric>
#include <vector>

#include "examples/check.cuh"

size_t right = 0, checks = 0;
#define EXPECT(...) \
  (++checks, (__VA_ARGS__) ? ++right : std::printf("line %d is wrong\n", __LINE__))

using Floats = std::vector<float>;

__global__ void Read(cudaTextureObject_t volume, cudaTextureObject_t cube,
                     cudaTextureObject_t levels, cudaTextureObject_t rows, float* out) {
  out[0] = tex3D<float>(volume, 1.5f, 1.5f, 1.0f);
  out[1] = texCubemap<float>(cube, 0.1f, -1.0f, 0.1f);
  out[2] = tex1DLod<float>(levels, 0.5f, 0.25f);
  out[3] = tex2D<float4>(rows, 1.5f, 1.5f).y;
  out[4] = tex2D<float4>(rows, -1.0f, 0.0f).w;
  out[5] = tex2Dgather<float4>(rows, 1.0f, 1.0f, 2).x;
}

__global__ void Write(cudaSurfaceObject_t surface) {
  surf2Dwrite(surf2Dread<float>(surface, 0, 1) + 100, surface, 8, 0);
}

cudaTextureObject_t Texture(const cudaResourceDesc& resource, const cudaTextureDesc& sampling) {
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

cudaResourceDesc Over(cudaArray_t array) {
  cudaResourceDesc resource = {};
  resource.res.array.array = array;
  return resource;
}

cudaArray_t Filled(cudaExtent extent, unsigned flags, Floats& values) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMemcpy3DParms copy = {};
  CHECK(cudaMalloc3DArray(&copy.dstArray, &format, extent, flags));
  copy.srcPtr = make_cudaPitchedPtr(values.data(), extent.width * 4, extent.width, extent.height);
  copy.extent = extent;
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
  return copy.dstArray;
}

void CheckCopiesAndSurfaces(const Floats& values) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaArray_t first, second;
  CHECK(cudaMallocArray(&first, &format, 3, 3, cudaArraySurfaceLoadStore));
  CHECK(cudaMallocArray(&second, &format, 2, 4));
  CHECK(cudaMemcpy2DToArray(first, 0, 0, values.data(), 16, 12, 3, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyToArray(first, 8, 1, &values[20], 8, cudaMemcpyHostToDevice));
  cudaSurfaceObject_t surface;
  const cudaResourceDesc resource = Over(first);
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  Write<<<1, 1>>>(surface);
  CHECK(cudaDestroySurfaceObject(surface));
  CHECK(cudaMemcpyArrayToArray(second, 0, 0, first, 4, 0, 32));
  CHECK(cudaMemcpy2DArrayToArray(second, 0, 3, first, 0, 0, 4, 1));
  Floats back(8);
  CHECK(cudaMemcpy2DFromArray(back.data(), 8, second, 0, 0, 8, 4, cudaMemcpyDeviceToHost));
  EXPECT(back == Floats{1, 104, 4, 5, 20, 21, 0, 10});
  EXPECT(cudaMemcpyFromArray(back.data(), second, 4, 0, 32, cudaMemcpyDefault) ==
         cudaErrorInvalidValue);
  EXPECT(cudaMemcpyFromArray(back.data(), second, 0, 0, 4, cudaMemcpyHostToDevice) ==
         cudaErrorInvalidMemcpyDirection);
  cudaChannelFormatDesc got;
  cudaExtent extent;
  unsigned flags;
  CHECK(cudaArrayGetInfo(&got, &extent, &flags, first));
  EXPECT(!std::memcmp(&got, &format, sizeof got) && extent.height == 3 &&
         flags == cudaArraySurfaceLoadStore);
  const cudaChannelFormatDesc three =
      cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindUnsigned);
  EXPECT(cudaMallocArray(&second, &three, 2, 4) == cudaErrorInvalidChannelDescriptor);
  CHECK(cudaFreeArray(first));
}

int main() {
  Floats values(64);
  std::iota(values.begin(), values.end(), 0);
  CheckCopiesAndSurfaces(values);

  cudaTextureDesc sampling = {};
  sampling.filterMode = cudaFilterModeLinear;
  const auto volume = Texture(Over(Filled({3, 2, 2}, 0, values)), sampling);
  sampling.normalizedCoords = 1;
  const auto cube = Texture(Over(Filled({1, 1, 6}, cudaArrayCubemap, values)), sampling);

  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {2, 0, 0}, 2));
  for (int i = 0; i < 2; ++i) {
    cudaArray_t level;
    CHECK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, i));
    CHECK(cudaMemcpy2DToArray(level, 0, 0, &values[8 * i], 8, 8 >> i, 1, cudaMemcpyDefault));
  }
  sampling.mipmapFilterMode = cudaFilterModeLinear;
  sampling.maxMipmapLevelClamp = 1;
  const auto levels = Texture(resource, sampling);

  unsigned char bytes[64];
  std::iota(bytes, bytes + 64, 0);
  resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {nullptr, cudaCreateChannelDesc<uchar4>(), 2, 2, 32};
  CHECK(cudaMalloc(&resource.res.pitch2D.devPtr, 64));
  CHECK(cudaMemcpy(resource.res.pitch2D.devPtr, bytes, 64, cudaMemcpyDefault));
  cudaTextureObject_t refused;
  EXPECT(cudaCreateTextureObject(&refused, &resource, &sampling, nullptr) ==
         cudaErrorInvalidFilterSetting);
  sampling = {{cudaAddressModeBorder},
              cudaFilterModePoint,
              cudaReadModeNormalizedFloat,
              0,
              {0, 0, 0, 0.5f}};
  const auto rows = Texture(resource, sampling);
  cudaTextureDesc kept;
  CHECK(cudaGetTextureObjectTextureDesc(&kept, rows));
  EXPECT(!std::memcmp(&kept, &sampling, sizeof kept));
  resource = {};
  CHECK(cudaGetTextureObjectResourceDesc(&resource, rows));
  EXPECT(resource.res.pitch2D.pitchInBytes == 32 && resource.res.pitch2D.desc.w == 8);

  float* out;
  CHECK(cudaMallocManaged(&out, 6 * sizeof(float)));
  Read<<<1, 1>>>(volume, cube, levels, rows, out);
  CHECK(cudaDeviceSynchronize());
  EXPECT(Floats(out, out + 6) == Floats{7, 3, 2.375f, 37 / 255.0f, 0.5f, 34 / 255.0f});

  cudaDeviceProp gpu;
  CHECK(cudaGetDeviceProperties(&gpu, 0));
  EXPECT(gpu.maxTexture1D == 131072 && gpu.maxTexture2DLinear[1] == 65000 &&
         gpu.maxTexture3DAlt[2] == 32768 && gpu.maxSurfaceCubemapLayered[1] == 2046 &&
         gpu.surfaceAlignment == 256);
  return Report("checks", right, checks);
}
