// The tests' own arithmetic, on dense matrices of complex doubles.
#pragma once

#include <complex>
#include <functional>
#include <vector>

#include "client/blas/types.h"

namespace ptxd::test {

using Number = std::complex<double>;

class Dense {
 public:
  Dense(int rows, int columns, const std::function<Number(int, int)>& element);
  static Dense Filled(int rows, int columns, Number value);
  static Dense Identity(int n);

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  Number operator()(int i, int j = 0) const { return values_[i + j * rows_]; }

  // With each element replaced.
  Dense Map(const std::function<Number(int, int, Number)>& change) const;
  Dense Op(cublasOperation_t op) const;
  Dense Top(int rows) const;

 private:
  int rows_;
  int columns_;
  std::vector<Number> values_;
};

Dense operator*(const Dense& a, const Dense& b);
Dense operator+(const Dense& a, const Dense& b);
// As in BLAS, zero times anything is zero.
Dense operator*(Number factor, const Dense& a);

}  // namespace ptxd::test
