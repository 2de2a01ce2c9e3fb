#include "tests/cublas/operand.h"

#include <algorithm>
#include <cmath>

#include "tests/hipblas/dense.h"

namespace ptxd::test {
namespace {

double Tolerance(Type type) {
  switch (RealOf(type)) {
    case kB:
      return 1.0 / 128;
    case kH:
      return 1.0 / 1024;
    case kS:
      return 2e-5;
    case kD:
      return 1e-13;
    default:
      return 0;
  }
}

}  // namespace

size_t SizeOf(Type type) {
  if (IsComplex(type)) return 2 * SizeOf(RealOf(type));
  return type == kD ? 8 : type == kH || type == kB ? 2 : type == CUDA_R_8I ? 1 : 4;
}

void Encode(Type type, Number value, void* to) {
  // An integer has no NaN, so that becomes a number which no test uses.
  if (Tolerance(type) == 0 && std::isnan(value.real())) value = {99, 99};
  Store(static_cast<test_hipblas::Type>(type), to, 0, value);
}

Number Decode(Type type, const void* from) {
  return Load(static_cast<test_hipblas::Type>(type), from);
}

testing::AssertionResult AreClose(Type type, const Dense& actual, const Dense& expected) {
  double scale = 0;
  expected.Map([&](int, int, Number x) { return scale = std::fmax(scale, std::abs(x)); });
  for (int j = 0; j < expected.columns(); ++j) {
    for (int i = 0; i < expected.rows(); ++i) {
      if (std::abs(actual(i, j) - expected(i, j)) <= Tolerance(type) * scale) continue;
      if (std::isnan(actual(i, j).real()) && std::isnan(expected(i, j).real())) continue;
      return testing::AssertionFailure()
             << "(" << i << ", " << j << ") is " << actual(i, j) << ", not " << expected(i, j);
    }
  }
  return testing::AssertionSuccess();
}

Layout Layout::Full(int columns, int ld) {
  return {[=](int i, int j) { return i + j * ld; }, columns * ld, ld};
}

Layout Layout::Vector(int n, int inc) {
  return {[=](int i, int) { return inc > 0 ? i * inc : (n - 1 - i) * -inc; }, n * std::abs(inc) + 1,
          inc};
}

Layout Layout::Band(int columns, int below, int above, int ld) {
  return {
      [=](int i, int j) { return i - j > below || j - i > above ? -1 : above + i - j + j * ld; },
      columns * ld, ld};
}

Layout Layout::Packed(int n, cublasFillMode_t fill) {
  const auto place = [=](int i, int j) {
    return fill == CUBLAS_FILL_MODE_UPPER ? i + j * (j + 1) / 2 : i - j + j * n - j * (j - 1) / 2;
  };
  return Layout{place, n * (n + 1) / 2, 0}.Only(fill);
}

Layout Layout::Only(cublasFillMode_t fill, cublasDiagType_t diag) const {
  const auto within = [=, place = place](int i, int j) {
    const bool stored =
        i == j ? diag == CUBLAS_DIAG_NON_UNIT : (i > j) == (fill == CUBLAS_FILL_MODE_LOWER);
    return stored ? place(i, j) : -1;
  };
  return {within, size, step};
}

Operand::Operand(Type type, const Layout& layout, const std::vector<Dense>& members)
    : type_(type),
      layout_(layout),
      members_(members),
      bytes_((members.size() * stride() + 1) * SizeOf(type)) {
  const size_t size = SizeOf(type);
  for (size_t at = 0; at < bytes_.size(); at += size) Encode(type, {kNan, kNan}, &bytes_[at]);
  EXPECT_EQ(cuMemAlloc(&memory_, bytes_.size()), CUDA_SUCCESS);
  std::vector<void*> pointers;
  for (const Dense& member : members) {
    const size_t start = pointers.size() * stride();
    member.Map([&](int i, int j, Number x) {
      if (layout.place(i, j) >= 0) Encode(type, x, &bytes_[(start + layout.place(i, j)) * size]);
      return x;
    });
    pointers.push_back(data(pointers.size()));
  }
  pointers.push_back(nullptr);
  EXPECT_EQ(cuMemAlloc(&pointers_, pointers.size() * sizeof(void*)), CUDA_SUCCESS);
  EXPECT_EQ(
      cuMemcpyHtoD(pointers_, static_cast<void*>(pointers.data()), pointers.size() * sizeof(void*)),
      CUDA_SUCCESS);
  EXPECT_EQ(cuMemcpyHtoD(memory_, bytes_.data(), bytes_.size()), CUDA_SUCCESS);
}

Operand::~Operand() {
  cuMemFree(memory_);
  cuMemFree(pointers_);
}

void* Operand::data(int member) const {
  return reinterpret_cast<void*>(memory_ + member * stride() * SizeOf(type_));
}

void* Operand::pointers() const { return reinterpret_cast<void*>(pointers_); }

Dense Operand::Read(int member, const Dense* others) const {
  const size_t size = SizeOf(type_);
  std::vector<std::byte> now(stride() * size);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  EXPECT_EQ(cuMemcpyDtoH(now.data(), reinterpret_cast<CUdeviceptr>(data(member)), now.size()),
            CUDA_SUCCESS);
  const std::byte* before = &bytes_[member * now.size()];
  Dense result = members_[member].Map([&](int i, int j, Number) {
    const int place = layout_.place(i, j);
    if (place < 0) return others != nullptr ? (*others)(i, j) : 0.0;
    const Number value = Decode(type_, &now[place * size]);
    std::copy_n(before + place * size, size, &now[place * size]);
    return value;
  });
  EXPECT_TRUE(std::equal(now.begin(), now.end(), before)) << "a place between elements was written";
  return result;
}

testing::AssertionResult Operand::Holds(const Dense& expected, int member) const {
  return AreClose(type_, Read(member, &expected), expected);
}

}  // namespace ptxd::test
