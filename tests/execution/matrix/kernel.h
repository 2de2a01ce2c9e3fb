// The kernel that the matrix tests fill in. It works on a buffer of fragments, which is divided
// into slots of one fragment for each of three warps. On a wave of 64 that is a full and a half
// wave.
#pragma once

#include <algorithm>
#include <format>
#include <string>
#include <vector>

#include "tests/execution/harness.h"
#include "tests/execution/matrix/reference.h"

namespace ptxd::execution {

inline constexpr int kWarps = 3;
using Slot = std::array<Fragment, kWarps>;

class MatrixKernel {
 public:
  // For the registers `%a0`, `%a1` and so on, or `%da0` if they are f64.
  std::string Load(const std::string& registers, int count, const Slot& values) {
    slots_.push_back(values);
    return Move(registers, count, "ld.global.b{0} {1}, {2};\n");
  }
  // The next Output() has what was stored, and zeros elsewhere.
  std::string Store(const std::string& registers, int count) {
    outputs_.push_back(slots_.size());
    slots_.emplace_back();
    return Move(registers, count, "st.global.b{0} {2}, {1};\n");
  }

  // The body has %lane, %warp, %n (3, at run time) and %memory, a further global address.
  bool Run(const std::string& body, unsigned threads = 32 * kWarps, uint64_t memory = 0,
           const std::string& declarations = "") {
    const Module module(Header() + declarations + R"(
.entry k(.param .u64 slots, .param .u64 memory, .param .u32 n) .maxntid 96 {
  .reg .b32 %a<8>, %b<8>, %c<8>, %d<8>, %r<8>, %lane, %warp, %n;
  .reg .b64 %da<8>, %db<8>, %dc<8>, %dd<8>, %x<4>, %own, %memory;
  .reg .pred %p;
  ld.param.u64 %own, [slots]; ld.param.u64 %memory, [memory]; ld.param.u32 %n, [n];
  mov.u32 %r0, %tid.x; and.b32 %lane, %r0, 31; shr.u32 %warp, %r0, 5;
  mad.wide.u32 %own, %r0, 64, %own;
)" + body + "}");
    const Buffer buffer(slots_);
    if (!module.Launch("k", {.block = {threads}}, {buffer, memory, uint32_t{3}})) return false;
    slots_ = buffer.Read();
    return true;
  }

  const Slot& Output() { return slots_[outputs_.at(next_output_++)]; }

 private:
  std::string Move(const std::string& registers, int count, std::string_view form) const {
    const size_t bits = registers.size() == 3 ? 64 : 32;
    std::string text;
    for (int i = 0; i < count; ++i) {
      const std::string name = registers + std::to_string(i);
      const std::string address =
          std::format("[%own+{}]", (slots_.size() - 1) * sizeof(Slot) + i * bits / 8);
      text += std::vformat(form, std::make_format_args(bits, name, address));
    }
    return text;
  }

  std::vector<Slot> slots_;
  std::vector<size_t> outputs_;
  size_t next_output_ = 0;
};

// The middle warp has extreme values if they are asked for, which must not reach the others.
inline Slot RandomSlot(const MatrixInstruction& in, char name, std::mt19937_64& random,
                       bool with_extremes = false) {
  return {in.Random(name, false, random), in.Random(name, with_extremes, random),
          in.Random(name, false, random)};
}

inline Slot Multiply(const MatrixInstruction& in, const Slot& a, const Slot& b, Slot c) {
  for (int warp = 0; warp < kWarps; ++warp) c[warp] = in.Multiply(a[warp], b[warp], c[warp]);
  return c;
}

inline void ExpectSums(const MatrixInstruction& in, const Slot& actual, const Slot& expected) {
  for (int warp = 0; warp < kWarps; ++warp) {
    EXPECT_EQ(in.Difference(actual[warp], expected[warp]), "") << "in warp " << warp;
  }
}

}  // namespace ptxd::execution
