// A worker that takes scripts in place of PTX, so that tests of the daemon can order faults.
//
// A line is `kernel NAME WORD...`, `variable NAME WORD...`, `module NAME WORD...` (acted on when
// the source is analyzed) or `syntax-error`. Other lines are comments. The words:
//   bad, refuse        the kernel has a diagnostic in the manifest, or its unit is refused
//   cause=WORD         the cause of that diagnostic
//   imports, resident  it uses every variable, or is in the resident unit
//   size=N, weight=N   N bytes of noise after its object; its weight
//   crash, hang, spin, hog, error, garble
//                      how the worker fails, unless the file of unless=PATH exists
//   gate=PATH          writes the worker's id to PATH.reached, then waits for PATH
//   log=PATH           appends NAME to that file
//   confine            the worker enters the sandbox, for good
//   try=DEED on=WHAT   its object tells how a deed of server/testing/deeds.h went
// An object is `<NAME... TARGET WAVE_MODE>`. A link is `link:`, the objects each with its imports
// in brackets, and `+variables` if it has them. The fingerprint is in PROGRAM.fingerprint, if any.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "cache/key.h"
#include "proto/worker.pb.h"
#include "server/testing/deeds.h"
#include "tests/support/bytes.h"
#include "translator/worker/sandbox/sandbox.h"

namespace ptxd {
namespace {

constexpr int kSocket = 3;

struct Line {
  bool Has(const std::string& word) const { return words.contains(word); }
  uint64_t Number(const std::string& word) const {
    return Has(word) ? std::stoul(words.at(word)) : 0;
  }
  v1::Diagnostic Complain(std::string_view message) const {
    v1::Diagnostic diagnostic;
    diagnostic.set_line(number);
    diagnostic.set_message(message);
    if (Has("cause")) diagnostic.set_cause(words.at("cause"));
    return diagnostic;
  }

