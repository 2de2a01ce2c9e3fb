#include "server/store/keys.h"

namespace ptxd::server {

using cache::Key;
using cache::MakeKey;

namespace {

Key OfTenant(std::string_view tenant, const Key& key) {
  return tenant.empty() ? key : MakeKey({"tenant/1", tenant, key.view()});
}

}  // namespace

Key SourceKey(const Key& source, std::string_view tenant) {
  return OfTenant(tenant, MakeKey({"source/1", source.view()}));
}

v1::Label SourceLabel(const Key& source, const std::string& tenant) {
  return Keys("", tenant).Label(v1::Label::KIND_SOURCE, source);
}

Key Keys::Manifest(const Key& source) const {
  return OfTenant(tenant_, MakeKey({"manifest/1", fingerprint_, source.view()}));
}

Key Keys::Object(std::string_view unit_digest, const Variant& variant) const {
  return OfTenant(tenant_, MakeKey({"object/1", fingerprint_, unit_digest, variant.target,
                                    std::to_string(variant.wave_mode)}));
}

Key Keys::Refusal(const Key& source, std::string_view unit_digest, const Variant& variant) const {
  return OfTenant(tenant_, MakeKey({"refusal/1", fingerprint_, source.view(), unit_digest,
                                    variant.target, std::to_string(variant.wave_mode)}));
}

Key Keys::Response(const Request& request) const {
  cache::Sha256 hasher;
  hasher.AddField("response/1");
  hasher.AddField(fingerprint_);
  hasher.AddField(request.source.view());
  hasher.AddField(request.variant.target);
  hasher.AddField(std::to_string(request.variant.wave_mode));
  hasher.AddField(std::to_string(request.linkage));
  hasher.AddField(std::to_string(request.format));
  for (const std::string& kernel : request.kernels) hasher.AddField(kernel);
  return OfTenant(tenant_, hasher.Finish());
}

v1::Label Keys::Label(v1::Label::Kind kind, const Key& source, const Variant& variant,
                      std::string_view kernel) const {
  constexpr size_t kLongestName = 200;
  v1::Label label;
  label.set_kind(kind);
  label.set_source_digest(source.view());
  label.set_fingerprint(fingerprint_);
  label.set_tenant(tenant_);
  label.set_target(variant.target);
  label.set_wave_mode(variant.wave_mode);
  // No PTX name goes beyond ASCII, and a request's must not be cut within a character.
  for (const char c : kernel.substr(0, kLongestName)) *label.mutable_kernel() += c > 0 ? c : '?';
  return label;
}

v1::Label Keys::ResponseLabel(const Request& request) const {
  v1::Label label = Label(v1::Label::KIND_RESPONSE, request.source, request.variant,
                          request.kernels.empty() ? "" : request.kernels[0]);
  label.set_linkage(request.linkage);
  label.set_format(request.format);
  return label;
}

}  // namespace ptxd::server
