// The test GPU's speed, beside the same work compiled for the host.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "tests/gpu/tests/cases.h"
#include "tests/gpu/tests/client.h"

namespace ptxd::test_gpu {
namespace {

constexpr unsigned kSize = 128;

double BestCpuSeconds(const std::function<void()>& work) {
  double best = 1e9;
  for (int i = 0; i < 3; ++i) {
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

void Compare(const std::string& name, const std::function<void()>& device,
             const std::function<void()>& host) {
  const uint64_t before = ptxd_test_gpu_instructions();
  device();
  const double instructions = ptxd_test_gpu_instructions() - before;
  const double seconds = BestCpuSeconds(device);
  std::printf("%-20s %6.1f ns an instruction, %6.1fx the host's time\n", name.c_str(),
              1e9 * seconds / instructions, seconds / BestCpuSeconds(host));
}

void HostProduct(const std::vector<float>& a, std::vector<float>& d, unsigned size) {
  for (unsigned i = 0; i < d.size(); ++i) {
    const unsigned row = i / size % size;
    float sum = 0;
    for (unsigned k = 0; k < size; ++k) sum += a[row * size + k] * a[k * size + i % size];
    d[i] = sum;
  }
}

class Products : public GpuTest {
 protected:
  Products() : GpuTest("machine") {}

  template <typename T>
  void Tiled(const std::string& kernel) {
    std::vector<float> a(kSize * kSize), d(a.size());
    for (size_t i = 0; i < a.size(); ++i) a[i] = i % 5 - 2.0;
    const Buffer<T> in(std::vector<T>(a.begin(), a.end())), out(d.size());
    const Config config = {{kSize * kSize / 256, 1, 1}, {256, 1, 1}, 1024};
    Compare(
        GetParam() + " " + kernel,
        [&] { EXPECT_OK(Run(kernel, config, in.get(), in.get(), out.get(), kSize)); },
        [&] { HostProduct(a, d, kSize); });
    EXPECT_TRUE(std::ranges::equal(out.Read(), d));
  }
};

TEST_P(Products, Run) {
  Tiled<float>("tiled_f32");
  Tiled<_Float16>("tiled_f16");
  constexpr unsigned kRepeats = 1000;
  const std::vector<float> a(256, 3);
  std::vector<float> d(256 * kRepeats);
  const Buffer<_Float16> in(std::vector<_Float16>(a.begin(), a.end()));
  const Buffer<float> out(256);
  Compare(
      GetParam() + " matrix",
      [&] {
        EXPECT_OK(Run("multiply", Blocks(kRepeats, WaveSize()), in.get(), in.get(), out.get()));
      },
      [&] { HostProduct(a, d, 16); });
}

class Chains : public GpuTest {
 protected:
  Chains() : GpuTest("arithmetic") {}
};

TEST_P(Chains, Run) {
  std::vector<uint64_t> in(3 * kSize * kSize), results(kSize * kSize);
  for (size_t i = 0; i < in.size(); ++i) in[i] = i * 0x9e3779b97f4a7c15;
  const Buffer<uint64_t> inputs(in), outputs(results);
  const auto device = [&] {
    for (int chain = 0; chain < cases::kChains; ++chain) {
      EXPECT_OK(Run("chains", Blocks(kSize, kSize), inputs.get(), outputs.get(), chain));
    }
  };
  Compare(GetParam() + " mixed", device, [&] {
    for (int chain = 0; chain < cases::kChains; ++chain) {
      for (size_t i = 0; i < results.size(); ++i) {
        results[i] = cases::RunChain(chain, in[3 * i], in[3 * i + 1], in[3 * i + 2]);
      }
    }
  });
  EXPECT_TRUE(outputs.Read() == results);
}

INSTANTIATE_TEST_SUITE_P(, Products, testing::Values("gfx942", "gfx1100"));
INSTANTIATE_TEST_SUITE_P(, Chains, testing::Values("gfx942", "gfx1100"));

}  // namespace
}  // namespace ptxd::test_gpu