  uint32_t number;
  std::string text;
  std::string name;
  std::map<std::string, std::string> words;
};

struct Script {
  std::string digest;
  std::vector<Line> on_analyze;
  std::vector<std::vector<Line>> units;
  v1::Manifest manifest;
};

void AddToUnit(Script& script, const Line& line, bool resident) {
  v1::Manifest& manifest = script.manifest;
  if (resident && manifest.has_resident_unit()) {
    script.units[manifest.resident_unit()].push_back(line);
    return;
  }
  if (resident) manifest.set_resident_unit(script.units.size());
  script.units.push_back({line});
}

void DescribeUnits(Script& script) {
  for (const std::vector<Line>& lines : script.units) {
    v1::Manifest::Unit& unit = *script.manifest.add_units();
    cache::Sha256 hasher;
    for (const Line& line : lines) hasher.AddField(line.text);
    unit.set_digest(hasher.Finish().view());
    unit.set_weight(lines[0].Number("weight"));
    if (!lines[0].Has("imports")) continue;
    for (int i = 0; i < script.manifest.variables_size(); ++i) unit.add_imports(i);
  }
}

Script Parse(const worker::Job& job) {
  Script script{.digest = job.source_digest()};
  v1::Manifest& manifest = script.manifest;
  for (uint32_t number = 0; const std::string_view text : absl::StrSplit(job.source(), '\n')) {
    const std::vector<std::string> words = absl::StrSplit(text, ' ');
    Line line{++number, std::string(text), words.size() > 1 ? words[1] : ""};
    for (size_t i = 2; i < words.size(); ++i) {
      line.words.insert(std::pair<std::string, std::string>(absl::StrSplit(words[i], '=')));
    }
    if (words[0] == "syntax-error") {
      manifest.Clear();
      *manifest.add_diagnostics() = line.Complain("syntax error");
      return script;
    }
    if (words[0] == "module") script.on_analyze.push_back(line);
    if (words[0] == "variable") {
      manifest.add_variables()->set_name(line.name);
      AddToUnit(script, line, true);
    }
    if (words[0] != "kernel") continue;
    v1::Manifest::Kernel& kernel = *manifest.add_kernels();
    kernel.set_name(line.name);
    if (line.Has("bad")) {
      *kernel.add_diagnostics() = line.Complain("bad");
      continue;
    }
    AddToUnit(script, line, line.Has("resident"));
    kernel.set_unit(line.Has("resident") ? manifest.resident_unit() : script.units.size() - 1);
  }
  DescribeUnits(script);
  return script;
}

// Does what the line's words order. False if that settled the result.
bool Act(const Line& line, worker::Result& result) {
  if (line.Has("log")) std::ofstream(line.words.at("log"), std::ios::app) << line.name << ' ';
  if (line.Has("gate")) {
    const std::string& gate = line.words.at("gate");
    std::ofstream(gate + ".new") << getpid();
    std::filesystem::rename(gate + ".new", gate + ".reached");
    while (!std::filesystem::exists(gate)) usleep(5000);
  }
  if (line.Has("unless") && std::filesystem::exists(line.words.at("unless"))) return true;
  if (line.Has("confine") && !sandbox::Confine().ok()) std::abort();
  if (line.Has("try")) {
    result.set_output(test::Try(line.words.at("try"), line.Has("on") ? line.words.at("on") : ""));
  }
  if (line.Has("crash")) std::abort();
  while (line.Has("spin")) getppid();
  if (line.Has("hog")) {
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    if (mmap(nullptr, 128 << 20, PROT_WRITE, kFlags, -1, 0) == MAP_FAILED) std::abort();
  }
  if (line.Has("garble")) send(kSocket, "\1\0\0\0\xff", 5, 0);
  if (line.Has("hang") || line.Has("hog") || line.Has("garble")) pause();
  if (line.Has("error")) result.set_internal_error("out of luck");
  if (line.Has("refuse")) *result.mutable_refusal()->add_diagnostics() = line.Complain("refused");
  return result.outcome_case() == worker::Result::OUTCOME_NOT_SET;
}

void Compile(const Script& script, const worker::Job& job, const std::vector<uint32_t>& units,
             std::string output, worker::Result& result) {
  std::ofstream(std::filesystem::temp_directory_path() / "litter") << "left behind";
  for (const uint32_t unit : units) {
    output += '<';
    for (const Line& line : script.units.at(unit)) {
      if (!Act(line, result)) return;
      absl::StrAppend(&output, line.name, " ");
    }
    absl::StrAppend(&output, job.target(), " ", job.wave_mode(), ">");
    output += test::Noise(script.units[unit][0].Number("size"));
  }
  result.set_output(output);
}

std::string Link(const worker::Job::Link& link) {
  std::string output = "link:";
  for (const auto& input : link.inputs()) {
    output += input.object();
    if (!input.imports().empty())
      absl::StrAppend(&output, "[", absl::StrJoin(input.imports(), ","), "]");
  }
  return output + (link.has_variables() ? "+variables" : "");
}

worker::Result Answer(const std::string& program, const worker::Job& job, Script& script) {
  worker::Result result;
  if (job.has_source()) script = Parse(job);
  if (job.has_hello()) {
    result.set_fingerprint("fake");
    // It is not confined yet, so this foretells it. With no path, a chroot that exists only fails.
    result.set_sees_files(!sandbox::HasLandlock() && chroot("") != 0 && errno == ENOSYS);
    std::ifstream(program + ".fingerprint") >> *result.mutable_fingerprint();
  } else if (job.has_link()) {
    result.set_output(Link(job.link()));
  } else if (script.digest != job.source_digest()) {
    result.set_needs_source(true);
  } else if (job.has_analyze()) {
    for (const Line& line : script.on_analyze) Act(line, result);
    *result.mutable_manifest() = script.manifest;
  } else if (job.has_compile()) {
    Compile(script, job, {job.compile().unit()}, "", result);
  } else {
    Compile(script, job, {job.dump().units().begin(), job.dump().units().end()},
            absl::StrCat("text", job.dump().format(), ":"), result);
  }
  return result;
}

}  // namespace
}  // namespace ptxd

int main(int, char** argv) {
  using ptxd::kSocket;
  ptxd::Script script;
  for (uint32_t size = 0; recv(kSocket, &size, sizeof size, MSG_WAITALL) == sizeof size;) {
    std::string bytes(size, '\0');
    ptxd::worker::Job job;
    if (recv(kSocket, bytes.data(), size, MSG_WAITALL) != size || !job.ParseFromString(bytes))
      return 1;
    bytes = ptxd::Answer(argv[0], job, script).SerializeAsString();
    size = bytes.size();
    send(kSocket, &size, sizeof size, 0);
    send(kSocket, bytes.data(), size, 0);
  }
}
