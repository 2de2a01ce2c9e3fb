#pragma once

#include <stdexcept>
#include <string>

namespace ptxd::test_gpu {

// Thrown to stop a launch.
class Fault : public std::runtime_error {
 public:
  enum Kind { kInstruction, kAddress, kTrap, kDeadlock };

  Fault(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace ptxd::test_gpu
