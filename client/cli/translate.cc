#include <filesystem>
#include <format>
#include <iostream>

#include "client/cli/commands.h"
#include "client/cli/files.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"

namespace ptxd::client {

int RunTranslate(Transport& transport, const TranslateOptions& options) {
  if (std::error_code ignored; std::filesystem::equivalent(options.file, options.output, ignored)) {
    return Report({ErrorKind::kInvalidArgument, "the output would overwrite the input"});
  }
  const Result<SourceFile> file = SourceFile::Read(options.file);
  if (!file.ok()) {
    std::cerr << Printable(options.file) << ": error: " << file.error().message << '\n';
    return kFailed;
  }
  const Result<Translation> result = transport.Translate(file->source(), options.request);
  if (!result.ok()) return Report(result.error());

  if (result->refused()) {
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
