#include "client/sdk/module.h"

#include <utility>

#include "client/common/diagnostics.h"
#include "client/common/sha256.h"

namespace ptxd::client {

Module::Module(std::shared_ptr<Transport> transport, std::string name, std::string_view text,
               bool borrow)
    : transport_(std::move(transport)),
      name_(std::move(name)),
      copy_(borrow ? "" : text),
      text_(borrow ? text : copy_) {}

Result<const ManifestView*> Module::GetManifest() {
  if (manifest_.get() == nullptr && refusal_.get() == nullptr) {
    Result<Manifest> manifest = transport_->GetManifest(source());
    if (!manifest.ok()) return manifest.error();
    if (manifest->diagnostics.empty()) {
      manifest_.Offer(std::make_unique<ManifestView>(name_, std::move(*manifest)));
    } else {
      refusal_.Offer(std::make_unique<Error>(ErrorKind::kRefused,
                                             FormatDiagnostics(name_, manifest->diagnostics)));
    }
  }
  if (manifest_.get() == nullptr) return *refusal_.get();
  return manifest_.get();
}

Result<Translation> Module::Translate(const TranslateRequest& request) {
  return transport_->Translate(source(), request);
}

Source Module::source() {
  if (digest_.get() == nullptr) digest_.Offer(std::make_unique<std::string>(Sha256(text_)));
  return {.digest = *digest_.get(), .text = [this] { return text_; }};
}

}  // namespace ptxd::client
