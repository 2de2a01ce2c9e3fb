#include "client/compilers/sources.h"

#include "client/fatbin/cubin.h"
#include "client/fatbin/device_runtime.h"
#include "client/fatbin/scan.h"

namespace ptxd::compilers {

bool Sources::Add(std::string_view name, std::string_view input) {
  if (!fatbin::IsBinary(input)) {
    const std::string_view text = input.substr(0, input.find('\0'));
    if (text.find(".version") == text.npos) return false;
    texts_.emplace_back(text);
    return true;
  }
  if (fatbin::IsDeviceRuntime(name)) return has_device_runtime_ = true;
  const auto capability = fatbin::ComputeCapability();
  if (!capability.ok()) return false;
  const fatbin::Bytes bytes(input);
  const size_t before = texts_.size();
  bool whole = true;
  const auto error = ForEachModule(bytes, *capability, [&](const fatbin::Module& module) {
    auto text = ReadPtx(bytes, module.parts);
    whole &= text.ok() && !module.parts.empty();
    if (whole) texts_.push_back(std::move(*text));
  });
  if (whole && !error) return true;
  texts_.resize(before);
  return false;
}

std::string Sources::AddTo(std::string_view cubin) const {
  if (texts_.empty()) return std::string(cubin);
  if (texts_.size() == 1 && !has_device_runtime_)
    return fatbin::AddPtxToCubin(cubin, texts_.front());
  // Names are left out. They are mostly those of temporary files, and would change the digest.
  std::string linked;
  for (size_t i = 0; i < texts_.size(); ++i) {
    fatbin::AppendPtx("<input " + std::to_string(i + 1) + ">", texts_[i], &linked);
  }
  if (has_device_runtime_) {
    fatbin::AppendPtx("<device runtime>", fatbin::DeviceRuntimePtx(), &linked);
  }
  return fatbin::AddPtxToCubin(cubin, linked);
}

}  // namespace ptxd::compilers
