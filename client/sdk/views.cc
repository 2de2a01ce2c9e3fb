#include "client/sdk/views.h"

#include <algorithm>
#include <map>
#include <utility>

#include "client/common/diagnostics.h"

namespace ptxd::client {

static_assert(static_cast<int>(WarpLayout::kWave32) == PTXD_LAYOUT_WAVE32 &&
              static_cast<int>(WarpLayout::kPaired) == PTXD_LAYOUT_PAIRED &&
              static_cast<int>(WarpLayout::kSparse) == PTXD_LAYOUT_SPARSE);
static_assert(kAssertFlagSymbol == PTXD_ASSERT_FLAG_SYMBOL);
static_assert(kAssertTextSymbol == PTXD_ASSERT_TEXT_SYMBOL);
static_assert(kAssertTextBytes == PTXD_ASSERT_TEXT_BYTES);
static_assert(kLocksSymbol == PTXD_LOCKS_SYMBOL && kLockCount == PTXD_LOCK_COUNT);
static_assert(kSmallSuffix == PTXD_SMALL_SUFFIX && kDeviceSuffix == PTXD_DEVICE_SUFFIX);
static_assert(kOverflowSuffix == PTXD_OVERFLOW_SUFFIX &&
              kOverflowParameterBytes == sizeof(ptxd_overflow_parameter));

ManifestView::ManifestView(std::string_view file, Manifest manifest)
    : ptxd_manifest{.has_resident_unit = manifest.has_resident_unit,
                    .ptx_version = manifest.ptx_version,
                    .sm_version = manifest.sm_version},
      manifest_(std::move(manifest)) {
  for (const Manifest::Kernel& kernel : manifest_.kernels) {
    const char* diagnostics =
        kernel.diagnostics.empty()
            ? nullptr
            : texts_.emplace_back(FormatDiagnostics(file, kernel.diagnostics, kernel.name)).c_str();
    kernels_.Add({.name = kernel.name.c_str(),
                  .diagnostics = diagnostics,
                  .unit = kernel.unit,
                  .resident = kernel.resident});
  }
  for (const Manifest::Variable& variable : manifest_.variables) {
    variables_.Add(
        {.name = variable.name.c_str(), .size = variable.size, .managed = variable.managed});
  }
  kernels_.Publish(kernel_count, kernels);
  variables_.Publish(variable_count, variables);
}

ObjectView::ObjectView(std::string_view file, Translation translation, ObjectInfo info)
    : ptxd_object{}, translation_(std::move(translation)), info_(std::move(info)) {
  data = translation_.data.c_str();
  size = translation_.data.size();
  cached = translation_.cached;
  std::map<std::string_view, FormInfo> forms;
  for (const FormInfo& form : info_.forms) {
    FormInfo& all = forms[form.kernel];
    all.small_block_threads = std::max(all.small_block_threads, form.small_block_threads);
    if (!form.atomic_pointers.empty()) all.atomic_pointers = form.atomic_pointers;
  }
  for (const KernelInfo& kernel : info_.kernels) {
    const FormInfo& form = forms[kernel.name];
    const std::vector<uint32_t>& pointers = numbers_.emplace_back(form.atomic_pointers);
    std::vector<uint32_t>& offsets = numbers_.emplace_back();
    std::vector<uint32_t>& sizes = numbers_.emplace_back();
    for (const KernelInfo::Parameter& parameter : kernel.parameters) {
      offsets.push_back(parameter.offset);
      sizes.push_back(parameter.size);
    }
    const auto [x, y, z] = kernel.required_block;
    kernels_.Add({.name = kernel.name.c_str(),
                  .parameter_count = offsets.size(),
                  .parameter_offsets = offsets.data(),
                  .parameter_sizes = sizes.data(),
                  .layout = static_cast<uint32_t>(kernel.layout),
                  .uses_dynamic_shared = kernel.uses_dynamic_shared,
                  .max_threads = kernel.max_threads,
                  .required_block = {x, y, z},
                  .shared_bytes = kernel.shared_bytes,
                  .constant_bytes = kernel.constant_bytes,
                  .small_block_threads = form.small_block_threads,
                  .atomic_pointer_count = pointers.size(),
                  .atomic_pointers = pointers.data()});
  }
  for (const ImportTable& table : info_.imports) {
    std::vector<const char*>& names = names_.emplace_back();
    for (const std::string& variable : table.variables) names.push_back(variable.c_str());
    import_tables_.Add({.symbol = table.symbol.c_str(),
                        .variable_count = names.size(),
                        .variables = names.data(),
                        .filled = table.filled});
  }
  for (const KernelFailure& failure : translation_.failures) {
    texts_.push_back(FormatDiagnostics(file, failure.diagnostics, failure.kernel));
    failures_.Add({.kernel = failure.kernel.c_str(), .diagnostics = texts_.back().c_str()});
  }
  kernels_.Publish(kernel_count, kernels);
  import_tables_.Publish(import_table_count, import_tables);
  failures_.Publish(failure_count, failures);
}

}  // namespace ptxd::client
