#include "cache/shared/object.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <utility>

namespace ptxd::cache {
namespace {

constexpr std::string_view kSources = "v1/sources/";
constexpr std::string_view kToolchains = "v1/toolchains/";
constexpr std::string_view kFormat = "ptxd-object 1\n";

std::string Header(std::string_view name, std::string_view bytes) {
  return absl::StrCat(kFormat, MakeKey({name, bytes}).view());
}

}  // namespace

std::string SourceObjectName(const Key& key) {
  return absl::StrCat(kSources, absl::BytesToHexString(key.view()));
}

std::string ToolchainObjectName(std::string_view fingerprint, const Key& key) {
  return absl::StrCat(kToolchains, fingerprint, "/", absl::BytesToHexString(key.view()));
}

std::optional<Key> KeyOfObject(std::string_view name) {
  std::string bytes;
  if ((!name.starts_with(kSources) && !name.starts_with(kToolchains)) ||
      !absl::HexStringToBytes(name.substr(name.rfind('/') + 1), &bytes)) {
    return std::nullopt;
  }
  return Key::FromBytes(bytes);
}

std::string WrapObject(std::string_view name, std::string_view bytes) {
  return absl::StrCat(Header(name, bytes), bytes);
}

std::optional<Blob> UnwrapObject(std::string_view name, std::string object) {
  constexpr size_t kHeaderSize = kFormat.size() + Key::kSize;
  if (object.size() < kHeaderSize ||
      !object.starts_with(Header(name, std::string_view(object).substr(kHeaderSize)))) {
    return std::nullopt;
  }
  return Blob(std::move(object)).From(kHeaderSize);
}

}  // namespace ptxd::cache
