// Runs the kernels of this folder through the test GPU's HIP calls.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "tests/gpu/hip/abi.h"

#define EXPECT_OK(call) EXPECT_EQ(call, ::ptxd::test_gpu::Error::kSuccess)

namespace ptxd::test_gpu {

void PrintTo(Error error, std::ostream* out);

// In the order of the devices.
inline const std::vector<std::string> kTargetNames = {"gfx90a",  "gfx942",  "gfx950",
                                                      "gfx1030", "gfx1100", "gfx1201"};

// A copy of a vector in device memory.
template <typename T>
class Buffer {
 public:
  explicit Buffer(const std::vector<T>& values) : size_(values.size()) {
    EXPECT_OK(hipMalloc(&address_, size_ * sizeof(T)));
    EXPECT_OK(hipMemcpyAsync(address_, values.data(), size_ * sizeof(T), 0, nullptr));
  }
  explicit Buffer(size_t size) : Buffer(std::vector<T>(size)) {}
  Buffer(const Buffer&) = delete;
  ~Buffer() { EXPECT_OK(hipFree(address_)); }

  T* get() const { return static_cast<T*>(address_); }
  std::vector<T> Read() const {
    std::vector<T> values(size_);
    EXPECT_OK(hipMemcpyAsync(values.data(), address_, size_ * sizeof(T), 0, nullptr));
    return values;
  }

 private:
  void* address_ = nullptr;
  size_t size_;
};

struct Config {
  std::array<unsigned, 3> grid = {1, 1, 1};
  std::array<unsigned, 3> block = {1, 1, 1};
  unsigned lds_size = 0;
  bool cooperative = false;
  Stream* stream = nullptr;
};

inline Config Blocks(unsigned blocks, unsigned threads) {
  return {{blocks, 1, 1}, {threads, 1, 1}};
}

// The parameter is the target.
class GpuTest : public testing::TestWithParam<std::string> {
 protected:
  explicit GpuTest(const std::string& source);
  ~GpuTest() override;

  static std::string ReadCodeObject(const std::string& source, const std::string& target);
  bool IsCdna() const { return GetParam().starts_with("gfx9"); }
  unsigned WaveSize() const { return IsCdna() ? 64 : 32; }

  template <typename... Arguments>
  Error Start(const std::string& kernel, const Config& config, Arguments... arguments) {
    void* parameters[] = {static_cast<void*>(&arguments)..., nullptr};
    return StartWith(kernel, config, parameters);
  }

  template <typename... Arguments>
  Error Run(const std::string& kernel, const Config& config, Arguments... arguments) {
    const Error error = Start(kernel, config, arguments...);
    return error == Error::kSuccess ? hipDeviceSynchronize() : error;
  }

  int ordinal_;
  Module* module_ = nullptr;

 private:
  Error StartWith(const std::string& kernel, const Config& config, void** parameters);
};

#define PTXD_ON_EVERY_TARGET(suite)                                  \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(kTargetNames), \
                           [](const auto& info) { return info.param; })

}  // namespace ptxd::test_gpu
