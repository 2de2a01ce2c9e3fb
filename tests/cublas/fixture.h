// Each test runs on our own kernels and on both stand-ins, and draws its cases from a fixed seed.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <list>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "tests/cublas/library.h"
#include "tests/cublas/operand.h"
#include "tests/cublas/reference.h"

#define PTXD_INSTANTIATE(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(Path::kOwn, Path::kRocm6, Path::kRocm7), NameOf)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PTXD_ON_EVERY_PATH(Suite) \
  using Suite = CublasTest;       \
  PTXD_INSTANTIATE(Suite)
// NOLINTEND(bugprone-macro-parentheses)

namespace ptxd::test {

using Op = cublasOperation_t;
using Fill = cublasFillMode_t;
using Diag = cublasDiagType_t;
using Side = cublasSideMode_t;
inline constexpr Op kN = CUBLAS_OP_N;
inline constexpr Fill kLower = CUBLAS_FILL_MODE_LOWER;
inline constexpr Side kLeft = CUBLAS_SIDE_LEFT;
inline constexpr std::initializer_list<Type> kReal = {kS, kD}, kComplex = {kC, kZ},
                                             kAll = {kS, kD, kC, kZ};

// The stand-ins have no kernels for gfx1030.
enum Device : int { kGfx1100, kGfx942, kGfx90a, kGfx1201, kGfx1030 };

std::string NameOf(const testing::TestParamInfo<Path>& info);
std::string StderrOf(const std::function<void()>& body);

// An argument that is passed by a pointer, on the side that the pointer mode says.
struct Scalar {
  Type type;
  Number value;
};

// Likewise, for numbers that are written too.
class Scalars {
 public:
  Scalars(Type type, const std::vector<Number>& values, bool on_device);
  void* data() { return on_device_ ? device_.data() : host_.data(); }
  Number operator[](int i) const;

 private:
  Operand device_;
  std::vector<double> host_;
  bool on_device_;
};

// An `int` that stays one in a _64 form.
enum class Int : int {};

class CublasTest : public testing::TestWithParam<Path> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Each makes a new handle and a new stream.
  void UseDevice(Device device);
  void UseFreshLibraries();

  // Runs `body` several times for each type, with `type_` set, in either pointer mode and width.
  void Trials(std::initializer_list<Type> types, int count, const std::function<void()>& body);
  void SetPointerMode(bool on_device);

  int Draw(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Draw(0, choices.size() - 1)];
  }
  // Mostly odd, and now and then zero.
  int DrawSize() { return Pick({0, 1, 2, 3, 3, 5, 5, 7, 7, 9, 13, 17, 33, 37}); }
  int DrawIncrement() { return Pick({1, 1, 3, -1, -2}); }
  Op DrawOp() { return static_cast<Op>(Draw(0, 2)); }
  Fill DrawFill() { return static_cast<Fill>(Draw(0, 1)); }
  Diag DrawDiag() { return static_cast<Diag>(Draw(0, 1)); }
  Side DrawSide() { return static_cast<Side>(Draw(0, 1)); }
  // Small integers, so that most sums are exact.
  Number DrawNumber(Type type);
  // Zero once in `odds`.
  Scalar DrawScalar(Type type, int odds);
  Dense DrawDense(Type type, int rows, int columns);
  // Well conditioned, with `k` diagonals beside the main one.
  Dense DrawTriangle(int n, Fill fill, Diag diag, int k = 1 << 20);
  Dense DrawMirrored(int n, bool hermitian, int k = 1 << 20);
  Layout DrawLayout(int rows, int columns) {
    return Layout::Full(columns, std::max(rows, 1) + Pick({0, 0, 1, 5}));
  }

  // These hold only NaN if `factor`, which multiplies them, is zero.
  std::vector<Dense> DrawMembers(Type type, int rows, int columns, Number factor, int batch);
  // Their op() is m by n.
  Operand Matrices(Type type, int m, int n, Op op = kN, Number factor = 1, int batch = 1);
  Operand Vectors(Type type, int n, Number factor = 1, int batch = 1);
  Operand Matrix(int m, int n, Op op = kN, Number factor = 1) {
    return Matrices(type_, m, n, op, factor);
  }
  Operand Vector(int n, Number factor = 1) { return Vectors(type_, n, factor); }

  // The name of the routine for `type_`.
  std::string Typed(const std::string& stem) const;

  // Passes an `int` as a size, and an Operand as its data. An array of sizes is a vector.
  template <typename... Arguments>
  cublasStatus_t Try(const std::string& name, Arguments&&... arguments) {
    std::ostringstream text;
    text << name << (wide_ ? "_64" : "") << (on_device_ ? ", with scalars on the device:" : ":");
    (Describe(text, arguments), ...);
    last_call_ = text.str();
    const auto call = [&](const std::string& form, auto... passed) {
      return Invoke([&] { return library_->Call(form, handle_, passed...); });
    };
    return wide_ ? call(name + "_64", Pass<int64_t>(arguments)...)
                 : call(name, Pass<int>(arguments)...);
  }

  template <typename... Arguments>
  void Run(const std::string& name, Arguments&&... arguments) {
    ExpectSuccess([&] { return Try(name, arguments...); });
  }

  cublasStatus_t Invoke(const std::function<cublasStatus_t()>& call);
  // Also notes whether hipBLAS or hipBLASLt did the work.
  void ExpectSuccess(const std::function<cublasStatus_t()>& call);

  // Also expects that hipBLAS, if there is one, did the work, unless there was none to do.
  void ExpectResult(const Operand& out, const Dense& expected, int member = 0);
  void ExpectResult(Type type, Number actual, Number expected);

  std::shared_ptr<const Library> library_, lt_;
  void* handle_ = nullptr;
  CUstream stream_ = nullptr;
  Type type_ = kS;
  bool wide_ = false;
  bool on_device_ = false;
  // Whether calls go through a graph. What hipBLAS could not capture, our own kernels then do.
  bool captured_ = false;
  // Tests clear it where hipBLAS lacks what they call.
  bool hipblas_has_it_ = true;
  bool forwarded_ = false;
  std::string last_call_;

 private:
  template <typename Integer, typename T>
  auto Pass(T& argument) {
    using Plain = std::remove_const_t<T>;
    if constexpr (std::is_same_v<Plain, int>) {
      return static_cast<Integer>(argument);
    } else if constexpr (std::is_same_v<Plain, Scalar>) {
      return scalars_.emplace_back(argument.type, std::vector{argument.value}, on_device_).data();
    } else if constexpr (std::is_same_v<Plain, std::vector<int>>) {
      auto array = std::make_shared<std::vector<Integer>>(argument.begin(), argument.end());
      arrays_.push_back(array);
      return array->data();
    } else if constexpr (std::is_class_v<Plain>) {
      return argument.data();
    } else {
      return argument;
    }
  }

  template <typename T>
  static void Describe(std::ostream& out, const T& argument) {
    if constexpr (std::is_same_v<T, Scalar>) out << " " << argument.value;
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
      out << " " << static_cast<int64_t>(argument);
  }

  Device device_ = kGfx1100;
  std::mt19937 random_;
  std::list<Scalars> scalars_;
  std::vector<std::shared_ptr<void>> arrays_;
};

}  // namespace ptxd::test
