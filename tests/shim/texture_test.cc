// Arrays, their copies, and objects and references. tests/execution/texture checks the sampling.
#include <bit>
#include <numeric>
#include <string>
#include <vector>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;
using Textures = ShimTest;

CUarray NewArray(size_t width, size_t height, unsigned flags = 0) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{width, height, 0, CU_AD_FORMAT_UNSIGNED_INT32, 1, flags};
  CUarray array = nullptr;
  EXPECT_OK(cuArray3DCreate(&array, &shape));
  return array;
}

// `fetch` reads texel 1 of `line`, `sample` reads `plane` at (-0.25, 0.75), and `store` writes 77
// to texel 1 of `canvas`.
constexpr const char* kReferences = R"(
  .global .texref line, plane; .global .surfref canvas; .global .b8 plain[256];
  .visible .entry fetch(.param .u64 out) {
    .reg .b64 p; .reg .b32 v<4>;
    tex.1d.v4.u32.s32 {v0, v1, v2, v3}, [line, {1}];
    ld.param.u64 p, [out]; st.global.b32 [p], v0;
  }
  .visible .entry sample(.param .u64 out) {
    .reg .b64 p; .reg .b32 v<4>;
    mov.u64 p, plane; tex.2d.v4.u32.f32 {v0, v1, v2, v3}, [p, {0fBE800000, 0f3F400000}];
    ld.param.u64 p, [out]; st.global.b32 [p], v0;
  }
  .visible .entry store(.param .u64 out) { sust.b.1d.b32.trap [canvas, {4}], {77}; })";

