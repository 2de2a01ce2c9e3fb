// tex and tld4 on random textures against reference.h, and the queries.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <cstring>
#include <format>
#include <random>
#include <string>
#include <vector>

#include "tests/execution/texture/reference.h"

namespace ptxd::execution {
namespace {

using testing::ElementsAre;
using Words = std::vector<uint32_t>;

struct Geometry {
  std::string name;
  int axes;
  unsigned flags;
  // `@` stands for the letter of the registers.
  std::string coordinates;

  bool is_cube() const { return (flags & CUDA_ARRAY3D_CUBEMAP) != 0; }
};

enum class Way : uint8_t { kBase, kLevel, kGradients, kIntegers, kGather };

struct Form {
  Geometry geometry;
  Way way;
  bool has_offsets;
  int channel;

  std::string Text() const {
    const int axes = geometry.is_cube() ? 3 : geometry.axes;
    const auto list = [&](char letter) {
      constexpr const char* kLists[] = {", {@0}", ", {@0, @1}", ", {@0, @1, @2, @2}"};
      return With(kLists[axes - 1], letter);
    };
    const std::string opcode = way == Way::kGather      ? std::format("tld4.{}", "rgba"[channel])
                               : way == Way::kLevel     ? "tex.level"
                               : way == Way::kGradients ? "tex.grad"
                                                        : "tex";
    const bool in_texels = way == Way::kIntegers;
    return std::format("{}.{}.v4.u32.{} {{v0, v1, v2, v3}}, [t, {{{}}}]{}{};", opcode,
                       geometry.name, in_texels ? "s32" : "f32",
                       With(geometry.coordinates, in_texels ? 'i' : 'x'),
                       way == Way::kLevel       ? ", lod"
                       : way == Way::kGradients ? list('g') + list('h')
                                                : "",
                       has_offsets ? list('o') : "");
  }

