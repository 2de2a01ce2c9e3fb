// Every row of the table, against the parser, the lowering, ptxas and the docs.
#include "translator/ptx/table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/process.h"
#include "translator/backend/backend.h"
#include "translator/ptx/match.h"
#include "translator/ptx/parse.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

// Each word of each group is in one at least, and an optional group is also left out.
std::set<std::string> SampleSpellings(size_t form, std::mt19937& random) {
  std::vector<std::vector<std::string_view>> groups;
  size_t count = 4;
  for (const Group& group : Rows()[form].groups) {
    std::vector<std::string_view>& words = groups.emplace_back(group.words);
    if (group.optional) words.emplace_back();
    count = std::max(count, words.size());
  }
  std::set<std::string> spellings;
  for (size_t i = 0; i < count; ++i) {
    std::string text(Forms()[form].opcode);
    for (std::vector<std::string_view>& words : groups) {
      if (i % words.size() == 0) std::ranges::shuffle(words, random);
      if (const std::string_view word = words[i % words.size()]; !word.empty())
        text += Concat({".", word});
    }
    spellings.insert(text);
  }
  return spellings;
}

struct Style {
  // Whether it has the operands that may be left out.
  bool is_full = false;
  // Whether constants stand for scalar sources. The ISA does not allow that everywhere.
  bool has_constants = false;
};

std::string SampleOperand(const Match& match, const Pattern& pattern, Style style, unsigned& next) {
  switch (pattern.kind) {
    case Pattern::Kind::kConstant:
      return std::to_string(pattern.ranges.empty() ? 8 : pattern.ranges.back().second);
    case Pattern::Kind::kAddress:
      return match.space != Space::kParam    ? "[b64_0]"
             : match.spelling.opcode == "st" ? "[out]"
                                             : "[in]";
    case Pattern::Kind::kLabel:
      return "end";
    case Pattern::Kind::kLabels:
      return "targets";
    case Pattern::Kind::kCall:
      return "callee";
    case Pattern::Kind::kHandle:
      return "b64_1";
    case Pattern::Kind::kDepth:
    case Pattern::Kind::kValue:
      break;
  }
  const auto name = [&] { return std::format("b{}_{}", Bits(pattern.type), next++); };
  // ptxas wants braces around a fragment of one register, and none around an atomic's scalar.
  if (pattern.length > 1 ||
      (pattern.shape == Pattern::Shape::kList &&
       Forms()[match.spelling.form].section.starts_with("Matri")) ||
      (pattern.shape == Pattern::Shape::kList && match.has_handle)) {
    std::string list = "{" + name();
    for (uint32_t i = 1; i < pattern.length; ++i) list += ", " + name();
    return list + "}" + (pattern.takes_predicate ? "|b1_99" : "");
  }
  if (pattern.is_destination && match.spelling.opcode.starts_with("mbarrier.arrive") &&
      std::ranges::count(match.spelling.modifiers, "shared::cluster") != 0) {
    return "_";
  }
  if (style.has_constants && !pattern.is_destination) return "0";
  return name() + (pattern.takes_predicate ? "|b1_99" : "");
}

std::string SampleStatement(const std::string& spelling, const Match& match, Style style) {
  std::string text = spelling;
  unsigned next = 0;
  std::string_view separator = " ";
  bool in_brackets = false;
  for (const Pattern& pattern : match.operands) {
    // A video instruction has a fourth operand exactly when its destination has a selector.
    const bool merges = match.operands[0].takes_selector && match.operands.back().optional;
    if ((pattern.optional && !style.is_full) || pattern.kind == Pattern::Kind::kDepth) continue;
    // ptxas takes a sampler only under texmode_independent.
    if (pattern.optional && pattern.kind == Pattern::Kind::kHandle && !style.has_constants)
      continue;
    text += std::exchange(separator, ", ");
    // The brackets end after the coordinates, if there are any.
    const bool opens = pattern.kind == Pattern::Kind::kHandle && !pattern.optional;
    if (opens) text += "[";
    text += SampleOperand(match, pattern, style, next);
    const bool closes = opens ? match.spelling.opcode.ends_with('q')
                              : in_brackets && pattern.kind != Pattern::Kind::kHandle;
    if (closes) text += "]";
    in_brackets = (in_brackets || opens) && !closes;
    if (merges && style.is_full && pattern.is_destination) text += ".h1";
  }
  return text + ";";
}

