#include "server/keys.h"

namespace ptxd::server {

using cache::Key;
using cache::MakeKey;

Key SourceKey(const Key& source) { return MakeKey({"source/1", source.view()}); }

Key Keys::Manifest(const Key& source) const {
  return MakeKey({"manifest/1", fingerprint_, source.view()});
}

Key Keys::Object(std::string_view unit_digest, const Variant& variant) const {
  return MakeKey(
      {"object/1", fingerprint_, unit_digest, variant.target, std::to_string(variant.wave_mode)});
}

Key Keys::Refusal(const Key& source, std::string_view unit_digest, const Variant& variant) const {
  return MakeKey({"refusal/1", fingerprint_, source.view(), unit_digest, variant.target,
                  std::to_string(variant.wave_mode)});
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
  return hasher.Finish();
}

}  // namespace ptxd::server
