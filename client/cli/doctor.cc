#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "client/cache/bundle.h"
#include "client/cache/disk_cache.h"
#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/shim/hip.h"
#include "client/transport/grpc_transport.h"
#include "proto/target.h"

namespace ptxd::client {
namespace {

constexpr const char* kOk = "ok";
constexpr const char* kWarning = "warning";
constexpr const char* kFailure = "failed";

struct Finding {
  std::string check;
  std::string_view status;
  std::string detail;
};

using Findings = std::vector<Finding>;

bool CheckHip(Findings& findings) {
  const std::string reason = shim::LoadHip();
  if (!reason.empty()) {
    findings.push_back({"HIP", kFailure, reason});
    return false;
  }
  Dl_info library{.dli_fname = "loaded"};
  dladdr(reinterpret_cast<void*>(shim::hip.hipInit), &library);
  findings.push_back({"HIP", kOk, library.dli_fname});
  return true;
}

void CheckGpus(Findings& findings) {
  int count = 0;
  const shim::HipError error = shim::hip.hipGetDeviceCount(&count);
  if (error != shim::HipError::kSuccess || count == 0) {
    const std::string advice =
        access("/dev/kfd", R_OK | W_OK) == 0
            ? "Check /dev/dri and the *_VISIBLE_DEVICES variables"
            : SystemError(ErrorKind::kInternal, "This user cannot open", "/dev/kfd", errno)
                      .message +
                  ". A container needs that device, /dev/dri and their group";
    findings.push_back(
        {"GPU", kFailure,
         std::format("HIP finds none (its error {}). {}", static_cast<int>(error), advice)});
    return;
  }
  for (int i = 0; i < count; ++i) {
    shim::HipProperties gpu{};
    shim::hip.hipGetDevicePropertiesR0600(&gpu, i);
    const bool known = FindTarget(gpu.architecture) != nullptr;
    findings.push_back(
        {"GPU", known ? kOk : kFailure,
         std::format("{}: {}, {}", i, +gpu.name,
                     known ? gpu.architecture : UnknownTargetMessage(gpu.architecture))});
  }
}

// Gives whether there is a sound one.
bool CheckBundles(const Settings& settings, Findings& findings) {
  bool any = false;
  for (const std::string& path : settings.bundles) {
    const Result<Bundle> bundle = Bundle::Open(path);
    any |= bundle.ok();
    findings.push_back(bundle.ok()
                           ? Finding{"bundle", kOk, path + ", " + Count(bundle->size(), "item")}
                           : Finding{"bundle", kFailure, bundle.error().message});
  }
  return any;
}

// Gives whether any answers.
bool CheckServers(const Settings& settings, const std::string& root, Findings& findings) {
  bool any = false;
  for (size_t i = 0; i < std::max<size_t>(settings.servers.size(), 1); ++i) {
    Settings one = settings;
    if (!one.servers.empty()) one.servers = {settings.servers[i]};
    const Result<DaemonInfo> info = GrpcTransport(one, root).GetInfo();
    any |= info.ok();
    findings.push_back(
        info.ok() ? Finding{"server", kOk, info->address + ", toolchain " + info->fingerprint}
                  : Finding{"server", kFailure, info.error().message});
  }
  return any;
}

Finding CheckCache(const Settings& settings) {
  if (settings.cache_size == 0) return {"cache", kOk, "turned off by PTXD_CACHE_SIZE"};
  if (settings.cache_dir.empty())
    return {"cache", kWarning, "there is none: set HOME or PTXD_CACHE_DIR"};
  const Result<uint64_t> used = DiskCache(settings.cache_dir, settings.cache_size).Check();
  if (!used.ok()) return {"cache", kWarning, used.error().message};
  return {"cache", kOk,
          std::format("{}, {:.1f} of {:.1f} MiB in use", settings.cache_dir, *used / 0x1p20,
                      settings.cache_size / 0x1p20)};
}

}  // namespace

int RunDoctor(const Settings& settings, const std::string& root, bool json) {
  Findings findings;
  CheckHip(findings) ? CheckGpus(findings)
                     : findings.push_back({"GPU", kFailure, "unknown without HIP"});
  const bool bundle_alone = CheckBundles(settings, findings) && settings.servers.empty() &&
                            access((root + "/bin/ptxd").c_str(), X_OK) != 0;
  if (bundle_alone)
    findings.push_back({"server", kWarning, "there is none, so only what is bundled runs"});
  const bool served = bundle_alone || CheckServers(settings, root, findings);
  findings.push_back(CheckCache(settings));

  const bool healthy = std::ranges::count(findings, kFailure, &Finding::status) == 0;
  Json checks = Json::array();
  for (const auto& [check, status, detail] : findings) {
    checks.push_back({{"check", check}, {"status", status}, {"detail", detail}});
    if (!json) std::cout << std::format("{:<7} {:<8} {}\n", check, status, Printable(detail));
  }
  if (json) PrintJson({{"ok", healthy}, {"checks", std::move(checks)}});
  if (!served) return kNoDaemon;
  return healthy ? kDone : kFailed;
}

}  // namespace ptxd::client
