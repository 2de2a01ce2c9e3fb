#include "client/transport/machine.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <vector>

#include "client/common/sha256.h"
#include "client/common/text.h"
#include "proto/wire.h"

namespace ptxd::client {
namespace {

// The values of statfs's f_type.
enum FileSystem : uint32_t {
  kBcachefs = 0xca451a4e,
  kBtrfs = 0x9123683e,
  kCeph = 0x00c36400,
  kEcryptfs = 0xf15f,
  kExt = 0xef53,
  kF2fs = 0xf2f52010,
  kGpfs = 0x47504653,
  kLustre = 0x0bd00bd0,
  kNfs = 0x6969,
  kOverlay = 0x794c7630,
  kTmpfs = 0x01021994,
  kXfs = 0x58465342,
  kZfs = 0x2fc12fc1,
};

bool HasMountOption(const std::string& folder, std::string_view option) {
  struct stat status{};
  if (stat(folder.c_str(), &status) < 0) return false;
  const std::string device =
      std::to_string(major(status.st_dev)) + ":" + std::to_string(minor(status.st_dev));
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields.size() > 2 && fields[2] == device) {
      return std::ranges::count(Split(fields.back(), ','), option) > 0;
    }
  }
  return false;
}

}  // namespace

std::string HostName() {
  utsname names{};
  uname(&names);
  std::string name = names.nodename;
  std::ranges::replace(name, '/', '_');
  return name;
}

uint32_t MachineNumber() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return wire::Reader(Sha256(HostName() + "/" + boot)).Get<uint32_t>();
}

bool LocksReachAllUsers(const std::string& folder) {
  struct statfs status{};
  if (statfs(folder.c_str(), &status) < 0) return false;
  switch (static_cast<uint32_t>(status.f_type)) {
    case kNfs:
      return HasMountOption(folder, "local_lock=none") ||
             HasMountOption(folder, "local_lock=flock");
    case kLustre:
      return HasMountOption(folder, "flock");
    case kCeph:
    case kGpfs:
    // These serve one machine.
    case kBcachefs:
    case kBtrfs:
    case kEcryptfs:
    case kExt:
    case kF2fs:
    case kOverlay:
    case kTmpfs:
    case kXfs:
    case kZfs:
      return true;
    default:
      return false;
  }
}

}  // namespace ptxd::client
