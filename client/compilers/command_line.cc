#include "client/compilers/command_line.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "client/common/text.h"
#include "client/fatbin/linkage.h"

namespace ptxd::compilers {
namespace {

// The options with which nvcc stops before it has packed any machine code.
constexpr std::pair<std::string_view, std::string_view> kOtherPhases[] = {
    {"-cubin", "--cubin"},
    {"-ptx", "--ptx"},
    {"-ltoir", "--ltoir"},
    {"-optix-ir", "--optix-ir"},
    {"-E", "--preprocess"},
    {"-M", "--generate-dependencies"},
    {"-MM", "--generate-nonsystem-dependencies"}};

void AppendWords(std::string_view text, std::vector<std::string>* words) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  bool quoted = false;
  std::string word;
  for (const char c : std::string(text) + '\n') {
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted || static_cast<unsigned char>(c) > ' ') {
      word += c;
    } else if (!word.empty()) {
      words->push_back(std::exchange(word, ""));
    }
  }
}

// The number and letter in "arch=compute_90a,code=sm_90a", or in "compute_90a".
std::string VirtualArchitecture(std::string_view value) {
  constexpr std::string_view kPrefix = "compute_";
  const size_t start = value.find(kPrefix);
  if (start == value.npos) return "";
  value.remove_prefix(start + kPrefix.size());
  return std::string(value.substr(0, value.find_first_not_of("0123456789af")));
}

}  // namespace

CommandLine::CommandLine(const std::vector<std::string>& words) : words_(words) {
  for (const std::string& list : Values("-optf", "--options-file")) {
    for (const std::string_view path : client::Split(list, ',')) {
      AppendWords(fatbin::Mapping(std::string(path)).bytes(), &words_);
    }
  }
}

bool CommandLine::Has(std::string_view name, std::string_view long_name) const {
  return std::ranges::any_of(words_, [&](auto& word) { return word == name || word == long_name; });
}

std::vector<std::string> CommandLine::Values(std::string_view name,
                                             std::string_view long_name) const {
  std::vector<std::string> values;
  for (size_t i = 0; i < words_.size(); ++i) {
    const size_t equals = words_[i].find('=');
    const std::string option = words_[i].substr(0, equals);
    if (option != name && option != long_name) continue;
    if (equals != std::string::npos) {
      values.push_back(words_[i].substr(equals + 1));
    } else if (++i < words_.size()) {
      values.push_back(words_[i]);
    }
  }
  return values;
}

std::vector<std::string> CommandLine::Operands() const {
  std::vector<std::string> operands;
  for (size_t i = 0; i < words_.size(); ++i) {
    if (words_[i] == "-o" || words_[i] == "--output-file") {
      ++i;
    } else if (!words_[i].starts_with('-')) {
      operands.push_back(words_[i]);
    }
  }
  return operands;
}

std::vector<std::string> OptionsForPtx(const CommandLine& nvcc, uint32_t capability) {
  const bool compiles =
      std::ranges::count(nvcc.Values("-x", "--x"), "cu") > 0 ||
      std::ranges::any_of(nvcc.Operands(), [](auto& file) { return file.ends_with(".cu"); });
  const auto has = [&](const auto& option) { return nvcc.Has(option.first, option.second); };
  if (!compiles || std::ranges::any_of(kOtherPhases, has)) return {};

  // Each virtual architecture, with the code that is asked of it.
  std::vector<std::pair<std::string, std::string>> requests;
  for (const std::string& value : nvcc.Values("-gencode", "--generate-code")) {
    const size_t code = std::min(value.find("code="), value.size());
    const size_t arch = std::min(value.find("arch="), value.size());
    requests.emplace_back(VirtualArchitecture(value.substr(arch)),
                          value.substr(code, arch > code ? arch - code : value.npos));
  }
  if (const auto arch = nvcc.Values("-arch", "--gpu-architecture"); !arch.empty()) {
    const std::string code = client::Join(nvcc.Values("-code", "--gpu-code"), ",");
    if (arch.back() != "native" && code.empty()) return {};
    requests.emplace_back(
        arch.back() == "native" ? std::to_string(capability) : VirtualArchitecture(arch.back()),
        code);
  }

  // As the shim chooses: the newest that is no newer than the device, or else the oldest.
  std::set<std::pair<uint32_t, std::string>> choices;
  for (const auto& [arch, code] : requests) {
    if (arch.empty() || code.find("compute_") != code.npos) return {};
    const uint32_t number = std::strtoul(arch.c_str(), nullptr, 10);
    choices.emplace(number <= capability ? capability - number : number, arch);
  }
  if (choices.empty()) return {};
  const std::string name = "compute_" + choices.begin()->second;
  return {"-gencode", "arch=" + name + ",code=" + name};
}

}  // namespace ptxd::compilers