std::vector<std::string> Samples(bool with_constants) {
  std::mt19937 random(1);
  std::set<std::string> samples;
  for (size_t form = 0; form < Forms().size(); ++form) {
    const std::string row = Concat({Forms()[form].opcode, " ", Forms()[form].modifiers});
    EXPECT_EQ(Rows()[form].error, "") << row;
    bool is_reached = false;
    for (const std::string& spelling : SampleSpellings(form, random)) {
      const auto result = MatchSpelling(spelling);
      const auto* match = std::get_if<Match>(&result);
      EXPECT_NE(match, nullptr) << spelling;
      if (match == nullptr) continue;
      is_reached |= match->spelling.form == form;
      for (const bool is_full : {false, true}) {
        samples.insert(SampleStatement(spelling, *match, {is_full, with_constants && is_full}));
      }
    }
    EXPECT_TRUE(is_reached) << "earlier rows hide " << row;
  }
  for (const SpecialRegister& special : SpecialRegisters()) {
    samples.insert(
        std::format("mov.{} b{}_0, %{};", Name(special.type), Bits(special.type), special.name));
  }
  return {samples.begin(), samples.end()};
}

// Sample n is on line n + 2, in a function of its own if it writes or names a function's parameter.
std::string ModuleOf(const std::vector<std::string>& samples, std::string_view header) {
  constexpr std::string_view kIn = "(.param .align 16 .b8 in[16])";
  constexpr std::string_view kOut = ".param .align 16 .b8 out[16]";
  std::string registers = ".reg .pred b1_<100>;";
  for (const int bits : {8, 16, 32, 64, 128}) {
    if (bits < 128 || header.find(".version 6") == header.npos)
      registers += std::format(".reg .b{0} b{0}_<100>;", bits);
  }
  std::string text = Concat({header, " .address_size 64 .func callee() {}\n"});
  bool in_kernel = false;
  const auto close = [&] { text += std::exchange(in_kernel, false) ? "end: ret; }" : ""; };
  for (size_t i = 0; i < samples.size(); ++i) {
    const std::string& sample = samples[i];
    if (sample.find("[out]") != sample.npos || sample.find("param::func") != sample.npos) {
      close();
      text += std::format(
          ".func ({0}) f{1}{2} {{ {3} {4} }} .entry k{1}{2} {{ {0}, copy[16]; call (out), f{1}, "
          "(copy); }}\n",
          kOut, i, kIn, registers, sample);
      continue;
    }
    if (i % 256 == 0) close();
    if (!std::exchange(in_kernel, true)) {
      text += std::format(".entry k{}{} {{ {} targets: .branchtargets end; ", i, kIn, registers);
    }
    // The guard keeps what follows a `ret` or a `bra` reachable.
    text += Concat({"@b1_98 ", sample, "\n"});
  }
  close();
  return text;
}

std::string Explain(const std::vector<Diagnostic>& diagnostics, std::string_view source) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    const std::string_view rest = source.substr(diagnostic.location.value_or(0));
    text += Concat({diagnostic.message, ", at ", rest.substr(0, rest.find('\n')), "\n"});
  }
  return text;
}

