#include <filesystem>
#include <format>
#include <iostream>

#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/inputs.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

Result<Input> FindOnlyModule(const std::string& path) {
  const auto refuse = [](std::string message) {
    return Error{ErrorKind::kRefused, std::move(message)};
  };
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    return Input{.name = path, .file = path};
  }
  const Result<std::vector<Input>> inputs = FindInputs({path});
  if (!inputs.ok()) return inputs.error();
  for (const Input& input : *inputs) {
    if (input.problem) return refuse(input.problem->message);
  }
  if (inputs->size() == 1) return inputs->front();
  return refuse("it holds " + CountInputs(*inputs) +
                ", and translate takes one. Use warm or export");
}

}  // namespace

int RunTranslate(Transport& transport, const TranslateOptions& options) {
  if (std::error_code ignored; std::filesystem::equivalent(options.file, options.output, ignored)) {
    return Report({ErrorKind::kInvalidArgument, "the output would overwrite the input"});
  }
  const Result<Input> input = FindOnlyModule(options.file);
  Result<InputSource> file = input.ok() ? InputSource::Open(*input) : input.error();
  if (!file.ok()) {
    std::cerr << Printable(options.file) << ": error: " << file.error().message << '\n';
    return file.error().kind == ErrorKind::kInvalidArgument ? kWrongUsage : kFailed;
  }
  Result<Translation> result = transport.Translate(file->source(), options.request);
  if (!result.ok()) return Report(result.error());

  if (result->refused()) {
    for (KernelFailure& failure : result->failures) failure.kernel = Demangled(failure.kernel);
    std::cerr << FormatRefusal(options.file, *result) << '\n';
    if (result->data.empty()) return kFailed;
  }
  if (const auto error = WriteOutput(options.output, result->data)) return Report(*error);
  std::cerr << std::format("{}: {} for {}, {} ({})\n", Printable(options.output),
                           Count(result->kernels_translated, "kernel"), options.request.target,
                           Count(result->data.size(), "byte"),
                           result->cached ? "cache hit" : "cache miss");
  return result->refused() ? kFailed : kDone;
}

}  // namespace ptxd::client
