// What wave mode `auto` chooses, and what the choice costs beside parsing the same text.
//
// usage: wave_modes [FILE...]    With no file, generated kernels of three sizes.
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <ctime>
#include <format>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <string>
#include <string_view>

#include "proto/target.h"
#include "translator/lower/warp/plan.h"
#include "translator/lower/warp_layout.h"
#include "translator/ptx/parse.h"

namespace ptxd {
namespace {

struct Tally {
  size_t kernels = 0;
  size_t sparse = 0;
  size_t with_meetings = 0;
  std::clock_t parsing = 0;
  std::clock_t choosing = 0;
};

void Examine(const std::string& text, Tally& tally) {
  const std::clock_t start = std::clock();
  const auto module = ptx::Parse(text);
  const std::clock_t parsed = std::clock();
  llvm::LLVMContext context;
  llvm::Module code("", context);
  for (const ptx::Unit& unit : module->units) {
    lower::UnitContext shared{.unit = unit, .target = *FindTarget("gfx942"), .module = code};
    lower::ChooseWarpLayout(shared, std::nullopt);
    tally.kernels += unit.kernels.size();
    if (shared.layout == WarpLayout::kSparse) tally.sparse += unit.kernels.size();
    if (!shared.warp_plan->meetings.empty()) tally.with_meetings += unit.kernels.size();
  }
  tally.parsing += parsed - start;
  tally.choosing += std::clock() - parsed;
}

void Print(std::string_view name, const Tally& tally) {
  std::cout << std::format(
      "{}: {} kernels, {} sparse, {} with meetings; {:.0f} ms, {:.1f} times the parser's\n", name,
      tally.kernels, tally.sparse, tally.with_meetings, 1e3 * tally.choosing / CLOCKS_PER_SEC,
      1.0 * tally.choosing / tally.parsing);
}

// Each step has a branch on the thread's number, a shuffle in each arm, a spin and a barrier.
std::string Generate(size_t bytes) {
  std::string body;
  size_t steps = 0;
  for (; body.size() < bytes; ++steps) {
    body += std::format(R"(
  setp.lt.u32 %p{0}, %t, {0}; @%p{0} bra A{0};
  shfl.sync.bfly.b32 %r{0}, %t, 1, 31, -1; bra B{0};
A{0}: shfl.sync.bfly.b32 %r{0}, %t, 2, 31, -1;
B{0}: ld.volatile.shared.u32 %s{0}, [flag]; setp.eq.u32 %q{0}, %s{0}, 0; @%q{0} bra B{0};
  bar.sync 0;)",
                        steps);
  }
  return std::format(R"(.version 8.0
.target sm_80
.address_size 64
.entry k() {{
  .reg .pred %p<{0}>, %q<{0}>; .reg .b32 %t, %r<{0}>, %s<{0}>; .shared .u32 flag;
  mov.u32 %t, %tid.x; {1}
}})",
                     steps, body);
}

void Main(std::span<char*> files) {
  if (files.empty()) {
    for (const size_t kilobytes : {250, 1000, 4000}) {
      Tally tally;
      Examine(Generate(kilobytes * 1000), tally);
      Print(std::format("a kernel of {} kB", kilobytes), tally);
    }
    return;
  }
  Tally tally;
  for (const char* path : files) {
    std::ifstream file(path, std::ios::binary);
    Examine(std::string(std::istreambuf_iterator<char>(file), {}), tally);
  }
  Print(std::format("{} files", files.size()), tally);
}

}  // namespace
}  // namespace ptxd

int main(int argc, char** argv) { ptxd::Main(std::span(argv + 1, argc - 1)); }
