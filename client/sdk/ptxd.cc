#include "client/sdk/ptxd.h"

#include <dlfcn.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "client/cache/caching_transport.h"
#include "client/cache/failover_transport.h"
#include "client/cache/record.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/common/settings.h"
#include "client/sdk/boundary.h"
#include "client/sdk/helper_transport.h"
#include "client/sdk/module.h"
#include "client/sdk/views.h"
#include "proto/object_info.h"
#include "proto/target.h"

struct ptxd_client {
  std::shared_ptr<ptxd::client::Transport> transport;
};

struct ptxd_module : ptxd::client::Module {
  using Module::Module;
};

namespace ptxd::client {
namespace {

std::string FindRoot() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&FindRoot), &library);
  return InstallRoot(library.dli_fname, 1);
}

// Found at load time, while a relative path to this library still holds. Never destroyed.
const std::string& kRoot = *new std::string(FindRoot());

std::unique_ptr<Transport> MakeTransport(const Settings& settings) {
  const std::string helper = kRoot + "/libexec/ptxd/ptxd-transport";
  std::unique_ptr<Transport> spare;
  if (!settings.servers.empty() && settings.fallback &&
      access((kRoot + "/bin/ptxd").c_str(), X_OK) == 0) {
    Settings unnamed = settings;
    unnamed.servers.clear();
    spare = std::make_unique<HelperTransport>(helper, std::move(unnamed));
  }
  auto daemons = std::make_unique<FailoverTransport>(
      std::make_unique<HelperTransport>(helper, settings), std::move(spare));
  auto cached = std::make_unique<CachingTransport>(std::move(daemons), settings);
  if (settings.record.empty()) return cached;
  return std::make_unique<RecordingTransport>(std::move(cached), settings.record);
}

Error Invalid(std::string message) { return {ErrorKind::kInvalidArgument, std::move(message)}; }

const char* Or(const char* text, const char* fallback) { return text == nullptr ? fallback : text; }

Result<TranslateRequest> ReadRequest(const ptxd_translate_options* given) {
  const auto options = ReadOptions(given);
  if (!options.ok()) return options.error();
  const Target* target = FindTarget(Or(options->target, ""));
  if (target == nullptr) return Invalid(UnknownTargetMessage(Or(options->target, "")));
  if (options->wave_mode > PTXD_WAVE_MODE_SPARSE) return Invalid("unknown wave_mode");
  if (options->linkage > PTXD_LINKAGE_RESIDENT) return Invalid("unknown linkage");
  if (options->format > PTXD_FORMAT_ASM) return Invalid("unknown format");
  if ((options->flags & ~PTXD_TRANSLATE_COMPILE_AHEAD) != 0) return Invalid("unknown flags");
  if (options->kernels == nullptr && options->kernel_count > 0) return Invalid("kernels is NULL");

  TranslateRequest request{.target = std::string(target->name),
                           .wave_mode = options->wave_mode,
                           .linkage = options->linkage,
                           .format = options->format,
                           .compile_ahead = (options->flags & PTXD_TRANSLATE_COMPILE_AHEAD) != 0};
  for (const char* kernel : std::span(options->kernels, options->kernel_count)) {
    if (kernel == nullptr) return Invalid("a kernel's name is NULL");
    request.kernels.emplace_back(kernel);
  }
  return request;
}

std::optional<Error> CreateClient(const ptxd_client_options* given, ptxd_client** client) {
  if (client == nullptr) return Invalid("client is NULL");
  *client = nullptr;
  const auto options = ReadOptions(given);
  if (!options.ok()) return options.error();
  const auto settings = ResolveSettings(Or(options->server, ""), Or(options->cache_dir, ""));
  if (!settings.ok()) return settings.error();
  *client = new ptxd_client{MakeTransport(*settings)};
  return std::nullopt;
}

std::optional<Error> CreateModule(ptxd_client* client, const void* ptx, size_t size,
                                  const ptxd_module_options* given, ptxd_module** module) {
  if (module == nullptr) return Invalid("module is NULL");
  *module = nullptr;
  if (client == nullptr) return Invalid("client is NULL");
  if (ptx == nullptr && size > 0) return Invalid("ptx is NULL");
  const auto options = ReadOptions(given);
  if (!options.ok()) return options.error();
  if ((options->flags & ~uint64_t{PTXD_MODULE_BORROW}) != 0) return Invalid("unknown flags");
  const char* name = Or(options->name, "<ptx>");
  if (size > kMaxSourceBytes) {
    return Error{ErrorKind::kRefused, Printable(name) + ": error: " + std::string(kSourceTooLarge)};
  }
  *module = new ptxd_module(client->transport, name, {static_cast<const char*>(ptx), size},
                            (options->flags & PTXD_MODULE_BORROW) != 0);
  return std::nullopt;
}

std::optional<Error> GetManifest(ptxd_module* module, const ptxd_manifest** manifest) {
  if (manifest == nullptr) return Invalid("manifest is NULL");
  *manifest = nullptr;
  if (module == nullptr) return Invalid("module is NULL");
  const auto view = module->GetManifest();
  if (!view.ok()) return view.error();
  *manifest = *view;
  return std::nullopt;
}

std::optional<Error> Translate(ptxd_module* module, const ptxd_translate_options* options,
                               ptxd_object** object) {
  if (object == nullptr) return Invalid("object is NULL");
  *object = nullptr;
  if (module == nullptr) return Invalid("module is NULL");
  const auto request = ReadRequest(options);
  if (!request.ok()) return request.error();
  auto translation = module->Translate(*request);
  if (!translation.ok()) return translation.error();

  std::optional<Error> refusal;
  if (translation->refused()) {
    refusal = Error{ErrorKind::kRefused, FormatRefusal(module->name(), *translation)};
    if (translation->data.empty()) return refusal;
  }
  std::optional<ObjectInfo> info = ObjectInfo{};
  if (request->format == PTXD_FORMAT_HSACO) info = ReadObjectInfo(translation->data);
  // An object without kernels need not describe itself.
  if (!info && translation->kernels_translated > 0) {
    return Error{ErrorKind::kInternal, "this libptxd cannot read the daemon's code object"};
  }
  *object = new ObjectView(module->name(), std::move(*translation),
                           std::move(info).value_or(ObjectInfo{}));
  return refusal;
}

}  // namespace
}  // namespace ptxd::client

using ptxd::client::Guard;

ptxd_status ptxd_client_create(const ptxd_client_options* options, ptxd_client** client) {
  return Guard([&] { return ptxd::client::CreateClient(options, client); });
}

void ptxd_client_destroy(ptxd_client* client) {
  Guard([&] { return delete client, std::nullopt; });
}

ptxd_status ptxd_module_create(ptxd_client* client, const void* ptx, size_t size,
                               const ptxd_module_options* options, ptxd_module** module) {
  return Guard([&] { return ptxd::client::CreateModule(client, ptx, size, options, module); });
}

void ptxd_module_destroy(ptxd_module* module) {
  Guard([&] { return delete module, std::nullopt; });
}

ptxd_status ptxd_module_get_manifest(ptxd_module* module, const ptxd_manifest** manifest) {
  return Guard([&] { return ptxd::client::GetManifest(module, manifest); });
}

ptxd_status ptxd_module_translate(ptxd_module* module, const ptxd_translate_options* options,
                                  ptxd_object** object) {
  return Guard([&] { return ptxd::client::Translate(module, options, object); });
}

void ptxd_object_destroy(ptxd_object* object) {
  delete static_cast<ptxd::client::ObjectView*>(object);
}
