#include "client/transport/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <tuple>

#include "client/common/diagnostics.h"
#include "client/common/posix.h"

namespace ptxd::client {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;
constexpr size_t kMaxTokenBytes = 4096;

Result<std::string> ReadText(const std::string& path) {
  std::ifstream file(path);
  std::string text(kMaxFileBytes + 1, '\0');
  text.resize(file.read(text.data(), text.size()).gcount());
  if (!file.is_open() || file.bad()) {
    return SystemError(ErrorKind::kInvalidArgument, "cannot read", path, errno);
  }
  if (text.size() > kMaxFileBytes) {
    return Error{ErrorKind::kInvalidArgument,
                 Printable(path) + " is larger than the limit of 4 MiB"};
  }
  text.erase(text.find_last_not_of('\0') + 1);
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

}  // namespace

Result<std::string> ReadToken(const Credentials& credentials) {
  const bool in_file = credentials.token.empty() && !credentials.token_file.empty();
  Result<std::string> token = in_file ? ReadText(credentials.token_file) : credentials.token;
  if (!token.ok()) return token;
  absl::StripAsciiWhitespace(&*token);
  if (token->size() <= kMaxTokenBytes && std::ranges::all_of(*token, absl::ascii_isgraph)) {
    return token;
  }
  return Error{ErrorKind::kInvalidArgument,
               (in_file ? Printable(credentials.token_file) : "PTXD_TOKEN") +
                   " must hold the token alone: one word of up to 4096 ASCII characters"};
}

Result<std::shared_ptr<grpc::ChannelCredentials>> ReadTls(const Credentials& credentials) {
  if (credentials.cert_file.empty() != credentials.key_file.empty()) {
    return Error{ErrorKind::kInvalidArgument, "set both PTXD_CERT_FILE and PTXD_KEY_FILE"};
  }
  grpc::SslCredentialsOptions options;
  for (const auto& [path, pem, ending] :
       {std::tuple(&credentials.ca_file, &options.pem_root_certs, "CERTIFICATE-----"),
        std::tuple(&credentials.cert_file, &options.pem_cert_chain, "CERTIFICATE-----"),
        std::tuple(&credentials.key_file, &options.pem_private_key, "PRIVATE KEY-----")}) {
    if (path->empty()) continue;
    const Result<std::string> text = ReadText(*path);
    if (!text.ok()) return text.error();
    if (text->find(ending) == std::string::npos) {
      return Error{ErrorKind::kInvalidArgument,
                   Printable(*path) + " is not a PEM file with a " +
                       absl::AsciiStrToLower(absl::StripSuffix(ending, "-----"))};
    }
    *pem = *text;
  }
  return grpc::SslCredentials(options);
}

}  // namespace ptxd::client
