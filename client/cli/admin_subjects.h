// From the files and keys that a user names to a selection of entries.
#pragma once

#include <map>
#include <string>

#include "client/cli/admin.h"
#include "client/common/result.h"

namespace ptxd::client {

struct Subjects {
  Selection selection;
  // The modules that were named, by their digests.
  std::map<std::string, std::string> names;
};

// A word is a key if it is hex digits and no file has that name.
Result<Subjects> ResolveSubjects(const AdminOptions& options);

}  // namespace ptxd::client
