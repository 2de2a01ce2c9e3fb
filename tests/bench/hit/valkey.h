// A Valkey server of one's own on loopback, which saves nothing. Failures throw.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tests/bench/hit/load.h"
#include "tests/support/process.h"

namespace ptxd::test {

class Valkey {
 public:
  explicit Valkey(const std::string& program);

  // Stores the value in place of the last one. The clients GET it.
  Server Serve(std::string_view value) const;

 private:
  TempDir folder_;
  uint16_t port_;
  Process process_;
};

}  // namespace ptxd::test
