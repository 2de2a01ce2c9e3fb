// What becomes of each sum of a product: scaling, the bias, the activation and the store.
#pragma once

#include "client/blas/kernels/arguments.h"

namespace ptxd::blas {

inline float Exp2(float x) { return __nvvm_ex2_approx_f(x); }

inline double Exp2(double x) {
  x = Max(Min(x, 1024.0), -1022.0);
  const double whole = __builtin_rint(x);
  const double rest = (x - whole) * 0.6931471805599453;
  double sum = 1;
#pragma unroll
  for (int i = 13; i > 0; --i) sum = 1 + sum * rest * (1.0 / i);
  return sum * __builtin_bit_cast(double, static_cast<uint64_t>(whole + 1023) << 52);
}

// cuBLASLt's is the approximation x (1 + tanh u) / 2, which equals x / (1 + exp(-2 u)).
template <typename T>
T Gelu(T x) {
  constexpr T kFactor = -2 * 0.7978845608028654 * 1.4426950408889634;
  return x / (1 + Exp2(kFactor * (x + T(0.044715) * x * x * x)));
}

template <typename T>
bool IsGated(const ProductArguments& p) {
  return p.gate.Read<T>() == T{};
}

// Zero where the factors must not be read.
template <typename T>
int64_t DepthToRead(const ProductArguments& p) {
  return IsGated<T>(p) || (!p.alpha.varies() && p.alpha.Read<T>() == T{}) ? 0 : p.k;
}

template <typename T>
class Output {
 public:
  Output(const ProductArguments& p, int64_t member)
      : p_(p),
        alpha_(p.alpha.Read<T>()),
        beta_(p.beta.Read<T>()),
        c_(p.beta.varies() || beta_ != T{} ? p.c.Member(member) : nullptr),
        d_(p.d.Member(member)),
        bias_(p.bias.Member(member)),
        aux_(p.aux.Member(member)) {}

  void Write(int64_t row, int64_t column, T sum) const {
    if (p_.fill != CUBLAS_FILL_MODE_FULL) {
      if (p_.fill == CUBLAS_FILL_MODE_LOWER ? row < column : row > column) return;
    }
    const T alpha = p_.alpha.varies() ? p_.alpha.Read<T>(row, column) : alpha_;
    const T beta = p_.beta.varies() ? p_.beta.Read<T>(row, column) : beta_;
    T x = alpha == T{} ? T{} : Scale(alpha, sum);
    if (beta != T{}) x = x + Scale(beta, p_.c.Read<T>(c_, row, column));
    if (bias_ != nullptr) x = x + p_.bias.Read<T>(bias_, row, column);
    if constexpr (std::is_floating_point_v<T>) {
      if (aux_ != nullptr) p_.aux.Write(aux_, row, column, x);
      if (p_.activation == Activation::kRelu) x = x < 0 ? 0 : x;
      if (p_.activation == Activation::kGelu) x = Gelu(x);
    }
    if (p_.real_diagonal && row == column) x = Make<T>(Re(x));
    p_.d.Write(d_, row, column, x);
  }

 private:
  const ProductArguments& p_;
  const T alpha_;
  const T beta_;
  const char* const c_;
  char* const d_;
  const char* const bias_;
  char* const aux_;
};

}  // namespace ptxd::blas
