// The front end's speed beside hashing the same bytes: on a generated module, or on the named
// files.
#include "translator/ptx/parse.h"

#include <openssl/sha.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <format>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <utility>

namespace {

// About 10 MB, in the shape and with the line lengths of a compiler's output.
std::string Generate() {
  std::string text = ".version 8.0\n.target sm_80\n.address_size 64\n";
  for (int kernel = 0; kernel < 100; ++kernel) {
    text += std::format(
        ".visible .entry kernel{}(\n\t.param .u64 data\n)\n{{\n\t.reg .pred \t%p<401>;\n"
        "\t.reg .b32 \t%r<801>;\n\t.reg .f32 \t%f<801>;\n\t.reg .b64 \t%rd<401>;\n\n"
        "\tld.param.u64 \t%rd0, [data];\n",
        kernel);
    for (int i = 1; i <= 400; ++i) {
      text += std::format(
          "\tmad.lo.s32 \t%r{1}, %r{2}, {3}, %r0;\n\tcvt.u64.u32 \t%rd{0}, %r{1};\n"
          "\tadd.s64 \t%rd{0}, %rd{0}, %rd0;\n\tld.global.f32 \t%f{1}, [%rd{0}+{1}];\n"
          "\tfma.rn.f32 \t%f{1}, %f{1}, 0f3F800000, %f{2};\n\tsetp.lt.s32 \t%p{0}, %r{1}, 64;\n"
          "\t@%p{0} bra \t$L__BB{3}_{0};\n\tst.global.f32 \t[%rd{0}], %f{1};\n\n$L__BB{3}_{0}:\n",
          i, 2 * i, 2 * i - 2, kernel);
    }
    text += "\tret;\n}\n";
  }
  return text;
}

// The best of a few, in processor time.
template <typename Work>
double Seconds(Work work) {
  double best = 1e9;
  for (int round = 0; round < 3; ++round) {
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

struct Totals {
  double bytes = 0, parsing = 0, hashing = 0;
  size_t kernels = 0;
  std::map<std::string, int> failures;

  void Measure(const std::string& source) {
    bytes += source.size();
    parsing += Seconds([&] { ptxd::ptx::Parse(source); });
    hashing += Seconds([&] {
      uint8_t digest[SHA256_DIGEST_LENGTH];
      SHA256(reinterpret_cast<const uint8_t*>(source.data()), source.size(), digest);
    });
    const auto module = ptxd::ptx::Parse(source);
    kernels += module->kernels.size();
    for (const auto& diagnostic : module->diagnostics) ++failures[diagnostic.cause];
    for (const auto& kernel : module->kernels) {
      for (const auto& diagnostic : kernel.diagnostics) ++failures[diagnostic.cause];
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  Totals totals;
  if (argc == 1) totals.Measure(Generate());
  for (int i = 1; i < argc; ++i) {
    std::ostringstream source;
    if (!(source << std::ifstream(argv[i], std::ios::binary).rdbuf())) {
      std::fprintf(stderr, "cannot read %s\n", argv[i]);
      return 2;
    }
    totals.Measure(std::move(source).str());
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double megabytes = totals.bytes / 1e6;
  std::printf("%.1f MB, %zu kernels, peak memory %ld MB\n", megabytes, totals.kernels,
              usage.ru_maxrss / 1024);
  std::printf("parse, check and digest  %6.0f MB/s\n", megabytes / totals.parsing);
  std::printf("SHA-256 (baseline)       %6.0f MB/s\n", megabytes / totals.hashing);
  std::printf("time, over the baseline  %6.1fx\n", totals.parsing / totals.hashing);
  for (const auto& [cause, count] : totals.failures)
    std::printf("failed %d: %s\n", count, cause.c_str());
  return totals.failures.empty() ? 0 : 1;
}
