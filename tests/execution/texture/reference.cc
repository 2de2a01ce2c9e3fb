#include "tests/execution/texture/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace ptxd::execution {
namespace {

using Index = std::array<int64_t, 3>;
using Direction = std::array<double, 3>;

// The guide's table: for each face, the axis and the sign of s, of t and of m.
constexpr int kFaces[6][3][2] = {{{2, -1}, {1, -1}, {0, 1}}, {{2, 1}, {1, -1}, {0, -1}},
                                 {{0, 1}, {2, 1}, {1, 1}},   {{0, 1}, {2, -1}, {1, -1}},
                                 {{0, 1}, {1, -1}, {2, 1}},  {{0, -1}, {1, -1}, {2, -1}}};

int FaceOf(const Direction& d) {
  int major = 2;
  for (const int axis : {1, 0}) {
    if (std::abs(d[axis]) > std::abs(d[major])) major = axis;
  }
  return 2 * major + (d[major] < 0);
}

Direction Project(int face, const Direction& d) {
  Direction stm;
  for (int i = 0; i < 3; ++i) stm[i] = d[kFaces[face][i][0]] * kFaces[face][i][1];
  return stm;
}

Direction Widen(const Triple& v) { return {v[0], v[1], v[2]}; }

// One level, in the face or layer of one request.
class Sampler {
 public:
  Sampler(const Reference& reference, const Request& request, size_t level)
      : r_(reference), image_(r_.image), request_(request), level_(level), at_(request.at) {
    const int faces = image_.is_cube() ? 6 : 1;
    if (image_.has_layers())
      layer_ = std::min<int64_t>(request.layer, image_.Extent(2) / faces - 1) * faces;
    if (!image_.is_cube()) return;
    face_ = FaceOf(Widen(at_));
    const Direction stm = Project(face_, Widen(at_));
    for (const int i : {0, 1}) at_[i] = (static_cast<float>(stm[i] / stm[2]) + 1) / 2;
  }

  Color Nearest() const {
    Index index{};
    for (int i = 0; i < r_.axes; ++i) index[i] = static_cast<int64_t>(std::floor(InTexels(i)));
    return Texel(index, true, false);
  }

  // The first texel of the footprint, and the weights of the second.
  Index Footprint(Direction& weights) const {
    Index index{};
    for (int i = 0; i < r_.axes; ++i) {
      const double fixed = std::nearbyint((InTexels(i) - 0.5) * 256) / 256;
      index[i] = static_cast<int64_t>(std::floor(fixed));
      weights[i] = fixed - std::floor(fixed);
    }
    return index;
  }

  Color Linear() const {
    Direction weights{};
    const Index first = Footprint(weights);
    Color sum{};
    for (int corner = 0; corner < 8; ++corner) {
      Index index = first;
      double weight = 1;
      for (int i = 0; i < 3; ++i) {
        index[i] += corner >> i & 1;
        weight *= (corner >> i & 1) != 0 ? weights[i] : 1 - weights[i];
      }
      if (weight == 0) continue;
      const Color texel = Texel(index, true, true);
      for (int c = 0; c < 4; ++c) sum[c] += weight * texel[c];
    }
    return sum;
  }

  Color Texel(Index index, bool may_be_normalized, bool may_cross) const {
    int face = face_;
    if (Has(CU_TRSF_SEAMLESS_CUBEMAP) && may_cross) Cross(face, index);
    for (int i = 0; i < r_.axes; ++i) {
      const int64_t n = image_.Extent(i, level_);
      int64_t& x = index[i];
      const CUaddress_mode mode = Mode(i, may_be_normalized);
      if (mode == CU_TR_ADDRESS_MODE_WRAP) x = (x % n + n) % n;
      while (mode == CU_TR_ADDRESS_MODE_MIRROR && (x < 0 || x >= n))
        x = (x < 0 ? 0 : 2 * n) - 1 - x;
      if (mode == CU_TR_ADDRESS_MODE_BORDER && (x < 0 || x >= n)) return Border();
      x = std::clamp<int64_t>(x, 0, n - 1);
    }
    const int64_t row = (layer_ + face + index[2]) * image_.Extent(1, level_) + index[1];
    const uint8_t* bytes =
        &image_.levels[level_][(row * image_.Extent(0, level_) + index[0]) * image_.texel_bytes()];
    Color color{};
    for (size_t c = 0; c < image_.shape.NumChannels; ++c) {
      uint32_t bits = 0;
      std::memcpy(&bits, bytes + c * image_.channel_bytes(), image_.channel_bytes());
      color[c] = Decode(bits, c);
    }
    return color;
  }

 private:
  bool Has(unsigned flag) const { return (r_.sampling.flags & flag) != 0; }
  bool is_normalized() const { return image_.is_cube() || Has(CU_TRSF_NORMALIZED_COORDINATES); }

  CUaddress_mode Mode(int axis, bool may_be_normalized) const {
    const CUaddress_mode mode = r_.sampling.addressMode[axis];
    if (image_.type == CU_RESOURCE_TYPE_LINEAR) return CU_TR_ADDRESS_MODE_BORDER;
    if (Has(CU_TRSF_SEAMLESS_CUBEMAP)) return CU_TR_ADDRESS_MODE_CLAMP;
    return (may_be_normalized && is_normalized()) || mode == CU_TR_ADDRESS_MODE_BORDER
               ? mode
               : CU_TR_ADDRESS_MODE_CLAMP;
  }

