#include "client/cache/caching_transport.h"

#include <functional>
#include <utility>

#include "client/cache/entry.h"

namespace ptxd::client {
namespace {

size_t Hash(const std::string& fingerprint) { return std::hash<std::string>()(fingerprint); }

// The daemon counts what is checked as in use, which a refusal is not.
bool IsUse(const Translation& translation) { return !translation.data.empty(); }
bool IsUse(const Manifest&) { return false; }

}  // namespace

CachingTransport::CachingTransport(std::unique_ptr<Transport> daemon, const Settings& settings)
    : daemon_(std::move(daemon)),
      max_age_(settings.max_age),
      trusts_bundles_(settings.servers.empty()),
      lacks_folder_(settings.cache_dir.empty() && settings.cache_size > 0) {
  if (!settings.cache_dir.empty() && settings.cache_size > 0) {
    disk_.emplace(settings.cache_dir, settings.cache_size);
  }
  for (const std::string& path : settings.bundles) {
    Result<Bundle> bundle = Bundle::Open(path);
    bundle.ok() ? bundles_.push_back(std::move(*bundle)) : Warning().Print(bundle.error().message);
  }
}

Result<Manifest> CachingTransport::GetManifest(const Source& source) {
  return Get<Manifest>(source, {}, [&] { return daemon_->GetManifest(source); });
}

Result<Translation> CachingTransport::Translate(const Source& source,
                                                const TranslateRequest& request) {
  return Get<Translation>(source, request, [&] { return daemon_->Translate(source, request); });
}

Result<std::string> CachingTransport::Revalidate(const Source& source,
                                                 const TranslateRequest& request) {
  Result<std::string> fingerprint = daemon_->Revalidate(source, request);
  if (fingerprint.ok()) latest_ = Hash(*fingerprint);
  return fingerprint;
}

template <typename T>
Result<T> CachingTransport::Get(const Source& source, const TranslateRequest& request, auto fetch) {
  const std::string key = EntryKey(source.digest, request);
  std::optional<T> held;
  if (trusts_bundles_ && (held = FindInBundles<T>(key))) return *std::move(held);

  std::optional<DiskCache::Found> found = disk_ ? disk_->Get(key) : std::nullopt;
  if (found) held = DecodeEntry<T>(key, std::move(found->entry));
  const bool on_disk = held.has_value();
  if (on_disk && found->age < max_age_ && (latest_ == 0 || latest_ == Hash(held->fingerprint))) {
    return *std::move(held);
  }
  if (!held && !trusts_bundles_) held = FindInBundles<T>(key);

  const auto serves_unchecked = [&](const auto& result) {
    if (!held || result.ok() || result.error().kind != ErrorKind::kUnavailable) return false;
    unchecked_.Print(result.error().message + ". Using the code that is cached here");
    return true;
  };
  if (held) {
    const Result<std::string> current =
        Revalidate(source, IsUse(*held) ? request : TranslateRequest());
    if (serves_unchecked(current)) return *std::move(held);
    if (current.ok() && *current == held->fingerprint) {
      if (!on_disk || !disk_->Renew(key)) Keep(key, *held);
      return *std::move(held);
    }
  }
  Result<T> answer = fetch();
  if (serves_unchecked(answer)) return *std::move(held);
  if (answer.ok()) {
    latest_ = Hash(answer->fingerprint);
    Keep(key, *answer);
  }
  return answer;
}

template <typename T>
std::optional<T> CachingTransport::FindInBundles(const std::string& key) {
  for (const Bundle& bundle : bundles_) {
    const std::optional<std::string_view> entry = bundle.Find(key);
    if (!entry) continue;
    if (std::optional<T> answer = DecodeEntry<T>(key, std::string(*entry))) return answer;
    damaged_.Print("a bundle in PTXD_BUNDLE has a damaged entry");
  }
  return std::nullopt;
}

template <typename T>
void CachingTransport::Keep(const std::string& key, const T& answer) {
  if (lacks_folder_) unwritable_.Print("there is no local cache: set HOME or PTXD_CACHE_DIR");
  if (!disk_) return;
  if (const std::optional<Error> error = disk_->Put(key, EncodeEntry(key, answer))) {
    unwritable_.Print(error->message + ". The next run will need a daemon");
  }
}

}  // namespace ptxd::client
