// Matrices in device memory, as a program lays them out.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

#include "client/blas/types.h"
#include "client/shim/api/cuda.h"
#include "tests/cublas/reference.h"

namespace ptxd::test {

using Type = cudaDataType;
inline constexpr Type kH = CUDA_R_16F, kB = CUDA_R_16BF, kS = CUDA_R_32F, kD = CUDA_R_64F,
                      kC = CUDA_C_32F, kZ = CUDA_C_64F;
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline bool IsComplex(Type type) { return type == kC || type == kZ || type == CUDA_C_8I; }
inline Type RealOf(Type type) {
  return type == kC ? kS : type == kZ ? kD : type == CUDA_C_8I ? CUDA_R_8I : type;
}
size_t SizeOf(Type type);
void Encode(Type type, Number value, void* to);
Number Decode(Type type, const void* from);

// Whether they differ by no more than the rounding of a few operations in this type.
testing::AssertionResult AreClose(Type type, const Dense& actual, const Dense& expected);

// The place of each element, or -1 for one that is not stored, and how many places there are.
struct Layout {
  static Layout Full(int columns, int ld);
  static Layout Vector(int n, int inc);
  static Layout Band(int columns, int below, int above, int ld);
  static Layout Packed(int n, cublasFillMode_t fill);
  // Without the other triangle, and without a unit diagonal.
  Layout Only(cublasFillMode_t fill, cublasDiagType_t diag = CUBLAS_DIAG_NON_UNIT) const;

  std::function<int(int, int)> place;
  int size;
  // The leading dimension or the increment.
  int step;
};

// A batch of matrices. Every place that holds no element holds NaN, and must go on doing so.
class Operand {
 public:
  Operand(Type type, const Layout& layout, const std::vector<Dense>& members);
  Operand(Type type, const Layout& layout, const Dense& only)
      : Operand(type, layout, std::vector{only}) {}
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;
  ~Operand();

  Type type() const { return type_; }
  void* data(int member = 0) const;
  // An array on the device, with a pointer to each member.
  void* pointers() const;
  int step() const { return layout_.step; }
  long long stride() const { return layout_.size + 3; }

  // What it was given.
  const Dense& operator[](int member) const { return members_[member]; }
  const Dense& operator*() const { return members_[0]; }
  // What it holds now. Elements that are not stored are taken from `others`, or are zero.
  Dense Read(int member = 0, const Dense* others = nullptr) const;
  testing::AssertionResult Holds(const Dense& expected, int member = 0) const;

 private:
  Type type_;
  Layout layout_;
  std::vector<Dense> members_;
  std::vector<std::byte> bytes_;
  CUdeviceptr memory_ = 0;
  CUdeviceptr pointers_ = 0;
};

}  // namespace ptxd::test