  double InTexels(int axis) const {
    float x = std::isnan(at_[axis]) ? 0 : at_[axis];
    int offset = request_.offset[axis];
    const CUaddress_mode mode = Mode(axis, true);
    if (mode == CU_TR_ADDRESS_MODE_WRAP || mode == CU_TR_ADDRESS_MODE_MIRROR) {
      if (std::isinf(x)) x = 0;
      const bool is_reflected =
          mode == CU_TR_ADDRESS_MODE_MIRROR && std::fmod(std::floor(x), 2) != 0;
      x = std::min(x - std::floor(x), std::nextafter(1.0F, 0.0F));
      if (is_reflected) x = 1 - x;
      if (is_reflected) offset = -offset;
    }
    if (is_normalized()) x *= static_cast<float>(image_.Extent(axis, level_));
    return std::clamp<double>(x, -1e9, 1e9) + offset;
  }

  // Through the centre of the texel, as if the face went on.
  void Cross(int& face, Index& index) const {
    const int64_t n = image_.Extent(0, level_);
    if (index[0] < 0 || index[0] >= n) index[1] = std::clamp<int64_t>(index[1], 0, n - 1);
    const auto size = static_cast<double>(n);
    Direction d;
    for (int i = 0; i < 3; ++i) {
      d[kFaces[face][i][0]] =
          kFaces[face][i][1] * (i == 2 ? 1 : static_cast<double>(2 * index[i] + 1) / size - 1);
    }
    face = FaceOf(d);
    const Direction stm = Project(face, d);
    for (const int i : {0, 1}) index[i] = static_cast<int64_t>((stm[i] / stm[2] + 1) / 2 * size);
  }

  Color Border() const {
    Color color{};
    for (int c = 0; c < 4 && image_.type != CU_RESOURCE_TYPE_LINEAR; ++c) {
      const float given = r_.sampling.borderColor[c];
      color[c] = r_.gives_floats() ? given : static_cast<double>(std::bit_cast<int32_t>(given));
    }
    return color;
  }

  // An integer is given as its 32 bits with a sign.
  double Decode(uint32_t bits, size_t channel) const {
    const int width = 8 * static_cast<int>(image_.channel_bytes());
    if (image_.is_float()) {
      return width == 32 ? std::bit_cast<float>(bits)
                         : static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
    }
    const int spare = image_.is_signed() ? 32 - width : 0;
    const double whole = static_cast<int32_t>(bits << spare) >> spare;
    if (!r_.gives_floats()) return whole;
    const double value = std::max(whole / (std::ldexp(1, width - image_.is_signed()) - 1), -1.0);
    if (!Has(CU_TRSF_SRGB) || channel == 3) return value;
    return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
  }

  const Reference& r_;
  const Image& image_;
  const Request& request_;
  size_t level_;
  Triple at_;
  int64_t layer_ = 0;
  int face_ = 0;
};

double ClampLevel(const Reference& r, double level) {
  level = std::fmin(std::fmax(level + r.sampling.mipmapLevelBias, r.sampling.minMipmapLevelClamp),
                    r.sampling.maxMipmapLevelClamp);
  return std::clamp<double>(level, 0, static_cast<double>(r.image.levels.size() - 1));
}

}  // namespace

bool Reference::gives_floats() const {
  return image.is_float() ||
         (image.channel_bytes() < 4 && (sampling.flags & CU_TRSF_READ_AS_INTEGER) == 0);
}

Color Reference::Sample(const Request& request, double level) const {
  const auto at = [&](double index) {
    const Sampler sampler(*this, request, static_cast<size_t>(index));
    return sampling.filterMode == CU_TR_FILTER_MODE_LINEAR ? sampler.Linear() : sampler.Nearest();
  };
  level = ClampLevel(*this, level);
  if (sampling.mipmapFilterMode == CU_TR_FILTER_MODE_POINT) return at(std::floor(level + 0.5));
  level = std::nearbyint(level * 256) / 256;
  const double weight = level - std::floor(level);
  Color color = at(std::floor(level));
  if (weight == 0) return color;
  const Color next = at(std::ceil(level));
  for (int c = 0; c < 4; ++c) color[c] = (1 - weight) * color[c] + weight * next[c];
  return color;
}

Color Reference::Fetch(const Request& request) const {
  Index index{};
  for (int i = 0; i < axes; ++i) index[i] = int64_t{request.texel[i]} + request.offset[i];
  const auto level = static_cast<size_t>(std::floor(ClampLevel(*this, 0) + 0.5));
  return Sampler(*this, request, level).Texel(index, false, false);
}

Color Reference::Gather(const Request& request, int channel) const {
  const Sampler sampler(*this, request, 0);
  Direction weights;
  const Index first = sampler.Footprint(weights);
  const auto at = [&](int x, int y) {
    return sampler.Texel({first[0] + x, first[1] + y, 0}, true, true)[channel];
  };
  return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
}

double Reference::LevelOfGradients(const Request& request) const {
  double longest = 0;
  for (const Triple& gradient : {request.dx, request.dy}) {
    Direction d = Widen(gradient);
    if (image.is_cube()) {
      const int face = FaceOf(Widen(request.at));
      const Direction p = Project(face, Widen(request.at)), dp = Project(face, d);
      for (const int i : {0, 1}) d[i] = (dp[i] * p[2] - p[i] * dp[2]) / (2 * p[2] * p[2]);
    }
    double sum = 0;
    for (int i = 0; i < axes; ++i) sum += std::pow(d[i] * static_cast<double>(image.Extent(i)), 2);
    longest = std::max(longest, std::sqrt(sum));
  }
  return std::log2(longest);
}

}  // namespace ptxd::execution
