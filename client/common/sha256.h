// SHA-256, for code that cannot link OpenSSL.
#pragma once

#include <string>
#include <string_view>

namespace ptxd::client {

// The 32 bytes of the digest. Uses the processor's SHA instructions if it has them.
std::string Sha256(std::string_view data);

// The same without those instructions.
std::string PortableSha256(std::string_view data);

}  // namespace ptxd::client
