// A module's PTX and its manifest. Nothing here depends on a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "client/sdk/ptxd.h"
#include "client/shim/image.h"
#include "client/shim/jit_log.h"

namespace ptxd::shim {

struct SdkDeleter {
  void operator()(ptxd_module* module) const { ptxd_module_destroy(module); }
  void operator()(ptxd_object* object) const { ptxd_object_destroy(object); }
};
using CodeObject = std::unique_ptr<ptxd_object, SdkDeleter>;

// Safe to call from many threads.
class Source {
 public:
  // Copies the PTX and fetches its manifest. Compiles nothing.
  static CUresult Open(const Image& image, JitLog& log, std::shared_ptr<const Source>* source);

  uint32_t wave_mode() const { return wave_mode_; }
  const ptxd_manifest& manifest() const { return *manifest_; }
  std::span<const ptxd_manifest_kernel* const> kernels() const {
    return {manifest_->kernels, manifest_->kernel_count};
  }
  std::span<const ptxd_manifest_variable* const> variables() const {
    return {manifest_->variables, manifest_->variable_count};
  }

  // Indices into those, or CUDA_ERROR_NOT_FOUND.
  CUresult FindKernel(const char* name, size_t* index) const;
  CUresult FindVariable(const char* name, size_t* index) const;

  // Fails, with the diagnostic on stderr, if the kernel cannot be translated for any target.
  CUresult CheckKernel(size_t index) const;

  // One kernel that imports its variables or, if `kernel` is null, the resident object.
  CUresult Translate(const char* target, const char* kernel, CodeObject* object) const;

 private:
  std::string ptx_;
  uint32_t wave_mode_ = PTXD_WAVE_MODE_AUTO;
  std::unique_ptr<ptxd_module, SdkDeleter> module_;
  const ptxd_manifest* manifest_ = nullptr;
  std::unordered_map<std::string_view, size_t> kernels_, variables_;
};

}  // namespace ptxd::shim
