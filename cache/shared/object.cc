#include "cache/shared/object.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "proto/crc32c.h"
#include "proto/wire.h"

namespace ptxd::cache {
namespace {

constexpr std::string_view kSources = "v1/sources/";
constexpr std::string_view kToolchains = "v1/toolchains/";
constexpr std::string_view kFormat1 = "ptxd-object 1\n";
constexpr std::string_view kFormat2 = "ptxd-object 2\n";
constexpr size_t kDigestEnd = kFormat1.size() + Key::kSize;

std::string Header(std::string_view name, std::string_view label, std::string_view bytes) {
  if (label.empty()) return absl::StrCat(kFormat1, MakeKey({name, bytes}).view());
  wire::Writer out;
  out.PutBytes(label);
  out.Put(Crc32c(label, Crc32c(name)));
  return absl::StrCat(kFormat2, MakeKey({name, bytes}).view(), std::move(out).Finish());
}

}  // namespace

std::optional<ObjectName> ObjectName::Parse(std::string_view name) {
  const std::vector<std::string_view> parts = absl::StrSplit(name, '/');
  std::string bytes;
  if (parts.size() < 3 || !absl::HexStringToBytes(parts.back(), &bytes)) return std::nullopt;
  ObjectName parsed{Key::FromBytes(bytes).value_or(Key())};
  if (name.starts_with(kToolchains)) parsed.fingerprint = parts[parts.size() - 2];
  if (parts.size() > 4) parsed.tenant = parts[3];
  return parsed.ToString() == name ? std::optional(parsed) : std::nullopt;
}

std::array<std::string, 2> ObjectName::Folders(std::string_view tenant) {
  const std::string own = tenant.empty() ? "" : absl::StrCat("tenants/", tenant, "/");
  return {absl::StrCat(kSources, own), absl::StrCat(kToolchains, own)};
}

std::string ObjectName::ToString() const {
  const auto [sources, toolchains] = Folders(tenant);
  return absl::StrCat(fingerprint.empty() ? sources : toolchains + fingerprint + "/",
                      absl::BytesToHexString(key.view()));
}

std::string WrapObject(std::string_view name, std::string_view label, std::string_view bytes) {
  return absl::StrCat(Header(name, name.starts_with(kSources) ? "" : label, bytes), bytes);
}

std::optional<Blob> UnwrapObject(std::string_view name, std::string object) {
  const std::string_view label = LabelOfObject(name, object).value_or("");
  const size_t size = kDigestEnd + (label.empty() ? 0 : label.size() + 2 * sizeof(uint32_t));
  if (object.size() < size ||
      !object.starts_with(Header(name, label, std::string_view(object).substr(size)))) {
    return std::nullopt;
  }
  return Blob(std::move(object)).From(size);
}

std::optional<std::string_view> LabelOfObject(std::string_view name, std::string_view start) {
  if (!start.starts_with(kFormat2)) return std::nullopt;
  wire::Reader in(start.substr(std::min(kDigestEnd, start.size())));
  const std::string_view label = in.GetBytes();
  const bool is_sound = in.Get<uint32_t>() == Crc32c(label, Crc32c(name)) && in.ok();
  return is_sound ? std::optional(label) : std::nullopt;
}

}  // namespace ptxd::cache
