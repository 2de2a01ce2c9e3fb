// The commands that administer a daemon's cache. Each prints its own results and errors, and
// returns the exit status.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/transport/admin_client.h"

namespace ptxd::client {

// In the order of ptxd.v1.Label.Kind.
inline constexpr std::array<std::string_view, 6> kEntryKinds = {"unknown", "source",  "manifest",
                                                                "unit",    "refusal", "response"};

struct AdminOptions {
  // Files, folders and keys. They are added to the selection.
  std::vector<std::string> subjects;
  Selection selection;
  // A backup.
  std::string file;
  uint64_t limit = 0;
  bool shared = false;
  bool dry_run = false;
  bool json = false;
};

int RunList(AdminClient& admin, const AdminOptions& options);
int RunInspect(AdminClient& admin, const AdminOptions& options);
int RunPin(AdminClient& admin, const AdminOptions& options);
int RunUnpin(AdminClient& admin, const AdminOptions& options);
int RunEvict(AdminClient& admin, const AdminOptions& options);
int RunVerify(AdminClient& admin, const AdminOptions& options);
int RunBackup(AdminClient& admin, const AdminOptions& options);
int RunRestore(AdminClient& admin, const AdminOptions& options);

}  // namespace ptxd::client
