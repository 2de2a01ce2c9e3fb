#include "client/shim/source.h"

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <utility>

#include "client/shim/driver.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// Keeps a mistaken path, such as that of a device, from taking all memory.
constexpr size_t kMaxFileBytes = size_t{1} << 30;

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

}  // namespace

CUresult FindPtx(const Image& image, JitLog& log, std::string_view* ptx) {
  PTXD_REQUIRE(image.data != nullptr);
  std::string_view text = image.size ? std::string_view(image.data, *image.size) : image.data;
  if (text.starts_with("\177ELF")) {
    return log.Fail(CUDA_ERROR_NO_BINARY_FOR_GPU,
                    Printable(image.name) +
                        ": error: this is a cubin or another ELF file, and only PTX can be "
                        "translated. Build with -ptx");
  }
  // A fatbin, and the wrapper that nvcc puts around one.
  if (text.starts_with("\x50\xed\x55\xba") || text.starts_with("\xb1\x43\x62\x46")) {
    return log.Fail(
        CUDA_ERROR_NOT_SUPPORTED,
        Printable(image.name) +
            ": error: this is a fatbin, and only PTX text can be loaded. Build with -ptx");
  }
  // So that the same PTX has one digest, whether or not its length counted a NUL.
  while (text.ends_with('\0')) text.remove_suffix(1);
  return Put(ptx, text);
}

CUresult ReadImage(const char* path, std::string* contents, Image* image) {
  PTXD_REQUIRE(path != nullptr);
  FILE* file = std::fopen(path, "rbe");
  int error = file == nullptr ? errno : 0;
  if (file != nullptr) {
    char chunk[8192];
    while (error == 0 && !std::feof(file)) {
      contents->append(chunk, std::fread(chunk, 1, sizeof chunk, file));
      if (std::ferror(file)) error = errno;
      if (contents->size() > kMaxFileBytes) error = EFBIG;
    }
    std::fclose(file);
  }
  if (error != 0) {
    return Fail(CUDA_ERROR_FILE_NOT_FOUND, "cannot read '%s': %s", Printable(path).c_str(),
                std::strerror(error));
  }
  return Put(image, Image{contents->data(), contents->size(), path});
}

CUresult Source::Open(const Image& image, JitLog& log, std::shared_ptr<const Source>* source) {
  const auto start = std::chrono::steady_clock::now();
  std::string_view ptx;
  PTXD_TRY(FindPtx(image, log, &ptx));
  const ptxd_module_options options{.struct_size = sizeof options, .name = image.name.c_str()};
  ptxd_module* module = nullptr;
  PTXD_TRY(
      Report(ptxd_module_create(driver().client, ptx.data(), ptx.size(), &options, &module), log));
  auto opened = std::make_shared<Source>();
  opened->module_.reset(module);
  const ptxd_status status = ptxd_module_get_manifest(module, &opened->manifest_);
  log.AddTime(start);
  PTXD_TRY(Report(status, log));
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
                                 .wave_mode = driver().wave_mode,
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
