// Runs PTX through the CUDA driver API. scalar.h builds on it, for instructions that only compute.
//
//   using ShuffleTest = ExecutionTest;
//   PTXD_IN_EVERY_WAVE_MODE(ShuffleTest);
//   TEST_P(ShuffleTest, Reverses) {
//     const Module module(Header() + ".entry k(.param .u64 p, .param .u32 n) { ... }");
//     const Buffer data(std::vector<uint32_t>(64));
//     module.Launch("k", {.block = {64}}, {data, uint32_t{64}});
//     EXPECT_EQ(data.Read(), expected);
//   }
//
// A driver call that fails unexpectedly fails the test, which goes on. By default the driver is the
// shim over the test GPU, with a daemon that lasts as long as the program. Settings:
//   PTXD_TEST_TARGETS=gfx1100,gfx942   the test GPU's targets, in place of all five
//   PTXD_TEST_REAL_GPU=1               the system's HIP and its devices
//   PTXD_TEST_LIBCUDA=libcuda.so.1     NVIDIA's driver, to check the tests themselves
//   PTXD_TEST_KEEP=FOLDER              saves each module there, and each wrong scalar result
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

#include "tests/execution/driver.h"

namespace ptxd::execution {

struct Configuration {
  int device = 0;
  // From DeviceNames().
  std::string target;
  // "auto", "paired" or "sparse".
  std::string wave_mode = "auto";
};

// As "gfx942" or "gfx942_sparse".
std::ostream& operator<<(std::ostream& out, const Configuration& configuration);

// Each device in `auto`.
std::vector<Configuration> EveryTarget();
// The same, and each device that may be wave64 in both forced modes.
std::vector<Configuration> EveryWaveMode();

// Makes the device current, and the wave mode that of modules loaded from now on.
void Select(const Configuration& configuration);

class ExecutionTest : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override { Select(GetParam()); }
};

#define PTXD_INSTANTIATE(suite, configurations)                        \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(configurations), \
                           testing::PrintToStringParamName())
#define PTXD_ON_EVERY_TARGET(suite) PTXD_INSTANTIATE(suite, ::ptxd::execution::EveryTarget())
#define PTXD_IN_EVERY_WAVE_MODE(suite) PTXD_INSTANTIATE(suite, ::ptxd::execution::EveryWaveMode())

// `.version`, `.target` and `.address_size`.
std::string Header(int sm = 90);

// Device memory.
class Memory {
 public:
  Memory(const void* data, size_t size);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  uint64_t address() const { return address_; }

 private:
  uint64_t address_ = 0;
};

void CopyToHost(void* data, uint64_t address, size_t size);

template <typename T>
std::vector<T> ReadMemory(uint64_t address, size_t count) {
  std::vector<T> values(count);
  CopyToHost(values.data(), address, count * sizeof(T));
  return values;
}

template <typename T>
class Buffer : public Memory {
 public:
  explicit Buffer(const std::vector<T>& values)
      : Memory(values.data(), values.size() * sizeof(T)), count_(values.size()) {}

  std::vector<T> Read() const { return ReadMemory<T>(address(), count_); }

 private:
  size_t count_;
};

// A kernel argument: a buffer's address, or the bytes of any plain value.
struct Argument {
  // NOLINTBEGIN(google-explicit-constructor)
  Argument(const Memory& memory) : Argument(memory.address()) {}
  template <typename T>
    requires(std::is_trivially_copyable_v<T> && !std::is_base_of_v<Memory, T>)
  Argument(const T& value) : bytes(reinterpret_cast<const char*>(&value), sizeof value) {}
  // NOLINTEND(google-explicit-constructor)

  std::string bytes;
};

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

struct Shape {
  Extent grid = {};
  Extent block = {};
  unsigned dynamic_shared = 0;
  bool cooperative = false;
};

struct Outcome {
  // A CUresult.
  int result = 0;
  // Its name, the JIT log, and what the driver wrote to stderr.
  std::string message;

  bool ok() const { return result == 0; }
};

class Module {
 public:
  // A failure to load shows at the first launch.
  explicit Module(const std::string& ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  // Runs the kernel to its end. If it cannot, fails the test and returns false.
  bool Launch(const std::string& kernel, const Shape& shape, std::vector<Argument> arguments) const;
  // For expected failures of loading, translating or launching, and for ExpectFault.
  Outcome TryLaunch(const std::string& kernel, const Shape& shape,
                    std::vector<Argument> arguments) const;

  // The address of a global or constant variable.
  uint64_t Global(const std::string& name) const;
  // A CUfunction_attribute.
  int Attribute(const std::string& kernel, int attribute) const;

 private:
  void* handle_ = nullptr;
  Outcome load_;
};

// After a kernel has faulted, a process has no more use of the device. So this calls `launch` in a
// new process, which first repeats the test up to here.
void ExpectFault(const std::function<Outcome()>& launch,
                 const testing::Matcher<const std::string&>& message);

}  // namespace ptxd::execution
