#include "client/shim/source.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/shim/driver.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

CUresult Report(ptxd_status status, JitLog& log) {
  switch (status) {
    case PTXD_OK:
      return CUDA_SUCCESS;
    case PTXD_ERROR_REFUSED:
      return log.Fail(CUDA_ERROR_INVALID_PTX, ptxd_last_error());
    // All that can be wrong with our calls is the GPU's target.
    case PTXD_ERROR_INVALID_ARGUMENT:
      return log.Fail(CUDA_ERROR_NO_BINARY_FOR_GPU, ptxd_last_error());
    case PTXD_ERROR_UNAVAILABLE:
      return log.Fail(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, ptxd_last_error());
    case PTXD_ERROR_DENIED:
      return log.Fail(CUDA_ERROR_NOT_PERMITTED, ptxd_last_error());
    case PTXD_ERROR_OUT_OF_MEMORY:
      return log.Fail(CUDA_ERROR_OUT_OF_MEMORY, ptxd_last_error());
    default:
      return log.Fail(CUDA_ERROR_UNKNOWN, ptxd_last_error());
  }
}

CUresult Find(const std::unordered_map<std::string_view, size_t>& indices, const char* name,
              size_t* index) {
  PTXD_REQUIRE(name != nullptr);
  const auto found = indices.find(name);
  return found == indices.end() ? CUDA_ERROR_NOT_FOUND : Put(index, found->second);
}

// A module with one good kernel loads, and each of the others fails when it is asked for.
CUresult CheckAnyKernel(std::span<const ptxd_manifest_kernel* const> kernels, JitLog& log) {
  const auto fails = [](const auto* kernel) { return kernel->diagnostics != nullptr; };
  if (kernels.empty() || !std::ranges::all_of(kernels, fails)) return CUDA_SUCCESS;
  std::string message = kernels.front()->diagnostics;
  if (kernels.size() > 1) {
    if (!message.ends_with('\n')) message += '\n';
    message += "note: none of the module's " + std::to_string(kernels.size()) +
               " kernels translates. 'ptxctl check' lists the causes";
  }
  return log.Fail(CUDA_ERROR_INVALID_PTX, message);
}

}  // namespace

CUresult Source::Open(const Image& image, JitLog& log, std::shared_ptr<const Source>* source) {
  const auto start = std::chrono::steady_clock::now();
  auto opened = std::make_shared<Source>();
  PTXD_TRY(ReadWaveMode(&opened->wave_mode_));
  PTXD_TRY(ExtractPtx(image, log, &opened->ptx_));
  const std::string name = NameOf(image);
  const ptxd_module_options options{
      .struct_size = sizeof options, .name = name.c_str(), .flags = PTXD_MODULE_BORROW};
  ptxd_module* module = nullptr;
  PTXD_TRY(Report(ptxd_module_create(driver().client, opened->ptx_.data(), opened->ptx_.size(),
                                     &options, &module),
                  log));
  opened->module_.reset(module);
  const ptxd_status status = ptxd_module_get_manifest(module, &opened->manifest_);
  log.AddTime(start);
  PTXD_TRY(Report(status, log));
  if (IsText(image)) PTXD_TRY(CheckCapability(image, opened->manifest().sm_version, log));
  PTXD_TRY(CheckAnyKernel(opened->kernels(), log));
  for (size_t i = 0; const auto* kernel : opened->kernels()) opened->kernels_[kernel->name] = i++;
  for (size_t i = 0; const auto* variable : opened->variables()) {
    opened->variables_[variable->name] = i++;
  }
  *source = std::move(opened);
  return CUDA_SUCCESS;
}

CUresult Source::FindKernel(const char* name, size_t* index) const {
  return Find(kernels_, name, index);
}

CUresult Source::FindVariable(const char* name, size_t* index) const {
  return Find(variables_, name, index);
}

CUresult Source::CheckKernel(size_t index) const {
  const char* diagnostics = kernels()[index]->diagnostics;
  return diagnostics == nullptr ? CUDA_SUCCESS : JitLog().Fail(CUDA_ERROR_INVALID_PTX, diagnostics);
}

CUresult Source::Translate(const char* target, const char* kernel, CodeObject* object) const {
  ptxd_translate_options options{.struct_size = sizeof options,
                                 .target = target,
                                 .wave_mode = wave_mode_,
                                 .linkage = PTXD_LINKAGE_RESIDENT};
  if (kernel != nullptr) {
    options.kernels = &kernel;
    options.kernel_count = 1;
    options.linkage = PTXD_LINKAGE_IMPORTING;
    if (driver().compile_ahead) options.flags = PTXD_TRANSLATE_COMPILE_AHEAD;
  }
  ptxd_object* translated = nullptr;
  const ptxd_status status = ptxd_module_translate(module_.get(), &options, &translated);
  object->reset(translated);
  // A resident object with failed kernels still serves the rest. Each fails when it is asked for.
  if (kernel == nullptr && translated != nullptr) return CUDA_SUCCESS;
  JitLog log;
  return Report(status, log);
}

}  // namespace ptxd::shim
