// What the client's tests share.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/sdk/ptxd.h"
#include "tests/support/daemon.h"
#include "tests/support/process.h"

namespace ptxd::test {

// The kernels `saxpy` and `sum`.
inline constexpr const char* kExample = "examples/vectors.ptx";

// `fine` translates. `fenced`, on line 6, is blocked by wgmma, and `both` by that and by a cluster.
inline constexpr std::string_view kPartlyRefused = R"(.version 8.0
.target sm_90a
.address_size 64
.visible .entry fine() { ret; }
.visible .entry fenced() {
  wgmma.fence.sync.aligned;
}
.visible .entry both(.param .u64 image) {
  .reg .u64 %image;
  .reg .b32 %r<5>;
  ld.param.u64 %image, [image];
  getctarank.u64 %r0, %image;
  wgmma.fence.sync.aligned;
}
)";

// The error is on line 4.
inline constexpr std::string_view kBadSyntax =
    ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry broken( ) ) { ret; }\n";

// A cache folder for one test. Ends the private daemon that was started in it.
class CacheFolder {
 public:
  explicit CacheFolder(std::string_view name = "cache") : path_(parent_ / name) {}
  ~CacheFolder();

  const std::string& path() const { return path_; }
  // This folder, and a temporary one beside it.
  Environment environment(const std::string& server = "") const {
    return {{"PTXD_CACHE_DIR", path_}, {"PTXD_SERVER", server}, {"TMPDIR", parent_.path()}};
  }
  // The live processes that were started for this folder.
  std::vector<pid_t> daemons() const;
  std::vector<pid_t> helpers() const;

 private:
  TempDir parent_;
  std::string path_;
};

// A daemon with one worker, which takes the scripts of server/testing/fake_worker.cc for PTX.
class ScriptedDaemon {
 public:
  explicit ScriptedDaemon(std::vector<std::string> flags = {});

  Daemon* operator->() { return &*daemon_; }
  // Restarts it with another fingerprint.
  void Upgrade(std::string_view fingerprint);

 private:
  TempDir folder_;
  std::optional<Daemon> daemon_;
};

Outcome Ptxctl(std::vector<std::string> words, const Environment& environment);

using ClientPtr = std::unique_ptr<ptxd_client, decltype(&ptxd_client_destroy)>;
using ModulePtr = std::unique_ptr<ptxd_module, decltype(&ptxd_module_destroy)>;
using ObjectPtr = std::unique_ptr<ptxd_object, decltype(&ptxd_object_destroy)>;

// These two throw on failure. The module is named "test.ptx". By default the client has no local
// cache and no fallback, so that every request reaches `server`.
ClientPtr MakeClient(const std::string& server, const CacheFolder& cache,
                     const Environment& settings = {{"PTXD_CACHE_SIZE", "0"},
                                                    {"PTXD_FALLBACK", "off"}});
ModulePtr MakeModule(const ClientPtr& client, std::string_view ptx);

struct Translated {
  ptxd_status status;
  ObjectPtr object;
  std::string error;

  std::string bytes() const { return {static_cast<const char*>(object->data), object->size}; }
};

Translated Translate(const ModulePtr& module,
                     ptxd_translate_options options = {.target = "gfx90a"});

}  // namespace ptxd::test
