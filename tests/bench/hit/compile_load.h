// Keeps all of a daemon's workers compiling. Failures throw.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tests/support/rpc.h"

namespace ptxd::test {

class CompileLoad {
 public:
  // Returns once the workers are at it. They go on until the daemon ends.
  explicit CompileLoad(const std::string& address);
  ~CompileLoad() { context_.TryCancel(); }

  // Gives the kernels compiled so far. Throws if too few are left for every worker to have one.
  uint64_t Check();

 private:
  Rpc rpc_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<v1::TranslateResponse>> reader_;
};

}  // namespace ptxd::test
