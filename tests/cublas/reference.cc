#include "tests/cublas/reference.h"

namespace ptxd::test {

Dense::Dense(int rows, int columns, const std::function<Number(int, int)>& element)
    : rows_(rows), columns_(columns) {
  for (int j = 0; j < columns; ++j) {
    for (int i = 0; i < rows; ++i) values_.push_back(element(i, j));
  }
}

Dense Dense::Filled(int rows, int columns, Number value) {
  return {rows, columns, [&](int, int) { return value; }};
}

Dense Dense::Identity(int n) {
  return {n, n, [](int i, int j) { return i == j ? 1.0 : 0.0; }};
}

Dense Dense::Map(const std::function<Number(int, int, Number)>& change) const {
  return {rows_, columns_, [&](int i, int j) { return change(i, j, (*this)(i, j)); }};
}

Dense Dense::Op(cublasOperation_t op) const {
  if (op == CUBLAS_OP_N) return *this;
  return {columns_, rows_, [&](int i, int j) {
            return op == CUBLAS_OP_C ? std::conj((*this)(j, i)) : (*this)(j, i);
          }};
}

Dense Dense::Top(int rows) const { return {rows, columns_, *this}; }

Dense operator*(const Dense& a, const Dense& b) {
  return {a.rows(), b.columns(), [&](int i, int j) {
            Number sum;
            for (int l = 0; l < a.columns(); ++l) sum += a(i, l) * b(l, j);
            return sum;
          }};
}

Dense operator+(const Dense& a, const Dense& b) {
  return a.Map([&](int i, int j, Number x) { return x + b(i, j); });
}

Dense operator*(Number factor, const Dense& a) {
  return a.Map([&](int, int, Number x) { return factor == 0.0 ? 0.0 : factor * x; });
}

}  // namespace ptxd::test
