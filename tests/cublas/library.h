// libcublas and libcublasLt as a program sees them: functions by name, with C's types.
#pragma once

#include <string>

#include "client/blas/types.h"
#include "tests/hipblas/log.h"

namespace ptxd::test {

// Which kernels do the work.
enum class Path { kOwn, kRocm6, kRocm7 };

// Sets the variables that choose it. A library reads them when it first needs to.
void Choose(Path path);
// Of the stand-in that the variable names. Null until that has been loaded.
test_hipblas::Log* StandInLog(const char* variable);

// A fresh copy of a file of lib/shim, which has chosen nothing and loaded no kernel.
class Library {
 public:
  explicit Library(std::string name);

  // `name` is without "cublas". Throws unless it has the version that programs ask for.
  void* Find(const std::string& name) const;

  // Each argument must have its parameter's size.
  template <typename Result = cublasStatus_t, typename... Arguments>
  Result Call(const std::string& name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(Find(name))(arguments...);
  }

 private:
  std::string name_;
  void* library_;
};

}  // namespace ptxd::test
