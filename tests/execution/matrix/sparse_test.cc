// mma.sp, against a sum over the stored elements alone.
#include <algorithm>
#include <cmath>
#include <format>
#include <random>
#include <string>
#include <vector>

#include "tests/execution/matrix/kernel.h"
#include "translator/ptx/table.h"

namespace ptxd::execution {
namespace {

using SparseTest = ExecutionTest;
PTXD_ON_EVERY_TARGET(SparseTest);

class SparseProduct {
 public:
  explicit SparseProduct(const std::string& spelling) : in_(spelling) {}

  int registers() const { return in_.Registers('b'); }
  int sum_registers() const { return in_.Registers('c'); }
  int selectors() const { return 4 / holders(); }
  bool is_float() const { return in_.operand('c').type != "s32"; }

  Fragment Random(char name, std::mt19937_64& random) const {
    const MatrixOperand operand = in_.operand(name);
    Fragment fragment{};
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < (name == 'c' ? 4 : registers() * per_word()); ++i) {
        const uint64_t near_overflow = 0x7fffff00 + random() % 0x200;
        operand.Set(fragment, lane, i,
                    is_float()    ? operand.Encode(static_cast<int>(random() % 7) - 3)
                    : name == 'c' ? near_overflow
                                  : random() % (1U << operand.bits()));
      }
    }
    return fragment;
  }

  void Spoil(Fragment& b) const {
    const MatrixOperand operand = in_.operand('b');
    const uint64_t nan = (uint64_t{1} << (operand.bits() - 1)) - 1;
    for (const int lane : {1, 14}) operand.Set(b, lane, 0, nan);
  }

  Fragment RandomMetadata(std::mt19937_64& random) const {
    std::vector<uint32_t> pairs = {0b0100, 0b1110};
    if (bits() != 32) pairs.insert(pairs.end(), {0b1000, 0b1001, 0b1100, 0b1101});
    if (bits() != 32 && in_.Has("sp")) pairs.insert(pairs.end(), {0b0001, 0b0111, 0b0010});
    Fragment fragment{};
    for (auto& lane : fragment) {
      for (int i = 0; i < 8; ++i) lane[0] = lane[0] << 4 | pairs[random() % pairs.size()];
    }
    return fragment;
  }

  void Expect(const Fragment& d, const Fragment& a, const Fragment& b, const Fragment& c,
              const Fragment& metadata, int selector) const {
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < 4; ++i) {
        const int row = lane / 4 + i / 2 * 8;
        const int column = lane % 4 * 2 + i % 2;
        double sum = Read('c', c, lane, i);
        for (int stored = 0; stored < in_.operand('a').columns / 2; ++stored) {
          const int k = DenseColumn(metadata, selector, row, stored);
          const int w = per_word();
          sum += Read('a', a, row % 8 * 4 + stored / w % 4,
                      (stored / (4 * w) * 2 + row / 8) * w + stored % w) *
                 Read('b', b, column * 4 + k / w % 4, k / (4 * w) * w + k % w);
        }
        if (in_.Has("satfinite")) sum = std::clamp<double>(sum, INT32_MIN, INT32_MAX);
        if (!is_float()) sum = static_cast<int32_t>(static_cast<int64_t>(sum));
        const double actual = Read('d', d, lane, i);
        ASSERT_TRUE(actual == sum || (std::isnan(actual) && std::isnan(sum)))
            << "at " << row << ", " << column << ": " << actual << " for " << sum;
      }
    }
  }

 private:
  int bits() const { return in_.operand('a').bits(); }
  int per_word() const { return 32 / bits(); }
  int holders() const { return bits() >= 16 ? registers() / 2 : registers(); }

  double Read(char name, const Fragment& fragment, int lane, int element) const {
    const MatrixOperand operand = in_.operand(name);
    return operand.Decode(operand.Get(fragment, lane, element));
  }

  // An index counts halves of a tf32, pairs of 4-bit numbers, and else elements.
  int DenseColumn(const Fragment& metadata, int selector, int row, int stored) const {
    const int unit = bits() == 32 ? 2 * stored : bits() == 4 ? stored / 2 : stored;
    const int lane =
        row % 8 * 4 + selector * holders() + (bits() >= 16 ? unit / 8 : unit / 16 * 2 + row / 8);
    const int place = bits() >= 16 ? unit % 8 + row / 8 * 8 : unit % 16;
    const int dense = unit / 2 * 4 + static_cast<int>(metadata[lane][0] >> 2 * place & 3);
    return bits() == 32 ? dense / 2 : bits() == 4 ? 2 * dense + stored % 2 : dense;
  }

  MatrixInstruction in_;
};

void Check(const std::string& spelling, int seed) {
  SCOPED_TRACE(spelling);
  const SparseProduct product(spelling);
  std::mt19937_64 random(seed);
  Slot a, b, c, metadata;
  for (int warp = 0; warp < kWarps; ++warp) {
    a[warp] = product.Random('a', random);
    b[warp] = product.Random('b', random);
    c[warp] = product.Random('c', random);
    metadata[warp] = product.RandomMetadata(random);
  }
  if (product.is_float()) product.Spoil(b[1]);
  const int selector = seed % product.selectors();
  MatrixKernel kernel;
  std::string body = kernel.Load("%a", product.registers(), a);
  body += kernel.Load("%b", product.registers(), b);
  body += kernel.Load("%c", product.sum_registers(), c);
  body += kernel.Load("%r", 1, metadata);
  body += std::format(
      "{0} {1}, {2}, {3}, {1}, %r0, {4};\n", spelling, RegisterList("%c", product.sum_registers()),
      RegisterList("%a", product.registers()), RegisterList("%b", product.registers()), selector);
  body += kernel.Store("%c", product.sum_registers());
  ASSERT_TRUE(kernel.Run(body));
  const Slot& d = kernel.Output();
  for (int warp = 0; warp < kWarps; ++warp)
    product.Expect(d[warp], a[warp], b[warp], c[warp], metadata[warp], selector);
}

// Each target takes other spellings of each row, and other selectors.
TEST_P(SparseTest, EachFormSkipsWhatIsNotStored) {
  int seed = GetParam().device;
  for (const ptx::Form& form : ptx::Forms()) {
    if (form.handler != "SparseMma") continue;
    const std::vector<std::string> spellings = ptx::Spellings(form);
    ++seed;
    Check(spellings[size_t{7} * seed % spellings.size()], seed);
  }
}

}  // namespace
}  // namespace ptxd::execution
