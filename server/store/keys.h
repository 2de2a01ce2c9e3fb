// The key and the label of each kind of cache entry. A key's first field names the kind and the
// version of its format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cache/key.h"
#include "proto/label.pb.h"
#include "proto/manifest.pb.h"

namespace ptxd::server {

// What a unit is compiled for.
struct Variant {
  // Canonical.
  std::string target;
  // Auto on wave32 targets, where the mode changes nothing.
  v1::WaveMode wave_mode = v1::WAVE_MODE_AUTO;
};

// A request in its one spelling.
struct Request {
  cache::Key source;
  Variant variant;
  // Sorted, with no repeats. Empty for the whole module.
  std::vector<std::string> kernels;
  v1::Linkage linkage = v1::LINKAGE_STANDALONE;
  v1::Format format = v1::FORMAT_HSACO;
  // Changes nothing in the answer.
  bool compile_ahead = false;
};

struct Warmup {
  cache::Key source;
  Variant variant;
  // For that source and variant. If absent: the whole module, the resident object and each kernel's
  // importing object.
  std::optional<std::vector<Request>> selection;
};

cache::Key SourceKey(const cache::Key& source, std::string_view tenant = {});
v1::Label SourceLabel(const cache::Key& source, const std::string& tenant = {});

// The keys of what one translator makes for one tenant.
class Keys {
 public:
  explicit Keys(std::string fingerprint, std::string tenant = {})
      : fingerprint_(std::move(fingerprint)), tenant_(std::move(tenant)) {}

  const std::string& tenant() const { return tenant_; }

  cache::Key Manifest(const cache::Key& source) const;
  cache::Key Object(std::string_view unit_digest, const Variant& variant) const;
  // A refusal holds places in one source, so equal units of other sources cannot share it.
  cache::Key Refusal(const cache::Key& source, std::string_view unit_digest,
                     const Variant& variant) const;
  cache::Key Response(const Request& request) const;

  v1::Label Label(v1::Label::Kind kind, const cache::Key& source, const Variant& variant = {},
                  std::string_view kernel = {}) const;
  v1::Label ResponseLabel(const Request& request) const;

 private:
  std::string fingerprint_;
  std::string tenant_;
};

}  // namespace ptxd::server
