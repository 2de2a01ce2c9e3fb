#include "tests/hipblas/dense.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

namespace ptxd::test_hipblas {
namespace {

template <typename T>
T& At(const void* data, Size index) {
  return static_cast<T*>(const_cast<void*>(data))[index];
}

// Calls `visit(i, j, address of the member, index)` for each stored element.
void ForEach(const Stored& s, Size member, const auto& visit) {
  if (s.rows == 0 || s.columns == 0) return;
  const void* data = s.indirect ? At<void*>(s.data, member) : s.data;
  const Size start = member * s.stride + (s.inc < 0 ? (1 - s.rows) * s.inc : 0);
  Size count = 0;
  for (Size j = 0; j < s.columns; ++j) {
    for (Size i = std::max<Size>(0, j - s.upper); i < std::min(s.rows, j + s.lower + 1); ++i) {
      const Size row = s.layout == Stored::kBand ? s.upper + i - j : i * s.inc;
      visit(i, j, data, s.layout == Stored::kPacked ? count++ : start + row + j * s.ld);
    }
  }
}

// A real factor must not turn the zero imaginary part of an infinity into NaN.
Value Times(Value x, Value y) {
  return x.imag() == 0 && y.imag() == 0 ? Value(x.real() * y.real()) : x * y;
}

}  // namespace

Value Load(Type type, const void* data, Size index) {
  switch (type) {
    case Type::kS:
      return At<float>(data, index);
    case Type::kD:
      return At<double>(data, index);
    case Type::kH:
      return static_cast<float>(At<_Float16>(data, index));
    case Type::kB:
      return std::bit_cast<float>(uint32_t{At<uint16_t>(data, index)} << 16);
    case Type::kI8:
      return At<int8_t>(data, index);
    case Type::kI32:
      return At<int32_t>(data, index);
    default:
      return {Load(RealOf(type), data, 2 * index).real(),
              Load(RealOf(type), data, 2 * index + 1).real()};
  }
}

void Store(Type type, const void* data, Size index, Value value) {
  const auto single = static_cast<float>(value.real());
  if (IsComplex(type)) {
    Store(RealOf(type), data, 2 * index, value.real());
    Store(RealOf(type), data, 2 * index + 1, value.imag());
  } else if (type == Type::kS) {
    At<float>(data, index) = single;
  } else if (type == Type::kD) {
    At<double>(data, index) = value.real();
  } else if (type == Type::kH) {
    At<_Float16>(data, index) = static_cast<_Float16>(single);
  } else if (type == Type::kB) {
    const auto bits = std::bit_cast<uint32_t>(single);
    At<uint16_t>(data, index) =
        std::isnan(single) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  } else if (type == Type::kI8) {
    At<int8_t>(data, index) = std::clamp(std::nearbyint(value.real()), -128.0, 127.0);
  } else {
    At<int32_t>(data, index) = static_cast<int32_t>(std::llround(value.real()));
  }
}

Dense Apply(Op op, const Dense& a) {
  if (op == Op::kN) return a;
  Dense turned(a.columns, a.rows);
  for (Size j = 0; j < a.columns; ++j) {
    for (Size i = 0; i < a.rows; ++i) turned(j, i) = op == Op::kC ? std::conj(a(i, j)) : a(i, j);
  }
  return turned;
}

Dense operator*(const Dense& a, const Dense& b) {
  Dense c(a.rows, b.columns);
  for (Size j = 0; j < c.columns; ++j) {
    for (Size l = 0; l < a.columns; ++l) {
      const Value factor = b(l, j);
      for (Size i = 0; i < c.rows; ++i) c(i, j) += Times(a(i, l), factor);
    }
  }
  return c;
}

Dense operator*(Value factor, Dense a) {
  for (Value& value : a.values) value = Times(factor, value);
  return a;
}

Dense operator+(Dense a, const Dense& b) {
  std::ranges::transform(a.values, b.values, a.values.begin(), std::plus());
  return a;
}

Dense Solve(const Dense& a, bool lower, bool unit, Dense b) {
  const Size n = a.columns;
  for (Size j = 0; j < b.columns; ++j) {
    for (Size step = 0; step < n; ++step) {
      const Size i = lower ? step : n - 1 - step;
      for (Size l = lower ? 0 : i + 1; l < (lower ? i : n); ++l) b(i, j) -= a(i, l) * b(l, j);
      if (!unit) b(i, j) /= a(i, i);
    }
  }
  return b;
}

std::vector<int> FactoriseLu(Dense& a, bool pivot) {
  const Size n = a.rows;
  std::vector<int> pivots;
  for (Size j = 0; j < n; ++j) {
    if (pivot) {
      const auto magnitude = [](Value x) { return std::abs(x.real()) + std::abs(x.imag()); };
      const Size best = std::ranges::max_element(&a(j, j), &a(0, j) + n, {}, magnitude) - &a(0, j);
      pivots.push_back(static_cast<int>(best + 1));
      for (Size l = 0; l < n; ++l) std::swap(a(j, l), a(best, l));
    }
    for (Size i = j + 1; i < n; ++i) {
      if (a(j, j) != 0.0) a(i, j) /= a(j, j);
      for (Size l = j + 1; l < n; ++l) a(i, l) -= a(i, j) * a(j, l);
    }
  }
  return pivots;
}

Dense FactoriseQr(Dense& a, Dense& b) {
  Dense tau(std::min(a.rows, a.columns), 1);
  for (Size j = 0; j < tau.rows; ++j) {
    const Value alpha = a(j, j);
    double tail = 0;
    for (Size i = j + 1; i < a.rows; ++i) tail = std::hypot(tail, std::abs(a(i, j)));
    if (tail == 0 && alpha.imag() == 0) continue;
    const double beta = -std::copysign(std::hypot(std::abs(alpha), tail), alpha.real());
    tau(j) = (beta - alpha) / beta;
    for (Size i = j + 1; i < a.rows; ++i) a(i, j) /= alpha - beta;
    a(j, j) = 1;
    const auto reflect = [&](Dense& target, Size column) {
      Value sum;
      for (Size i = j; i < a.rows; ++i) sum += std::conj(a(i, j)) * target(i, column);
      for (Size i = j; i < a.rows; ++i) target(i, column) -= a(i, j) * std::conj(tau(j)) * sum;
    };
    for (Size column = j + 1; column < a.columns; ++column) reflect(a, column);
    for (Size column = 0; column < b.columns; ++column) reflect(b, column);
    a(j, j) = beta;
  }
  return tau;
}

int FirstZeroOnDiagonal(const Dense& a) {
  for (int i = 0; i < std::min(a.rows, a.columns); ++i) {
    if (a(i, i) == 0.0) return i + 1;
  }
  return 0;
}

Stored Stored::Vector(Type type, const void* data, Size n, Size inc) {
  return {type, data, std::max<Size>(n, 0), 1, 0, inc};
}

Stored Stored::Triangle(Fill fill) const {
  Stored s = *this;
  (fill == Fill::kLower ? s.upper : s.lower) = 0;
  return s;
}

Stored Stored::Band(Size below, Size above) const {
  return {type, data, rows, columns, ld, 1, below, above, kBand};
}

Stored Stored::Packed(Fill fill) const {
  Stored s = Triangle(fill);
  s.layout = kPacked;
  return s;
}

Stored Stored::Mirrored(bool conjugate) const {
  Stored s = *this;
  (conjugate ? s.hermitian : s.symmetric) = true;
  return s;
}

Stored Stored::WithDiagonal(Diag diag) const {
  Stored s = *this;
  s.unit = diag == Diag::kUnit;
  return s;
}

Stored Stored::Strided(Size member_stride) const {
  Stored s = *this;
  s.stride = member_stride;
  return s;
}

Stored Stored::Indirect() const {
  Stored s = *this;
  s.indirect = true;
  return s;
}

Dense Stored::Read(Size member) const {
  Dense a(rows, columns);
  ForEach(*this, member, [&](Size i, Size j, const void* memory, Size index) {
    const Value value = Load(type, memory, index);
    if (symmetric || hermitian) a(j, i) = hermitian ? std::conj(value) : value;
    a(i, j) = i != j ? value : unit ? 1.0 : hermitian ? value.real() : value;
  });
  return a;
}

void Stored::Write(const Dense& a, Size member) const {
  ForEach(*this, member, [&](Size i, Size j, const void* memory, Size index) {
    Store(type, memory, index, hermitian && i == j ? a(i, j).real() : a(i, j));
  });
}

}  // namespace ptxd::test_hipblas
