#include "server/engine/kept.h"

#include <atomic>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "server/engine/plan.h"

namespace ptxd::server {
namespace {

class Check : public std::enable_shared_from_this<Check> {
 public:
  Check(Builder& builder, Entries& entries, Warmup warmup,
        std::function<void(const absl::Status&)> done)
      : builder_(builder), entries_(entries), warmup_(std::move(warmup)), done_(std::move(done)) {}

  void Start() {
    if (!entries_.local().IsInPlace()) {
      return done_(absl::FailedPreconditionError("not kept: the daemon's data folder is gone"));
    }
    const cache::Key key = builder_.keys().Manifest(warmup_.source);
    if (const auto here = entries_.Get(v1::Label::KIND_MANIFEST, key)) return OnManifest(here);
    entries_.Fetch(key, builder_.keys().Label(v1::Label::KIND_MANIFEST, warmup_.source),
                   /*urgent=*/false, std::bind_front(&Check::OnManifest, shared_from_this()));
  }

 private:
  void OnManifest(const std::optional<cache::Blob>& manifest) {
    if (!manifest) return OnLookedUp(false);
    const auto module = builder_.Parse(warmup_.source, *manifest);
    if (!module.ok()) return done_(module.status());
    const auto self = shared_from_this();
    std::set<uint32_t> distinct;
    for (const Request& request : RequestsOf(warmup_, **module)) {
      for (const uint32_t unit : MakePlan(**module, request).units) distinct.insert(unit);
      if (builder_.TouchResponse(request)) continue;
      ++pending_;
      entries_.Fetch(builder_.keys().Response(request), builder_.keys().ResponseLabel(request),
                     /*urgent=*/false,
                     [self](const auto& frames) { self->OnLookedUp(frames.has_value()); });
    }
    const std::vector<uint32_t> units(distinct.begin(), distinct.end());
    if (builder_.finder().HasAllHere(**module, warmup_.variant, units)) return OnLookedUp(true);
    builder_.finder().FindAll(
        *module, warmup_.variant, units, /*urgent=*/false,
        [self](const UnitFinder::Result& result) { self->OnLookedUp(result.missing.empty()); });
  }

  void OnLookedUp(bool found) {
    if (!found) is_whole_ = false;
    if (--pending_ > 0) return;
    done_(is_whole_ ? absl::OkStatus()
                    : absl::FailedPreconditionError(
                          "not kept: the daemon's cache is too small for what was compiled (ptxd "
                          "--max-cache-size), or its disk is full or failing"));
  }

  Builder& builder_;
  Entries& entries_;
  const Warmup warmup_;
  const std::function<void(const absl::Status&)> done_;
  // The look-ups of answers that are under way, and one more for the manifest and the units.
  std::atomic<size_t> pending_ = 1;
  std::atomic<bool> is_whole_ = true;
};

}  // namespace

void CheckKept(Builder& builder, Entries& entries, Warmup warmup,
               std::function<void(const absl::Status&)> done) {
  std::make_shared<Check>(builder, entries, std::move(warmup), std::move(done))->Start();
}

}  // namespace ptxd::server
