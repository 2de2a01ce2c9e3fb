// What wave mode `auto` chooses, how often the lane scheduler is needed, and what the analysis
// costs.
//
// usage: wave_modes TARGET STEP FILE...    Counts over every STEP-th kernel of the files.
//        wave_modes                        Times the analysis on generated kernels of three sizes.
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <ctime>
#include <format>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <string>

#include "proto/target.h"
#include "translator/backend/machine.h"
#include "translator/backend/pipeline.h"
#include "translator/lower/lower.h"
#include "translator/passes/hazards.h"
#include "translator/ptx/parse.h"

namespace ptxd {
namespace {

// Each step has a branch on the thread's number, a shuffle in each arm, a spin and a barrier.
std::string Generate(size_t steps) {
  std::string body;
  for (size_t step = 0; step < steps; ++step) {
    body += std::format(R"(
  ld.volatile.shared.u32 %s{0}, [flag]; setp.lt.u32 %p{0}, %t, %s{0}; @%p{0} bra A{0};
  shfl.sync.bfly.b32 %r{0}, %t, 1, 31, -1; bra B{0};
A{0}: shfl.sync.bfly.b32 %r{0}, %t, 2, 31, -1;
B{0}: ld.volatile.shared.u32 %s{0}, [flag]; setp.eq.u32 %q{0}, %s{0}, %r{0}; @%q{0} bra B{0};
  bar.sync 0;)",
                        step);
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

void TimeAnalysis() {
  const Target& target = *FindTarget("gfx942");
  for (const size_t steps : {250, 1000, 4000}) {
    const std::string text = Generate(steps);
    const auto module = ptx::Parse(text);
    llvm::LLVMContext context;
    const std::clock_t start = std::clock();
    const auto code =
        lower::LowerUnit(context, module->units[0], target, {WarpLayout::kPaired}).module;
    const std::clock_t lowered = std::clock();
    const passes::Hazards hazards = passes::FindHazards(*code, true, backend::MachineFor(target));
    const double taken = std::clock() - lowered;
    std::cout << std::format("{} steps: {} hazards in {:.0f} ms, {:.1f} times the lowering's\n",
                             steps, hazards.forks.front().second.size(),
                             1e3 * taken / CLOCKS_PER_SEC, taken / (lowered - start));
  }
}

void Count(const Target& target, size_t step, std::span<char*> files) {
  size_t seen = 0;
  size_t kernels = 0;
  size_t sparse = 0;
  size_t scheduled = 0;
  for (const char* path : files) {
    std::ifstream file(path, std::ios::binary);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    const auto module = ptx::Parse(text);
    for (const ptx::Kernel& kernel : module->kernels) {
      if (!kernel.unit || seen++ % step != 0) continue;
      llvm::LLVMContext context;
      context.setDiscardValueNames(true);
      const backend::Prepared prepared = llvm::cantFail(
          backend::Prepare(context, module->units[*kernel.unit], target, std::nullopt));
      const bool is_sparse = prepared.layout == WarpLayout::kSparse;
      ++kernels;
      sparse += is_sparse;
      scheduled += prepared.is_scheduled;
      if (is_sparse || prepared.is_scheduled) {
        std::cerr << (prepared.is_scheduled ? "scheduled " : "sparse ") << path << " "
                  << kernel.function->name << "\n";
      }
    }
  }
  std::cout << std::format("{} kernels on {}: {} sparse, {} scheduled\n", kernels, target.name,
                           sparse, scheduled);
}

}  // namespace
}  // namespace ptxd

int main(int argc, char** argv) {
  if (argc == 1) {
    ptxd::TimeAnalysis();
    return 0;
  }
  const ptxd::Target* target = argc > 3 ? ptxd::FindTarget(argv[1]) : nullptr;
  if (target == nullptr) {
    std::cerr << "usage: wave_modes [TARGET STEP FILE...]\n";
    return 2;
  }
  ptxd::Count(*target, std::stoul(argv[2]), std::span(argv + 3, argc - 3));
}