  static std::string With(std::string text, char letter) {
    std::ranges::replace(text, '@', letter);
    return text;
  }
};

std::vector<Form> AllForms() {
  constexpr unsigned kLayered = CUDA_ARRAY3D_LAYERED, kCube = CUDA_ARRAY3D_CUBEMAP;
  const Geometry geometries[] = {{"1d", 1, 0, "@0"},
                                 {"2d", 2, 0, "@0, @1"},
                                 {"3d", 3, 0, "@0, @1, @2, @2"},
                                 {"a1d", 1, kLayered, "layer, @0"},
                                 {"a2d", 2, kLayered, "layer, @0, @1, @1"},
                                 {"cube", 2, kCube, "@0, @1, @2, @2"},
                                 {"acube", 2, kCube | kLayered, "layer, @0, @1, @2"}};
  std::vector<Form> forms;
  for (const Geometry& geometry : geometries) {
    for (const Way way : {Way::kBase, Way::kLevel, Way::kGradients, Way::kIntegers, Way::kGather}) {
      if ((way == Way::kGather && geometry.axes != 2) ||
          (way == Way::kIntegers && geometry.is_cube()))
        continue;
      for (const bool has_offsets : {false, true}) {
        if (!has_offsets || !geometry.is_cube())
          forms.push_back({geometry, way, has_offsets, static_cast<int>(forms.size() % 4)});
      }
    }
  }
  return forms;
}

// One kernel has them all, and its last parameter chooses.
std::string KernelOf(const std::vector<Form>& forms) {
  std::string text = Header() + std::format(R"(
    .entry k(.param .u64 texture, .param .u64 in, .param .u64 out, .param .u32 form) {{
      .reg .b64 t, p; .reg .b32 n, f, layer, v<4>; .reg .s32 i<3>, o<3>;
      .reg .f32 x<3>, g<3>, h<3>, lod; .reg .pred q;
      ld.param.u64 t, [texture]; ld.param.u64 p, [in]; ld.param.u32 f, [form];
      mov.u32 n, %tid.x; mad.wide.u32 p, n, {}, p;)",
                                            sizeof(Request));
  int offset = 0;
  for (const char* name : {"x0", "x1", "x2", "layer", "i0", "i1", "i2", "lod", "o0", "o1", "o2",
                           "g0", "g1", "g2", "h0", "h1", "h2"}) {
    text += std::format("ld.global.b32 {}, [p+{}];\n", name, 4 * offset++);
  }
  for (size_t i = 0; i < forms.size(); ++i)
    text += std::format("setp.eq.u32 q, f, {}; @q {}\n", i, forms[i].Text());
  return text +
         "ld.param.u64 p, [out]; mad.wide.u32 p, n, 16, p; st.global.v4.b32 [p], {v0, v1, v2, v3}; "
         "}";
}

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  unsigned Below(unsigned count) { return random_() % count; }
  int Between(int low, int high) { return low + static_cast<int>(Below(high - low + 1)); }
  float Real(float low, float high) {
    return low + (high - low) * static_cast<float>(Below(1 << 24)) / (1 << 24);
  }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

 private:
  std::mt19937 random_;
};

// A `plain` image and sampling are those of the inlined paths.
Image RandomImage(Dice& dice, const Form& form, bool is_plain) {
  const Geometry& geometry = form.geometry;
  Image image;
  CUDA_ARRAY3D_DESCRIPTOR& shape = image.shape;
  shape = {.Width = 1 + dice.Below(19),
           .Height = geometry.axes > 1 ? 1 + dice.Below(9) : 0,
           .Depth = geometry.axes > 2 || geometry.flags != 0 ? 1 + dice.Below(4) : 0,
           .Format = dice.Pick({CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16,
                                CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT8,
                                CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_SIGNED_INT32,
                                CU_AD_FORMAT_HALF, CU_AD_FORMAT_FLOAT}),
           .NumChannels = is_plain && geometry.axes == 2 ? 1 : 1U << dice.Below(3),
           .Flags = geometry.flags};
  if (is_plain) shape.Format = CU_AD_FORMAT_FLOAT;
  if (geometry.is_cube()) {
    shape.Width = shape.Height;
    shape.Depth = geometry.name == "cube" ? 6 : 6 * shape.Depth;
  }
  size_t levels = 1;
  if (form.way == Way::kLevel || form.way == Way::kGradients || (!is_plain && dice.Below(4) == 0)) {
    image.type = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    levels = std::bit_width(std::max(shape.Width, shape.Height));
  } else if (geometry.name == "1d" && form.way == Way::kIntegers && dice.Below(4) != 0) {
    image.type = CU_RESOURCE_TYPE_LINEAR;
  } else if (geometry.name == "2d" && dice.Below(2) == 0) {
    image.type = CU_RESOURCE_TYPE_PITCH2D;
  }
  for (size_t level = 0; level < levels; ++level) {
    Bytes& bytes = image.levels.emplace_back(image.Extent(0, level) * image.Extent(1, level) *
                                             image.Extent(2, level) * image.texel_bytes());
    for (size_t at = 0; at < bytes.size(); at += image.channel_bytes()) {
      const float real = dice.Below(200) == 0 ? dice.Pick({INFINITY, NAN}) : dice.Real(-2, 2);
      const uint32_t bits = !image.is_float() ? dice.Below(UINT_MAX)
                            : image.channel_bytes() == 4
                                ? std::bit_cast<uint32_t>(real)
                                : std::bit_cast<uint16_t>(static_cast<_Float16>(real));
      std::memcpy(&bytes[at], &bits, image.channel_bytes());
    }
  }
  return image;
}

CUDA_TEXTURE_DESC RandomSampling(Dice& dice, const Image& image, bool is_plain) {
  CUDA_TEXTURE_DESC sampling{.mipmapLevelBias = static_cast<float>(dice.Between(-4, 4)) / 4,
                             .minMipmapLevelClamp = dice.Pick({0.0F, 0.0F, 0.75F}),
                             .maxMipmapLevelClamp = dice.Pick({1.5F, 99.0F, 99.0F})};
  for (CUaddress_mode& mode : sampling.addressMode) {
    mode = is_plain ? CU_TR_ADDRESS_MODE_CLAMP : static_cast<CUaddress_mode>(dice.Below(4));
  }
  for (float& channel : sampling.borderColor) channel = dice.Real(0, 1);
  if (dice.Below(3) == 0) sampling.flags |= CU_TRSF_READ_AS_INTEGER;
  if (image.type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY || dice.Below(2) == 0)
    sampling.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (image.is_cube() && dice.Below(2) == 0) sampling.flags |= CU_TRSF_SEAMLESS_CUBEMAP;
  if (!Reference{image, sampling}.gives_floats()) return sampling;
  if (image.shape.Format == CU_AD_FORMAT_UNSIGNED_INT8 && dice.Below(2) == 0)
    sampling.flags |= CU_TRSF_SRGB;
  if (dice.Below(3) != 0) sampling.filterMode = CU_TR_FILTER_MODE_LINEAR;
  if (dice.Below(2) != 0) sampling.mipmapFilterMode = CU_TR_FILTER_MODE_LINEAR;
  return sampling;
}

Request RandomRequest(Dice& dice, const Form& form, const Reference& reference) {
  Request request{.layer = dice.Below(8) == 0 ? UINT_MAX : dice.Below(5),
                  .level = dice.Below(16) == 0
                               ? dice.Pick({NAN, INFINITY, -INFINITY})
                               : static_cast<float>(dice.Between(-512, 2560)) / 512};
  for (int i = 0; i < 3; ++i) {
    const auto size = static_cast<int>(reference.image.Extent(i));
    const bool is_normalized = (reference.sampling.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
    // Anywhere near, on the edge or the centre of a texel, or far away.
    float x = dice.Below(2) == 0 ? dice.Real(-1.2, 2.2) * static_cast<float>(size)
                                 : static_cast<float>(dice.Between(-3, 2 * size + 3)) / 2;
    if (is_normalized) x /= static_cast<float>(size);
    if (dice.Below(12) == 0)
      x = dice.Pick({NAN, INFINITY, -INFINITY, 3e38F, -1e10F, -1e-9F, -0.0F, 1001.25F});
    request.at[i] =
        form.geometry.is_cube() ? dice.Pick({dice.Real(-1, 1), dice.Real(-1, 1), 1.0F, -1.0F}) : x;
    request.texel[i] =
        dice.Below(12) == 0 ? dice.Pick({INT_MIN, INT_MAX, 1 << 30}) : dice.Between(-1, size);
    if (form.has_offsets) request.offset[i] = dice.Pick({dice.Between(-8, 7), dice.Between(-1, 1)});
    request.dx[i] = dice.Real(-0.5, 0.5);
    request.dy[i] = dice.Real(-0.3, 0.3);
  }
  return request;
}

bool Agrees(const uint32_t* got, const Color& expected, bool are_floats, double tolerance) {
  for (int c = 0; c < 4; ++c) {
    const double value = are_floats ? std::bit_cast<float>(got[c])
                                    : static_cast<double>(static_cast<int32_t>(got[c]));
    const double wanted = are_floats ? static_cast<float>(expected[c]) : expected[c];
    if (std::isnan(wanted) ? !std::isnan(value)
                           : value != wanted && !(std::abs(value - wanted) <= tolerance))
      return false;
  }
  return true;
}

// A level from gradients is a logarithm, which may round either way.
std::vector<Color> Allowed(const Form& form, const Reference& reference, const Request& request) {
  if (form.way == Way::kIntegers) return {reference.Fetch(request)};
  if (form.way == Way::kGather) return {reference.Gather(request, form.channel)};
  if (form.way != Way::kGradients)
    return {reference.Sample(request, form.way == Way::kLevel ? request.level : 0)};
  const double level = reference.LevelOfGradients(request);
  return {reference.Sample(request, level - 1e-4), reference.Sample(request, level + 1e-4)};
}

using SamplingTest = ExecutionTest;
PTXD_IN_EVERY_WAVE_MODE(SamplingTest);

TEST_P(SamplingTest, RandomFetchesAgreeWithTheGuide) {
  constexpr unsigned kThreads = 64;
  const std::vector<Form> forms = AllForms();
  const Module module(KernelOf(forms));
  const unsigned seeds = std::stoul(Setting("PTXD_TEST_SEEDS", "600"));
  const unsigned first = seeds * GetParam().device;
  for (unsigned seed = first; seed < first + seeds; ++seed) {
    Dice dice(seed);
    const uint32_t index = seed % forms.size();
    const Form& form = forms[index];
    const bool is_plain = dice.Below(3) == 0;
    const Image image = RandomImage(dice, form, is_plain);
    const CUDA_TEXTURE_DESC sampling = RandomSampling(dice, image, is_plain);
    const Reference reference{image, sampling, form.geometry.axes};
    std::vector<Request> requests(kThreads);
    for (Request& request : requests) request = RandomRequest(dice, form, reference);
    DeviceImage device(image);
    const Buffer in(requests);
    const Buffer out(Words(size_t{4} * kThreads));
    ASSERT_TRUE(
        module.Launch("k", {.block = {kThreads}}, {device.Texture(sampling), in, out, index}));
    const Words got = out.Read();
    const bool is_exact = sampling.filterMode == CU_TR_FILTER_MODE_POINT &&
                          sampling.mipmapFilterMode == CU_TR_FILTER_MODE_POINT &&
                          (sampling.flags & CU_TRSF_SRGB) == 0;
    for (size_t i = 0; i < kThreads; ++i) {
      const std::vector<Color> allowed = Allowed(form, reference, requests[i]);
      const auto agrees = [&](const Color& color) {
        return Agrees(&got[4 * i], color, reference.gives_floats(), is_exact ? 0 : 2e-6);
      };
      ASSERT_TRUE(std::ranges::any_of(allowed, agrees))
          << std::format("seed {}, thread {}: {} gave {} ({:#x}) first, at ", seed, i, form.Text(),
                         std::bit_cast<float>(got[4 * i]), got[4 * i])
          << testing::PrintToString(requests[i].at) << "; expected "
          << testing::PrintToString(allowed);
    }
  }
}

template <typename T>
Bytes BytesOf(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

// Runs statements that have the handle in `t` and leave their results in v0 to v3.
Words Ask(uint64_t handle, const std::string& statements, const std::string& globals = "") {
  const Module module(Header() + globals + R"(
    .entry k(.param .u64 handle, .param .u64 out) {
      .reg .b64 t, p; .reg .b32 v<4>; .reg .b16 h<4>; .reg .pred q;
      ld.param.u64 t, [handle]; ld.param.u64 p, [out];)" +
                      statements + "st.global.v4.b32 [p], {v0, v1, v2, v3}; }");
  const Buffer out(Words(4));
  module.Launch("k", {}, {handle, out});
  return out.Read();
}

using TextureTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(TextureTest);

TEST_P(TextureTest, WeightsHaveEightBits) {
  const Image image{.shape = {2, 0, 0, CU_AD_FORMAT_FLOAT, 1},
                    .levels = {BytesOf<float>({0, 256})}};
  DeviceImage device(image);
  const uint64_t texture = device.Texture({.filterMode = CU_TR_FILTER_MODE_LINEAR});
  // 0.3 is 76.8 256ths, and 0.001 is less than half of one.
  EXPECT_THAT(Ask(texture, R"(
      tex.1d.v4.f32.f32 {v0, _, _, _}, [t, {0.8}]; tex.2d.v4.f32.f32 {v1, _, _, _}, [t, {0.8, 0.5}];
      tex.1d.v4.f32.f32 {v2, _, _, _}, [t, {0.501}]; tex.1d.v4.f32.f32 {v3, _, _, _}, [t, {9.0}];)"),
              ElementsAre(std::bit_cast<uint32_t>(77.0F), std::bit_cast<uint32_t>(77.0F), 0,
                          std::bit_cast<uint32_t>(256.0F)));
}

TEST_P(TextureTest, ResultsMayBeHalvesAndSayThatTheyAreResident) {
  const Image image{.shape = {1, 1, 0, CU_AD_FORMAT_FLOAT, 4},
                    .levels = {BytesOf<float>({1, 2, -2, 0.5})}};
  DeviceImage device(image);
  EXPECT_THAT(Ask(device.Texture({}), R"(
      tex.2d.v2.f16x2.s32 {v0, v1}, [t, {0, 0}];
      tex.2dms.v4.f16.s32 {h0, h1, h2, h3}|q, [t, {0, 0, 0, 0}]; mov.b32 v2, {h3, h0}; selp.b32 v3, 1, 0, q;)"),
              ElementsAre(0x40003c00, 0x3800c000, 0x3c003800, 1));
}

TEST_P(TextureTest, ASamplerReplacesTheTexturesModes) {
  const Image image{.shape = {2, 0, 0, CU_AD_FORMAT_FLOAT, 1}, .levels = {BytesOf<float>({2, 4})}};
  DeviceImage device(image);
  EXPECT_THAT(Ask(device.Texture({.flags = CU_TRSF_NORMALIZED_COORDINATES}), R"(
      tex.1d.v4.f32.f32 {v0, _, _, _}, [t, blend, {1.0}]; tex.1d.v4.f32.f32 {v1, _, _, _}, [t, edge, {7.0}];
      txq.addr_mode_0.b32 v2, [edge]; mov.u64 t, edge; istypep.samplerref q, t; selp.b32 v3, 1, 0, q;)",
                  R"(
      .target texmode_independent
      .global .samplerref blend = {filter_mode = linear, force_unnormalized_coords = 1};
      .global .samplerref edge = {filter_mode = linear, addr_mode_0 = clamp_ogl};)"),
              ElementsAre(std::bit_cast<uint32_t>(3.0F), std::bit_cast<uint32_t>(2.0F), 2, 1));
}

TEST_P(TextureTest, QueriesAndFetchesSeeAView) {
  Image image{.type = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
              .shape = {8, 4, 3, CU_AD_FORMAT_UNSIGNED_INT32, 1, CUDA_ARRAY3D_LAYERED}};
  for (uint32_t level = 0; level < 4; ++level) {
    Words texels;
    for (uint32_t layer = 0; layer < 3; ++layer) {
      texels.insert(texels.end(), image.Extent(0, level) * image.Extent(1, level),
                    0x700 + 16 * level + layer);
    }
    image.levels.push_back(BytesOf(texels));
  }
  DeviceImage device(image);
  const CUDA_RESOURCE_VIEW_DESC view{CU_RES_VIEW_FORMAT_UINT_4X8, 8, 4, 3, 1, 3, 1, 2};
  const uint64_t texture =
      device.Texture({.addressMode = {CU_TR_ADDRESS_MODE_MIRROR, CU_TR_ADDRESS_MODE_BORDER},
                      .flags = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES,
                      .maxMipmapLevelClamp = 9},
                     &view);
  const auto query = [&](std::initializer_list<const char*> names) {
    std::string text;
    int next = 0;
    for (const char* name : names) text += std::format("txq.{}.b32 v{}, [t];", name, next++);
    return Ask(texture, text);
  };
  EXPECT_THAT(Ask(texture,
                  "tex.level.a2d.v4.u32.s32 {v0, v1, v2, _}, [t, {1, 0, 0, 0}], 1; "
                  "txq.level.width.b32 v3, [t], 1;"),
              ElementsAre(0x22, 7, 0, 2));
  EXPECT_THAT(query({"width", "height", "array_size", "num_mipmap_levels"}),
              ElementsAre(4, 2, 2, 3));
  EXPECT_THAT(query({"channel_data_type", "channel_order", "normalized_coords", "addr_mode_1"}),
              ElementsAre(0x10da, 0x10b5, 1, 4));
}

}  // namespace
}  // namespace ptxd::execution
