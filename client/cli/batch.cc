#include "client/cli/batch.h"

#include <algorithm>
#include <atomic>
#include <format>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>
#include <tuple>

#include "client/common/diagnostics.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

// Enough to keep a daemon's workers busy when each file has one kernel.
size_t FilesInFlight() { return std::clamp(std::thread::hardware_concurrency(), 4U, 32U); }

const std::string& CauseOf(const Diagnostic& diagnostic) {
  return diagnostic.cause.empty() ? diagnostic.message : diagnostic.cause;
}

Json ToJson(const std::string& file, const Diagnostic& diagnostic) {
  return {{"file", file},
          {"line", diagnostic.line},
          {"column", diagnostic.column},
          {"message", diagnostic.message},
          {"excerpt", diagnostic.excerpt},
          {"hint", diagnostic.hint},
          {"cause", CauseOf(diagnostic)}};
}

}  // namespace

void Failures::AddFile(const std::string& file, const std::vector<Diagnostic>& diagnostics) {
  const std::lock_guard lock(mutex_);
  files_.try_emplace(file, diagnostics);
}

void Failures::AddKernel(const std::string& file, const KernelFailure& failure, uint64_t count) {
  std::map<std::string, const Diagnostic*> distinct;
  for (const Diagnostic& diagnostic : failure.diagnostics) {
    distinct.try_emplace(CauseOf(diagnostic), &diagnostic);
  }
  const std::lock_guard lock(mutex_);
  kernels_ += count;
  for (const auto& [name, diagnostic] : distinct) {
    const auto [entry, is_new] = causes_.try_emplace(name, Cause{.name = name});
    Cause& cause = entry->second;
    cause.kernels += count;
    if (distinct.size() == 1) cause.alone += count;
    if (is_new || std::tie(file, diagnostic->line, failure.kernel) <
                      std::tie(cause.file, cause.example.line, cause.kernel)) {
      std::tie(cause.file, cause.kernel, cause.example) =
          std::tie(file, failure.kernel, *diagnostic);
    }
  }
}

std::vector<const Failures::Cause*> Failures::Ranked() const {
  std::vector<const Cause*> ranked;
  ranked.reserve(causes_.size());
  for (const auto& [name, cause] : causes_) ranked.push_back(&cause);
  std::ranges::sort(ranked, [](const Cause* a, const Cause* b) {
    return std::tie(b->kernels, b->alone, a->name) < std::tie(a->kernels, a->alone, b->name);
  });
  return ranked;
}

std::string Failures::DescribeFiles() const {
  std::string text;
  for (const auto& [file, diagnostics] : files_)
    text += FormatDiagnostics(file, diagnostics) + "\n";
  return text;
}

std::string Failures::DescribeCauses() const {
  std::string text;
  for (const Cause* cause : Ranked()) {
    text +=
        std::format("{}: blocks {} ({} by itself)\n{}\n\n", Printable(cause->name),
                    Count(cause->kernels, "kernel"), cause->alone,
                    FormatDiagnostics(cause->file, {&cause->example, 1}, Demangled(cause->kernel)));
  }
  return text;
}

std::string Failures::Table() const {
  std::map<std::string, uint64_t> files;
  for (const auto& [file, diagnostics] : files_) ++files[CauseOf(diagnostics.at(0))];
  if (causes_.empty() && files.empty()) return "";
  std::string text = "kernels  files  cause\n";
  const auto add_row = [&](const std::string& cause, uint64_t kernels, uint64_t whole_files) {
    const auto cell = [](uint64_t count) { return count == 0 ? "-" : std::to_string(count); };
    text += std::format("{:>7}  {:>5}  {}\n", cell(kernels), cell(whole_files), Printable(cause));
  };
  for (const Cause* cause : Ranked()) {
    const auto also = files.extract(cause->name);
    add_row(cause->name, cause->kernels, also ? also.mapped() : 0);
  }
  for (const auto& [cause, count] : files) add_row(cause, 0, count);
  return text;
}

void Failures::AddTo(Json& report) const {
  Json causes = Json::array();
  for (const Cause* cause : Ranked()) {
    Json example = ToJson(cause->file, cause->example);
    example["kernel"] = cause->kernel;
    causes.push_back({{"cause", cause->name},
                      {"kernels", cause->kernels},
                      {"alone", cause->alone},
                      {"example", std::move(example)}});
  }
  Json errors = Json::array();
  for (const auto& [file, diagnostics] : files_) {
    for (const Diagnostic& diagnostic : diagnostics) errors.push_back(ToJson(file, diagnostic));
  }
  report["causes"] = std::move(causes);
  report["errors"] = std::move(errors);
}

Diagnostic AsDiagnostic(const Error& error) {
  if (IsNotKept(error)) return {.message = error.message, .cause = "not kept"};
  return {.message = error.message,
          .cause = error.kind == ErrorKind::kRefused ? "unreadable" : "daemon error"};
}

bool StopsBatch(const Error& error) {
  return error.kind == ErrorKind::kUnavailable || error.kind == ErrorKind::kInvalidArgument ||
         error.kind == ErrorKind::kDenied;
}

std::optional<Error> ForEachFile(
    std::span<const Input> inputs, Failures& failures,
    const std::function<std::optional<Error>(size_t, const Source&)>& work,
    const std::function<void(size_t)>& done) {
  const auto process = [&](size_t i) -> std::optional<Error> {
    if (inputs[i].problem) {
      failures.AddFile(inputs[i].name, {*inputs[i].problem});
      return std::nullopt;
    }
    Result<InputSource> file = InputSource::Open(inputs[i]);
    return file.ok() ? work(i, file->source()) : file.error();
  };
  std::atomic<size_t> next = 0;
  std::atomic<bool> stopped = false;
  std::optional<Error> stop;
  const auto drain = [&] {
    for (size_t i = next++; i < inputs.size() && !stopped; i = next++) {
      const std::optional<Error> error = process(i);
      if (error && StopsBatch(*error)) {
        if (!stopped.exchange(true)) stop = error;
      } else if (error) {
        failures.AddFile(inputs[i].name, {AsDiagnostic(*error)});
      }
      done(i);
    }
  };
  std::vector<std::jthread> threads(std::min(FilesInFlight(), inputs.size()));
  for (std::jthread& thread : threads) thread = std::jthread(drain);
  threads.clear();
  return stop;
}

}  // namespace ptxd::client
