// The stand-in's arithmetic: it reads operands into dense matrices of complex doubles.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace ptxd::test_hipblas {

using Value = std::complex<double>;
using Size = int64_t;

// hipDataType, and the enumerations of hipblas.h.
enum class Type : int {
  kS = 0,
  kD = 1,
  kH = 2,
  kI8 = 3,
  kC = 4,
  kZ = 5,
  kCI8 = 7,
  kI32 = 10,
  kB = 14
};
enum class Op : int { kN = 111, kT, kC };
enum class Fill : int { kUpper = 121, kLower, kFull };
enum class Diag : int { kNonUnit = 131, kUnit };
enum class Side : int { kLeft = 141, kRight, kBoth };

inline Type RealOf(Type t) {
  return t == Type::kC ? Type::kS : t == Type::kZ ? Type::kD : t == Type::kCI8 ? Type::kI8 : t;
}
inline bool IsComplex(Type type) { return RealOf(type) != type; }
Value Load(Type type, const void* data, Size index = 0);
void Store(Type type, const void* data, Size index, Value value);

struct Dense {
  Dense(Size m, Size n) : rows(m), columns(n), values(m * n) {}

  Value& operator()(Size i, Size j = 0) { return values[i + j * rows]; }
  Value operator()(Size i, Size j = 0) const { return values[i + j * rows]; }

  Size rows;
  Size columns;
  std::vector<Value> values;
};

Dense Apply(Op op, const Dense& a);
Dense operator*(const Dense& a, const Dense& b);
Dense operator*(Value factor, Dense a);
Dense operator+(Dense a, const Dense& b);
// A^-1 B, from one triangle of A's first columns.
Dense Solve(const Dense& a, bool lower, bool unit, Dense b);

// LAPACK's getf2, which returns the pivots if it is to pivot.
std::vector<int> FactoriseLu(Dense& a, bool pivot);
// LAPACK's geqr2, which returns tau. B becomes Q^H B.
Dense FactoriseQr(Dense& a, Dense& b);
// Counted from 1, or 0 for none.
int FirstZeroOnDiagonal(const Dense& a);

// Where the elements of a matrix, or of each of a batch, are in memory.
struct Stored {
  enum Layout { kFull, kBand, kPacked };

  static Stored Vector(Type type, const void* data, Size n, Size inc);

  // These change what is stored, and what stands for the rest.
  Stored Triangle(Fill fill) const;
  Stored Band(Size below, Size above) const;
  Stored Packed(Fill fill) const;
  Stored Mirrored(bool conjugate) const;
  Stored WithDiagonal(Diag diag) const;
  Stored Strided(Size member_stride) const;
  Stored Indirect() const;

  Dense Read(Size member = 0) const;
  void Write(const Dense& a, Size member = 0) const;

  Type type;
  const void* data;
  Size rows;
  Size columns;
  Size ld = 0;
  Size inc = 1;
  Size lower = rows;
  Size upper = columns;
  Layout layout = kFull;
  bool symmetric = false;
  bool hermitian = false;
  bool unit = false;
  Size stride = 0;
  bool indirect = false;
};

}  // namespace ptxd::test_hipblas
