// Tells this machine from others that share its folders.
#pragma once

#include <cstdint>
#include <string>

namespace ptxd::client {

// Fit for a file's name.
std::string HostName();

// A hash of the host's name and its boot.
uint32_t MachineNumber();

// Whether an fcntl lock in the folder is known to hold for every machine that uses it. Some
// network file systems grant a lock without asking the server.
bool LocksReachAllUsers(const std::string& folder);

}  // namespace ptxd::client
