#include "client/cli/admin_subjects.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <vector>

#include "client/cli/inputs.h"
#include "client/common/diagnostics.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

bool IsKey(const std::string& word) {
  std::error_code ignored;
  return std::ranges::all_of(word, [](unsigned char c) { return std::isxdigit(c) != 0; }) &&
         !std::filesystem::exists(word, ignored);
}

void MakeLowerCase(std::vector<std::string>& words) {
  for (std::string& word : words) {
    for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
}

}  // namespace

Result<Subjects> ResolveSubjects(const AdminOptions& options) {
  Subjects subjects{options.selection};
  Selection& selection = subjects.selection;
  for (const std::string& word : options.subjects) {
    if (IsKey(word)) {
      selection.keys.push_back(word);
      continue;
    }
    const Result<std::vector<Input>> inputs = FindInputs({word});
    if (!inputs.ok()) return inputs.error();
    // A word must never select nothing, which would select all. One module that cannot be read is
    // no reason to refuse the others, as it cannot be in the cache.
    Error failure{ErrorKind::kRefused, Printable(word) + ": it names no PTX"};
    const size_t before = selection.sources.size();
    for (const Input& input : *inputs) {
      Result<InputSource> source = input.problem
                                       ? Error{ErrorKind::kRefused, input.problem->message}
                                       : InputSource::Open(input);
      if (source.ok()) {
        subjects.names[selection.sources.emplace_back(ToHex(source->source().digest))] = input.name;
      } else {
        failure.message = Printable(input.name + ": " + source.error().message);
      }
    }
    if (selection.sources.size() == before) return failure;
  }
  MakeLowerCase(selection.keys);
  MakeLowerCase(selection.sources);
  return subjects;
}

}  // namespace ptxd::client
