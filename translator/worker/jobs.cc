#include "translator/worker/jobs.h"

#include <utility>
#include <vector>

#include "proto/target.h"
#include "translator/backend/backend.h"
#include "translator/ptx/manifest.h"
#include "translator/ptx/parse.h"

namespace ptxd::worker {
namespace {

Result ToResult(backend::Output output, std::string_view source) {
  Result result;
  if (auto* bytes = std::get_if<std::string>(&output)) {
    result.set_output(std::move(*bytes));
  } else if (const auto* refusal = std::get_if<backend::Refusal>(&output)) {
    for (const ptx::Diagnostic& diagnostic : *refusal) {
      *result.mutable_refusal()->add_diagnostics() = ptx::Describe(diagnostic, source);
    }
  } else {
    result.set_internal_error(std::get<backend::InternalError>(output).message.substr(0, 4096));
  }
  return result;
}

Result Fail(std::string message) {
  return ToResult(backend::InternalError{std::move(message)}, "");
}

Result Link(const Job::Link& link, const Target& target) {
  std::vector<backend::LinkInput> inputs;
  for (const auto& input : link.inputs()) {
    inputs.push_back({input.object(), {input.imports().begin(), input.imports().end()}});
  }
  return ToResult(backend::Link(inputs, link.has_variables(), target), "");
}

}  // namespace

Result Jobs::Run(Job job) {
  Result result;
  if (job.has_hello()) {
    result.set_fingerprint(Fingerprint());
    return result;
  }
  if (!job.has_link() && (module_ == nullptr || job.source_digest() != digest_)) {
    if (!job.has_source()) {
      result.set_needs_source(true);
      return result;
    }
    module_.reset();
    digest_ = job.source_digest();
    source_ = std::move(*job.mutable_source());
    module_ = ptx::Parse(source_);
  }
  if (!job.has_analyze()) return Translate(job);
  *result.mutable_manifest() = ptx::MakeManifest(*module_, source_);
  return result;
}

Result Jobs::Translate(const Job& job) const {
  const Target* target = FindTarget(job.target());
  if (target == nullptr) return Fail(UnknownTargetMessage(job.target()));
  if (job.has_link()) return Link(job.link(), *target);

  backend::Options options{.target = *target};
  if (job.wave_mode() == v1::WAVE_MODE_PAIRED) options.layout = WarpLayout::kPaired;
  if (job.wave_mode() == v1::WAVE_MODE_SPARSE) options.layout = WarpLayout::kSparse;

  std::vector<uint32_t> indices(job.dump().units().begin(), job.dump().units().end());
  if (job.has_compile()) indices = {job.compile().unit()};
  std::vector<const ptx::Unit*> units;
  for (const uint32_t index : indices) {
    if (index >= module_->units.size()) return Fail("the module has no such unit");
    units.push_back(&module_->units[index]);
  }
  if (job.has_compile()) return ToResult(backend::Compile(*units[0], options), source_);
  return ToResult(job.dump().format() == v1::FORMAT_LLVM ? backend::DumpLlvm(units, options)
                                                         : backend::DumpAssembly(units, options),
                  source_);
}

}  // namespace ptxd::worker
