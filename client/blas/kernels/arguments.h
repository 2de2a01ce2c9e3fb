// What the host passes to each kernel.
#pragma once

#include <cstdint>

#include "client/blas/blas.h"
#include "client/blas/kernels/numbers.h"

namespace ptxd::blas {

// Of a block in its grid, or the size of a grid.
struct Place {
  int64_t x = 1;
  int64_t y = 1;
  int64_t z = 1;
};

// A batch of matrices with any steps, in bytes, so that a transpose, a part, a reversal or a vector
// is only another view.
struct View {
  // Null for none.
  char* Member(int64_t member) const {
    if (data == nullptr) return nullptr;
    return (indirect ? Get<char*>(data + member * sizeof(char*)) : data + member * member_step) +
           offset;
  }

  int64_t At(int64_t row, int64_t column) const { return row * row_step + column * column_step; }

  template <typename T>
  T Read(const char* member, int64_t row, int64_t column = 0) const {
    return Conjugate(Load<T>(type, member + At(row, column)), conjugate);
  }

  template <typename T>
  void Write(char* member, int64_t row, int64_t column, T x) const {
    Store(type, member + At(row, column), x);
  }

  char* data = nullptr;
  int64_t offset = 0;
  int64_t row_step = 0;
  int64_t column_step = 0;
  int64_t member_step = 0;
  cudaDataType type = CUDA_R_32F;
  bool indirect = false;
  bool conjugate = false;
};

// A scalar that came from the host, or one in device memory, or one there for each row or column.
struct Factor {
  template <typename T>
  T Read(int64_t row = 0, int64_t column = 0) const {
    if (data != nullptr) return Load<T>(type, data + row * row_step + column * column_step);
    // An integer wraps, so it is computed without a sign.
    if constexpr (std::is_integral_v<T>) return static_cast<int32_t>(value.re);
    return Make<T>(value.re, value.im);
  }

  bool varies() const { return (row_step | column_step) != 0; }

  Complex<double> value = {};
  const char* data = nullptr;
  int32_t row_step = 0;
  int32_t column_step = 0;
  cudaDataType type = CUDA_R_32F;
};

// D = activation(alpha A B^T + beta C + bias), where A is m by k and B is n by k. Unless n is 1,
// one step of A and one of B are the size of an element.
struct ProductArguments {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  View a;
  View b;
  View c;
  View d;
  View bias;
  View aux;
  Factor alpha;
  Factor beta;
  // Where this is zero, so is alpha.
  Factor gate = {.value = {1, 0}};
  cublasFillMode_t fill = CUBLAS_FILL_MODE_FULL;
  Activation activation = Activation::kNone;
  bool real_diagonal = false;
  // For gemv: the logarithm of the number of threads that share a row, and whether they are
  // neighbours.
  uint8_t split = 0;
  bool along_k = false;
};

inline constexpr int kThreads = 256;

// B = alpha A^-1 B, where A is lower triangular with at most kSolveRows rows.
struct SolveArguments {
  int64_t m = 0;
  int64_t n = 0;
  View a;
  View b;
  Factor alpha;
  // Where this is zero, so is alpha.
  Factor gate;
  bool unit_diagonal = false;
};

inline constexpr int kSolveRows = 32;
inline constexpr int kSolveColumns = 64;

// C = alpha A + beta B, or the product of A and B element by element.
struct CombineArguments {
  int64_t m = 0;
  int64_t n = 0;
  View a;
  View b;
  View c;
  Factor alpha;
  Factor beta;
  bool multiply = false;
};

inline constexpr int kCombineTile = 32;

enum class Update : uint8_t { kAxpy, kScal, kRot, kRotm, kCopy, kSwap };

struct UpdateArguments {
  int64_t n = 0;
  // Of the grid.
  int64_t threads = 0;
  View x;
  View y;
  Factor factors[5];
  Update update = Update::kAxpy;
  uint8_t element_size = 0;
};

enum class Reduction : uint8_t { kDot, kAsum, kNrm2, kIamax, kIamin };

// What one block leaves for the second pass.
inline constexpr int kPartialSize = 32;

// A first pass has `n` elements, and a second has `n` partial results.
struct ReduceArguments {
  int64_t n = 0;
  int64_t threads = 0;
  View x;
  View y;
  const char* partials_in = nullptr;
  // Null in the last pass.
  char* partials_out = nullptr;
  char* result = nullptr;
  cudaDataType result_type = CUDA_R_32F;
  Reduction reduction = Reduction::kDot;
  bool wide_index = false;
};

// Those of rotg or rotmg, in their order.
struct RotationArguments {
  char* data[5] = {};
  cudaDataType types[5] = {};
  bool modified = false;
};

}  // namespace ptxd::blas