// The back end verifies the IR, with the runtime linked in.
TEST(TableTest, SamplesLowerToValidIr) {
  const std::string source = ModuleOf(Samples(true), ".version 9.0 .target sm_90");
  const auto module = Parse(source);
  ASSERT_EQ(Explain(module->diagnostics, source), "");
  for (const Kernel& kernel : module->kernels) EXPECT_EQ(Explain(kernel.diagnostics, source), "");
  const backend::Options configurations[] = {{*FindTarget("gfx1100")},
                                             {*FindTarget("gfx942"), WarpLayout::kSparse},
                                             {*FindTarget("gfx906")}};
  for (const backend::Options& options : configurations) {
    for (const Unit& unit : module->units) {
      const Unit* const units[] = {&unit};
      const backend::Output output = backend::DumpLlvm(units, options);
      if (const auto* refusal = std::get_if<backend::Refusal>(&output)) {
        ADD_FAILURE() << options.target.name << ": " << Explain(*refusal, source);
      } else if (const auto* error = std::get_if<backend::InternalError>(&output)) {
        ADD_FAILURE() << options.target.name << ": " << Shorten(error->message);
      }
    }
  }
}

// No one NVIDIA target has every instruction, so what one rejects is tried on the next. A last line
// that is wrong shows that ptxas read them all, and stops it before it generates code.
TEST(TableTest, PtxasTakesTheSamples) {
  if (test::RunProgram({"/bin/sh", "-c", "ptxas --help | grep -q sm_110a"}).status != 0) {
    GTEST_SKIP() << "ptxas 13 or later is not on the PATH";
  }
  constexpr std::pair<std::string_view, std::string_view> kTargets[] = {{"9.0", "sm_100a"},
                                                                        {"9.0", "sm_120a"},
                                                                        {"9.0", "sm_90a"},
                                                                        {"6.3", "sm_60"},
                                                                        {"6.2", "sm_70"}};
  const test::TempDir folder;
  std::vector<std::string> samples = Samples(false);
  // These came with PTX 9.1.
  std::erase_if(samples, [](auto& text) { return text.find("volatile.local") != text.npos; });
  // No one version has both wmma without .aligned and `::cta`.
  std::erase_if(samples, [](auto& text) {
    return text.starts_with("wmma") && text.find(".aligned") == text.npos &&
           text.find("::cta") != text.npos;
  });
  std::map<std::string, std::string> first_errors;
  for (const auto& [version, target] : kTargets) {
    samples.emplace_back("add.u32 b32_0;");
    test::WriteFile(folder / "all.ptx",
                    ModuleOf(samples, Concat({".version ", version, " .target ", target})));
    const std::string log =
        test::RunProgram({"/bin/sh", "-c", R"(cd "$0" && ptxas -w -arch="$1" all.ptx 2>&1)",
                          folder.path(), std::string(version < "9" ? "sm_75" : target)})
            .out;
    std::set<size_t> rejected;
    for (const std::string_view line : Split(log, '\n')) {
      constexpr std::string_view kStart = "ptxas all.ptx, line ";
      if (!line.starts_with(kStart) || line.find("; info") != line.npos) continue;
      const size_t index = std::stoul(std::string(line.substr(kStart.size()))) - 2;
      rejected.insert(index);
      first_errors.emplace(samples.at(index), line);
    }
    ASSERT_EQ(rejected.erase(samples.size() - 1), 1) << log;
    std::vector<std::string> rest;
    rest.reserve(rejected.size());
    for (const size_t index : rejected) rest.push_back(samples[index]);
    samples = std::move(rest);
  }
  for (const std::string& sample : samples) ADD_FAILURE() << sample << "\n" << first_errors[sample];
}

TEST(TableTest, EveryRefusalHasACauseAndAHint) {
  for (const Refusal& refusal : Refusals()) {
    EXPECT_TRUE(!refusal.cause.empty() && refusal.hint.ends_with('.')) << refusal.name;
  }
}

TEST(TableTest, TheSupportMatrixIsCurrent) {
  const test::Outcome printed = test::RunProgram({"translator/ptx/support_matrix"});
  ASSERT_EQ(printed.status, 0) << printed.err;
  EXPECT_TRUE(printed.out == test::ReadFile("docs/support.md"))
      << "Run: ./dev bazel run //translator/ptx:support_matrix > docs/support.md";
}

}  // namespace
}  // namespace ptxd::ptx