TEST_F(Textures, ArraysKeepWhatIsCopiedToThem) {
  CUarray first = NewArray(5, 0), second = NewArray(5, 0);
  const Words words = {1, 2, 3, 4, 5};
  const CUdeviceptr memory = Upload({0, 0, 9});
  Words back(5);
  ASSERT_OK(cuMemcpyHtoA(first, 0, words.data(), 20));
  ASSERT_OK(cuMemcpyHtoAAsync(second, 0, words.data(), 20, nullptr));
  ASSERT_OK(cuMemcpyAtoA(second, 0, first, 12, 8));
  ASSERT_OK(cuMemcpyDtoA(second, 16, memory + 8, 4));
  ASSERT_OK(cuMemcpyAtoD(memory, first, 4, 8));
  ASSERT_OK(cuMemcpyAtoH(back.data(), second, 0, 20));
  EXPECT_EQ(back, (Words{4, 5, 3, 4, 9}));
  EXPECT_EQ(Download(memory, 3), (Words{2, 3, 9}));
  EXPECT_EQ(cuMemcpyHtoA(first, 4, words.data(), 20), CUDA_ERROR_INVALID_VALUE);

  CUDA_ARRAY_DESCRIPTOR shape;
  ASSERT_OK(cuArrayGetDescriptor(&shape, first));
  EXPECT_EQ(std::pair(shape.Width, shape.Height), std::pair(size_t{5}, size_t{0}));
  EXPECT_OK(cuArrayDestroy(first));
  SHIM_ONLY();
  EXPECT_EQ(cuArrayDestroy(first), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuMemcpyAtoH(back.data(), first, 0, 4), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Textures, ACopyToAnArrayCanBeCaptured) {
  CUarray array = NewArray(2, 2);
  const CUdeviceptr memory = Upload({1, 2, 3, 4});
  CUstream stream = NewStream();
  const CUDA_MEMCPY2D in{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = memory,
                         .srcPitch = 8,
                         .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                         .dstArray = array,
                         .WidthInBytes = 8,
                         .Height = 2};
  const CUDA_MEMCPY2D out{.srcXInBytes = 4,
                          .srcMemoryType = CU_MEMORYTYPE_ARRAY,
                          .srcArray = array,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = memory,
                          .dstPitch = 4,
                          .WidthInBytes = 4,
                          .Height = 2};
  CUgraph graph;
  CUgraphExec executable;
  ASSERT_OK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_OK(cuMemcpy2DAsync(&in, stream));
  EXPECT_OK(cuMemcpy2DAsync(&out, stream));
  ASSERT_OK(cuStreamEndCapture(stream, &graph));
  ASSERT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  EXPECT_EQ(Download(memory, 4), (Words{1, 2, 3, 4}));
  ASSERT_OK(cuGraphLaunch(executable, stream));
  ASSERT_OK(cuStreamSynchronize(stream));
  EXPECT_EQ(Download(memory, 4), (Words{2, 4, 3, 4}));
}

TEST_F(Textures, LevelsHalveAndKeepTheirLayers) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{9, 2, 3, CU_AD_FORMAT_HALF, 2, CUDA_ARRAY3D_LAYERED};
  CUmipmappedArray mipmap;
  CUarray level;
  CUDA_ARRAY3D_DESCRIPTOR got;
  ASSERT_OK(cuMipmappedArrayCreate(&mipmap, &shape, 99));
  ASSERT_OK(cuMipmappedArrayGetLevel(&level, mipmap, 2));
  ASSERT_OK(cuArray3DGetDescriptor(&got, level));
  EXPECT_EQ((std::vector{got.Width, got.Height, got.Depth}), (std::vector<size_t>{2, 1, 3}));
  EXPECT_EQ(cuMipmappedArrayGetLevel(&level, mipmap, 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_OK(cuMipmappedArrayDestroy(mipmap));
}

TEST_F(Textures, WrongShapesAreRefused) {
  constexpr CUarray_format kFloat = CU_AD_FORMAT_FLOAT;
  int widest = 0;
  ASSERT_OK(cuDeviceGetAttribute(&widest, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, 0));
  EXPECT_OK(cuArrayDestroy(NewArray(widest, 1)));
  CUarray array;
  for (const CUDA_ARRAY3D_DESCRIPTOR& shape : std::initializer_list<CUDA_ARRAY3D_DESCRIPTOR>{
           {0, 0, 0, kFloat, 1},
           {4, 4, 0, kFloat, 3},
           {4, 0, 4, kFloat, 1},
           {widest + 1UL, 1, 0, kFloat, 1},
           {4, 4, 0, CUarray_format{7}, 1},
           {4, 4, 0, kFloat, 1, CUDA_ARRAY3D_LAYERED},
           {4, 5, 6, kFloat, 1, CUDA_ARRAY3D_CUBEMAP},
           {4, 4, 12, kFloat, 1, CUDA_ARRAY3D_CUBEMAP},
           {4, 4, 4, kFloat, 1, CUDA_ARRAY3D_TEXTURE_GATHER}}) {
    EXPECT_EQ(cuArray3DCreate(&array, &shape), CUDA_ERROR_INVALID_VALUE)
        << shape.Width << shape.Height << shape.Depth;
  }
  SHIM_ONLY();
  const auto refusal = [&](const CUDA_ARRAY3D_DESCRIPTOR& shape) {
    return StderrOf([&] { EXPECT_EQ(cuArray3DCreate(&array, &shape), CUDA_ERROR_NOT_SUPPORTED); });
  };
  EXPECT_THAT(refusal({4, 4, 0, CU_AD_FORMAT_BC1_UNORM, 4}), HasSubstr("block-compressed"));
  EXPECT_THAT(refusal({4, 4, 0, CU_AD_FORMAT_NV12, 3}), HasSubstr("YUV"));
  EXPECT_THAT(refusal({4, 4, 0, kFloat, 1, CUDA_ARRAY3D_SPARSE}), HasSubstr("sparse"));
}

TEST_F(Textures, AnObjectRemembersItsDescriptionUntilItsContextEnds) {
  CUcontext context = NewContext();
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_LINEAR,
                              {.linear = {Upload({1, 2}), CU_AD_FORMAT_FLOAT, 1, 8}}};
  CUDA_TEXTURE_DESC sampling{.flags = CU_TRSF_READ_AS_INTEGER};
  CUtexObject texture;
  ASSERT_OK(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
  resource = {};
  sampling = {};
  ASSERT_OK(cuTexObjectGetResourceDesc(&resource, texture));
  ASSERT_OK(cuTexObjectGetTextureDesc(&sampling, texture));
  EXPECT_EQ(resource.res.linear.sizeInBytes, 8);
  EXPECT_EQ(sampling.flags, CU_TRSF_READ_AS_INTEGER);
  CUtexObject other;
  EXPECT_EQ(cuSurfObjectCreate(&other, &resource), CUDA_ERROR_INVALID_VALUE);
  resource.res.linear.devPtr += 4;
  EXPECT_EQ(cuTexObjectCreate(&other, &resource, &sampling, nullptr), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuCtxDestroy(context));
  SHIM_ONLY();
  EXPECT_EQ(cuTexObjectDestroy(texture), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Textures, ALaunchSeesAReferenceAsItWasThen) {
  CUmodule module = Load(Ptx(kReferences));
  CUfunction fetch = Get(module, "fetch");
  CUtexref line;
  ASSERT_OK(cuModuleGetTexRef(&line, module, "line"));
  const CUdeviceptr out = Upload({9, 9, 9}), first = Upload({1, 2}), second = Upload({3, 4});
  CUstream stream = NewStream();
  EXPECT_OK(LaunchBlock(fetch, out, 1, 0, stream));
  ASSERT_OK(cuTexRefSetAddress(nullptr, line, first, 8));
  ASSERT_OK(cuTexRefSetFormat(line, CU_AD_FORMAT_UNSIGNED_INT32, 1));
  EXPECT_OK(LaunchBlock(fetch, out + 4, 1, 0, stream));
  size_t offset = 0;
  ASSERT_OK(cuTexRefSetAddress(&offset, line, second + 4, 4));
  EXPECT_EQ(offset, 4);
  EXPECT_OK(LaunchBlock(fetch, out + 8, 1, 0, stream));
  ASSERT_OK(cuStreamSynchronize(stream));
  EXPECT_EQ(Download(out, 3), (Words{0, 2, 4}));

  CUtexref again;
  ASSERT_OK(cuModuleGetTexRef(&again, module, "line"));
  EXPECT_EQ(again, line);
  for (const char* name : {"plain", "canvas", "absent"}) {
    EXPECT_EQ(cuModuleGetTexRef(&again, module, name), CUDA_ERROR_NOT_FOUND) << name;
  }
  ASSERT_OK(cuModuleUnload(module));
  SHIM_ONLY();
  EXPECT_EQ(cuTexRefSetFlags(line, 0), CUDA_ERROR_INVALID_HANDLE);
}

TEST_F(Textures, ReferencesTakeArraysAndModes) {
  CUmodule module = Load(Ptx(kReferences));
  CUtexref plane;
  CUsurfref canvas;
  ASSERT_OK(cuModuleGetTexRef(&plane, module, "plane"));
  ASSERT_OK(cuModuleGetSurfRef(&canvas, module, "canvas"));
  CUarray array = NewArray(2, 0, CUDA_ARRAY3D_SURFACE_LDST), bound = nullptr;
  ASSERT_OK(cuMemcpyHtoA(array, 0, Words{5, 6}.data(), 8));
  ASSERT_OK(cuTexRefSetArray(plane, array, CU_TRSA_OVERRIDE_FORMAT));
  EXPECT_EQ(Ask(Get(module, "sample")), 5);
  ASSERT_OK(cuTexRefSetFlags(plane, CU_TRSF_NORMALIZED_COORDINATES));
  ASSERT_OK(cuTexRefSetAddressMode(plane, 0, CU_TR_ADDRESS_MODE_WRAP));
  EXPECT_EQ(Ask(Get(module, "sample")), 6);
  EXPECT_EQ(cuSurfRefSetArray(canvas, NewArray(2, 0), 0), CUDA_ERROR_INVALID_VALUE);
  ASSERT_OK(cuSurfRefSetArray(canvas, array, 0));
  Ask(Get(module, "store"));
  EXPECT_EQ(Ask(Get(module, "sample")), 77);
  ASSERT_OK(cuTexRefGetArray(&bound, plane));
  EXPECT_EQ(bound, array);

  Words rows(16);
  std::iota(rows.begin(), rows.end(), 0);
  const CUDA_ARRAY_DESCRIPTOR shape{4, 2, CU_AD_FORMAT_UNSIGNED_INT32, 1};
  ASSERT_OK(cuTexRefSetAddress2D(plane, &shape, Upload(rows), 32));
  EXPECT_EQ(Ask(Get(module, "sample")), 11);
}

TEST_F(Textures, TheFirstIsaDeclaresThemWithTex) {
  CUmodule module = Load(R"(.version 1.4 .target sm_10
    .tex .u32 old;
    .entry k(.param .u64 out) {
      .reg .u64 p; .reg .s32 i; .reg .f32 v<4>;
      mov.s32 i, 1; tex.1d.v4.f32.s32 {v0, v1, v2, v3}, [old, {i, i, i, i}];
      ld.param.u64 p, [out]; st.global.f32 [p], v0;
    })");
  CUtexref old;
  ASSERT_OK(cuModuleGetTexRef(&old, module, "old"));
  ASSERT_OK(cuTexRefSetFormat(old, CU_AD_FORMAT_UNSIGNED_INT8, 1));
  ASSERT_OK(cuTexRefSetAddress(nullptr, old, Upload({0x3300}), 4));
  EXPECT_EQ(std::bit_cast<float>(Ask(Get(module, "k"))), 0.2F);
}

}  // namespace
}  // namespace ptxd::test
