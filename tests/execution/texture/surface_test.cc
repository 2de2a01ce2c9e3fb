// suld, sust, sured and suq.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <format>
#include <random>
#include <string>
#include <vector>

#include "tests/execution/texture/image.h"

namespace ptxd::execution {
namespace {

using testing::ElementsAre;
using Words = std::vector<uint32_t>;

using SurfaceTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(SurfaceTest);

// The statements have the surface in `s`, the place in x, y and z, and 16 bytes of memory at `p`.
std::string Kernel(const std::string& name, const std::string& statements) {
  return ".entry " + name + R"((.param .u64 surface, .param .u64 data, .param .align 4 .b8 at[12]) {
      .reg .b64 s, p, d<4>; .reg .b32 x, y, z, r<4>; .reg .b16 h<4>; .reg .pred q;
      ld.param.u64 s, [surface]; ld.param.u64 p, [data];
      ld.param.b32 x, [at]; ld.param.b32 y, [at+4]; ld.param.b32 z, [at+8];)" +
         statements + "}\n";
}

using Place = std::array<int32_t, 3>;

Image Blank(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  Image image{.shape = shape};
  image.shape.Flags |= CUDA_ARRAY3D_SURFACE_LDST;
  image.levels.emplace_back(image.Extent(0) * image.Extent(1) * image.Extent(2) *
                            image.texel_bytes());
  return image;
}

TEST_P(SurfaceTest, RandomAccessesAreClampedOrLeftOut) {
  struct Case {
    const char *geometry, *coordinates;
    size_t height, depth;
    unsigned flags;
    const char *type, *registers;
    int bytes;
  };
  const Case cases[] = {{"1d", "x", 0, 0, 0, "b8", "h0", 1},
                        {"2d", "x, y", 3, 0, 0, "v4.b32", "r0, r1, r2, r3", 16},
                        {"2d", "x, y", 4, 0, 0, "v2.b16", "h0, h1", 4},
                        {"3d", "x, y, z, z", 3, 2, 0, "b64", "d0", 8},
                        {"a1d", "z, x", 0, 3, CUDA_ARRAY3D_LAYERED, "v4.b8", "h0, h1, h2, h3", 4},
                        {"a2d", "z, x, y, y", 2, 3, CUDA_ARRAY3D_LAYERED, "b16", "h0", 2}};
  std::mt19937 random(GetParam().device);
  for (const Case& c : cases) {
    for (const bool clamps : {false, true}) {
      // It swaps the memory with the place.
      const Module module(
          Header() +
          Kernel("k",
                 std::format(
                     "suld.b.{0}.{1}.{2} {{{3}}}, [s, {{{4}}}]; st.global.{1} [p+16], {{{3}}};"
                     "ld.global.{1} {{{3}}}, [p]; sust.b.{0}.{1}.{2} [s, {{{4}}}], {{{3}}};",
                     c.geometry, c.type, clamps ? "clamp" : "zero", c.registers, c.coordinates)));
      Image image = Blank({9, c.height, c.depth, CU_AD_FORMAT_UNSIGNED_INT16, 2, c.flags});
      Bytes& model = image.levels[0];
      std::ranges::generate(model, std::ref(random));
      DeviceImage device(image);
      const uint64_t surface = device.Surface();
      const Place size = {36 / c.bytes, static_cast<int>(image.Extent(1)),
                          static_cast<int>(image.Extent(2))};
      for (int round = 0; round < 24; ++round) {
        Place at{}, inside{};
        for (int i = 0; i < 3; ++i) {
          if (size[i] > 1) at[i] = static_cast<int>(random() % (size[i] + 2)) - 1;
          inside[i] = std::clamp(at[i], 0, size[i] - 1);
        }
        Bytes data(32);
        std::ranges::generate(data, std::ref(random));
        const Buffer memory(data);
        std::fill_n(&data[16], c.bytes, 0);
        if (clamps || at == inside) {
          uint8_t* place = &model[(inside[2] * size[1] + inside[1]) * 36 + inside[0] * c.bytes];
          std::copy_n(place, c.bytes, &data[16]);
          std::copy_n(data.begin(), c.bytes, place);
        }
        at[0] *= c.bytes;
        ASSERT_TRUE(module.Launch("k", {}, {surface, memory, at}));
        ASSERT_EQ(memory.Read(), data) << c.geometry << " " << testing::PrintToString(at);
      }
      EXPECT_EQ(device.Read(), model) << c.geometry;
    }
  }
}

TEST_P(SurfaceTest, AnAccessOutsideMayTrap) {
  const Module module(Header() + Kernel("k", "sust.b.1d.b32.trap [s, {x}], x;"));
  const Image image = Blank({2, 0, 0, CU_AD_FORMAT_UNSIGNED_INT32, 1});
  DeviceImage device(image);
  const uint64_t surface = device.Surface();
  module.Launch("k", {}, {surface, uint64_t{0}, Place{4}});
  EXPECT_THAT(device.Read(), ElementsAre(0, 0, 0, 0, 4, 0, 0, 0));
  ExpectFault([&] { return module.TryLaunch("k", {}, {surface, uint64_t{0}, Place{8}}); },
              testing::HasSubstr("CUDA_ERROR_"));
}

TEST_P(SurfaceTest, AFormattedStoreConverts) {
  const Module module(Header() + Kernel("k",
                                        "ld.global.v4.b32 {r0, r1, r2, r3}, [p]; "
                                        "sust.p.2d.v4.b32.zero [s, {x, y}], {r0, r1, r2, r3};"));
  const auto store = [&](CUarray_format format, unsigned channels, const auto& values) {
    const Image image = Blank({2, 1, 0, format, channels});
    DeviceImage device(image);
    module.Launch("k", {}, {device.Surface(), Buffer(values), Place{1}});
    const Bytes all = device.Read();
    return Bytes(all.begin() + 4, all.end());
  };
  EXPECT_THAT(store(CU_AD_FORMAT_UNSIGNED_INT8, 4, Words{1, 255, 256, ~0U}),
              ElementsAre(1, 255, 255, 255));
  EXPECT_THAT(store(CU_AD_FORMAT_SIGNED_INT16, 2, std::vector{-40000, 258, 0, 0}),
              ElementsAre(0, 0x80, 2, 1));
  EXPECT_THAT(store(CU_AD_FORMAT_HALF, 2, std::vector<float>{1, -2, 0, 0}),
              ElementsAre(0, 0x3c, 0, 0xc0));
  EXPECT_THAT(store(CU_AD_FORMAT_FLOAT, 1, std::vector<float>{1, 9, 9, 9}),
              ElementsAre(0, 0, 0x80, 0x3f));
}

TEST_P(SurfaceTest, ReductionsAreAtomicAndKnowTheSign) {
  const Module module(Header() + Kernel("k", R"(
      mov.u32 r0, %tid.x; sub.s32 r1, r0, 50; cvt.u64.u32 d0, r0; shl.b64 d0, d0, 31;
      sured.b.add.2d.u32.trap [s, {0, 1}], r0; sured.b.min.2d.s32.trap [s, {4, 1}], r1;
      sured.p.max.2d.b32.trap [s, {2, 1}], r1; sured.p.or.2d.b32.clamp [s, {9, 9}], r0;
      sured.b.add.2d.u64.trap [s, {8, 0}], d0; sured.b.add.2d.u32.zero [s, {16, 0}], r0;)"));
  for (const CUarray_format format : {CU_AD_FORMAT_SIGNED_INT32, CU_AD_FORMAT_UNSIGNED_INT32}) {
    const Image image = Blank({4, 2, 0, format, 1});
    DeviceImage device(image);
    module.Launch("k", {.block = {100}}, {device.Surface(), uint64_t{0}, Place{}});
    std::vector<int32_t> got(8);
    std::memcpy(got.data(), device.Read().data(), 32);
    EXPECT_THAT(got, ElementsAre(0, 0, 0, 2475, 4950, -50, image.is_signed() ? 49 : -1, 127));
  }
}

TEST_P(SurfaceTest, QueriesDescribeIt) {
  const Module module(Header() + Kernel("k", R"(
      suq.width.b32 r0, [s]; suq.depth.b32 r1, [s]; suq.channel_data_type.b32 r2, [s];
      istypep.surfref q, s; selp.b32 r3, 1, 0, q; istypep.texref q, s; @q mov.b32 r3, 2;
      st.global.v4.b32 [p], {r0, r1, r2, r3};)"));
  const Image image = Blank({5, 6, 7, CU_AD_FORMAT_HALF, 2});
  DeviceImage device(image);
  const Buffer out(Words(4));
  module.Launch("k", {}, {device.Surface(), out, Place{}});
  EXPECT_THAT(out.Read(), ElementsAre(5, 7, 0x10dd, 1));
}

}  // namespace
}  // namespace ptxd::execution
