#include "tests/bench/hit/compile_load.h"

#include <format>
#include <stdexcept>
#include <thread>

#include "tests/support/process.h"

namespace ptxd::test {
namespace {

constexpr int kKernelsForAWorker = 1000;
constexpr int kSteps = 500;

// The daemon starts no more than this.
uint64_t Workers() { return std::thread::hardware_concurrency(); }

// Short kernels that differ, so that each compiles the long function again.
std::string Module() {
  std::string text =
      ".version 8.0\n.target sm_80\n.address_size 64\n"
      ".func (.reg .b32 %y) mix(.reg .b32 %x) {\n  mov.b32 %y, %x;\n";
  for (int i = 0; i < kSteps; ++i) {
    text += std::format("  mad.lo.u32 %y, %y, %y, {};\n  xor.b32 %y, %y, %x;\n", i);
  }
  text += "  ret;\n}\n";
  for (uint64_t i = 0; i < Workers() * kKernelsForAWorker; ++i) {
    text += std::format(
        ".visible .entry k{0}(.param .u64 out) {{\n  .reg .b32 %r;\n  .reg .b64 %p;\n"
        "  ld.param.u64 %p, [out];\n  ld.u32 %r, [%p];\n  add.u32 %r, %r, {0};\n"
        "  call (%r), mix, (%r);\n  st.u32 [%p], %r;\n  ret;\n}}\n",
        i);
  }
  return text;
}

}  // namespace

CompileLoad::CompileLoad(const std::string& address) : rpc_(address) {
  const std::string digest = rpc_.Upload(Module());
  // A kernel that is refused would be no load.
  const auto first = rpc_.Translate(MakeRequest(digest, "gfx90a", {"k0"}));
  if (first->header().kernels_translated() != 1) {
    throw std::runtime_error("the load does not compile: " + first.status.error_message() +
                             first->DebugString());
  }
  reader_ = rpc_.stub().Translate(&context_, MakeRequest(digest));
  if (!Eventually([&] { return Check() > 2 * Workers(); })) {
    throw std::runtime_error("the workers did not start");
  }
}

uint64_t CompileLoad::Check() {
  const uint64_t compiles = rpc_.Stats().compiles();
  if (compiles + Workers() >= Workers() * kKernelsForAWorker) {
    throw std::runtime_error("the workers ran out of kernels");
  }
  return compiles;
}

}  // namespace ptxd::test
