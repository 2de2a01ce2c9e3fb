// Compiles a file in this process and writes the result to standard output.
#include <fstream>
#include <iostream>
#include <iterator>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "translator/worker/jobs.h"

namespace ptxd::worker {
namespace {

bool Report(const google::protobuf::RepeatedPtrField<v1::Diagnostic>& diagnostics) {
  for (const v1::Diagnostic& diagnostic : diagnostics) {
    std::cerr << diagnostic.line() << ":" << diagnostic.column() << ": " << diagnostic.message()
              << "\n  " << diagnostic.excerpt() << "\n";
  }
  return diagnostics.empty();
}

bool Report(const Result& result) {
  if (result.has_internal_error()) std::cerr << result.internal_error() << "\n";
  return Report(result.refusal().diagnostics()) && result.has_output();
}

int Main(std::span<char*> arguments) {
  std::ifstream file(arguments.size() >= 3 ? arguments[1] : "", std::ios::binary);
  if (!file) {
    std::cerr << "usage: translate FILE TARGET [llvm|asm|hsaco] [paired|sparse] [KERNEL...]\n";
    return 2;
  }
  std::set<std::string> words(arguments.begin() + 3, arguments.end());
  Job base;
  base.set_target(arguments[2]);
  if (words.erase("paired") != 0) base.set_wave_mode(v1::WAVE_MODE_PAIRED);
  if (words.erase("sparse") != 0) base.set_wave_mode(v1::WAVE_MODE_SPARSE);
  Job last = base;
  if (words.erase("llvm") != 0) last.mutable_dump()->set_format(v1::FORMAT_LLVM);
  if (words.erase("asm") != 0) last.mutable_dump()->set_format(v1::FORMAT_ASM);
  words.erase("hsaco");

  Jobs jobs;
  Job analyze;
  analyze.mutable_analyze();
  analyze.set_source(std::string(std::istreambuf_iterator<char>(file), {}));
  const v1::Manifest manifest = jobs.Run(analyze).manifest();
  bool ok = Report(manifest.diagnostics());
  std::set<uint32_t> units;
  if (manifest.has_resident_unit()) units.insert(manifest.resident_unit());
  for (const auto& kernel : manifest.kernels()) {
    if (!words.empty() && !words.contains(kernel.name())) continue;
    if (Report(kernel.diagnostics())) {
      units.insert(kernel.unit());
    } else {
      ok = false;
    }
  }

  if (!last.has_dump()) last.mutable_link()->set_has_variables(true);
  for (const uint32_t unit : units) {
    if (last.has_dump()) {
      last.mutable_dump()->add_units(unit);
      continue;
    }
    Job compile = base;
    compile.mutable_compile()->set_unit(unit);
    const Result result = jobs.Run(compile);
    if (!Report(result)) {
      ok = false;
      continue;
    }
    auto* input = last.mutable_link()->add_inputs();
    input->set_object(result.output());
    for (const uint32_t variable : manifest.units(unit).imports()) {
      input->add_imports(manifest.variables(variable).name());
    }
  }
  const Result result = jobs.Run(last);
  std::cout << result.output();
  return Report(result) && ok ? 0 : 1;
}

}  // namespace
}  // namespace ptxd::worker

int main(int argc, char** argv) { return ptxd::worker::Main(std::span(argv, argc)); }
