#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tests/gpu/tests/cases.h"
#include "tests/gpu/tests/client.h"

namespace ptxd::test_gpu::cases {
namespace {

// Not a multiple of any wave's size.
constexpr unsigned kThreads = 100;
constexpr unsigned kBlocks = 10;

// Edge values, small values and any bits, in equal parts.
u64 DrawElement(std::mt19937_64& random, bool is_float, int bits) {
  const u64 any = random();
  const u64 sign = random() % 2 << (bits - 1);
  const int kind = random() % 3;
  if (kind == 0) return any;
  if (!is_float) return kind == 1 ? (u64{1} << any % bits) - random() % 3 : any % 64 - 20;
  const int mantissa = bits == 16 ? 10 : bits == 32 ? 23 : 52;
  const u64 top = (u64{1} << (bits - 1 - mantissa)) - 1;
  const u64 ones = (u64{1} << mantissa) - 1;
  if (kind == 1) return sign | (top / 2 - 6 + random() % 14) << mantissa | (any & ones);
  const u64 exponents[] = {0, 0, 1, top / 2 - 1, top / 2, top / 2 + 1, top - 1, top};
  const u64 mantissas[] = {0, 0, 1, ones, ones / 2 + 1, any & ones};
  return sign | exponents[random() % 8] << mantissa | mantissas[random() % 6];
}

// Three operands for each thread, of a type such as "f16x2".
std::vector<u64> DrawInputs(const std::string& type) {
  std::mt19937_64 random(1);
  const int bits = std::stoi(type.substr(1));
  std::vector<u64> inputs(3 * kThreads * kBlocks);
  for (u64& input : inputs) {
    for (int at = 0; at < 64; at += bits) {
      input |= (DrawElement(random, type[0] == 'f', bits) & ~u64{0} >> (64 - bits)) << at;
    }
  }
  return inputs;
}

class Arithmetic : public GpuTest {
 protected:
  Arithmetic() : GpuTest("arithmetic") {}

  void Check(const std::string& kernel, const Config& config, const std::vector<u64>& in,
             const std::function<u64(u64, u64, u64)>& host, u64 tolerance = 0, int extra = 0) {
    const Buffer<u64> inputs(in);
    const Buffer<u64> outputs(config.grid[0] * config.block[0]);
    ASSERT_EQ(Run(kernel, config, inputs.get(), outputs.get(), extra), Error::kSuccess) << kernel;
    const u64* operands = in.data();
    for (const u64 got : outputs.Read()) {
      const u64 expected = host(operands[0], operands[1], operands[2]);
      ASSERT_LE(std::max(got, expected) - std::min(got, expected), tolerance)
          << (std::ostringstream()
              << kernel << std::hex << "(" << operands[0] << ", " << operands[1] << ", "
              << operands[2] << ") is " << got << ", not " << expected)
                 .str();
      operands += 3;
    }
  }
};

TEST_P(Arithmetic, IsExactlyTheHosts) {
#define PTXD_ROW(name, T, ...) (#name "_" #T),
  const std::string names[] = {PTXD_EXACT_CASES(PTXD_ROW)};
  const Case* host = kCases;
  for (const std::string& name : names) {
    const std::vector<u64> inputs = DrawInputs(name.substr(name.rfind('_') + 1));
    Check("vector_" + name, Blocks(kBlocks, kThreads), inputs, *host);
    Check("scalar_" + name, Blocks(2 * kThreads, 1), inputs, *host++);
  }
}

TEST_P(Arithmetic, IsExactlyTheHostsInChains) {
  for (int chain = 0; chain < kChains; ++chain) {
    SCOPED_TRACE(chain);
    Check("chains", Blocks(kBlocks, kThreads), DrawInputs("f32"), std::bind_front(RunChain, chain),
          0, chain);
  }
}

TEST_P(Arithmetic, KeepsRocmsLibraryWithinItsBounds) {
#define PTXD_CHECK(name, T, host, tolerance)                              \
  Check(                                                                  \
      "library_" #name "_" #T, Blocks(kBlocks, kThreads), DrawInputs(#T), \
      [](u64 a, u64, u64) { return Bits<T>(host(As<T>(a))); }, tolerance);
  PTXD_LIBRARY_CASES(PTXD_CHECK)
}

PTXD_ON_EVERY_TARGET(Arithmetic);

}  // namespace
}  // namespace ptxd::test_gpu::cases
