#include "client/transport/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>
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
  if (text.find('\0') != std::string::npos) {
    return Error{ErrorKind::kInvalidArgument,
                 Printable(path) + " is binary or UTF-16, and must be UTF-8 text"};
  }
  // Files that were joined have a byte order mark each.
  return absl::StrReplaceAll(text, {{"\xEF\xBB\xBF", ""}, {"\r\n", "\n"}, {"\r", "\n"}});
}

// Any other name is looked up later, by gRPC, and may then lead anywhere.
bool IsLoopback(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  in_addr v4{};
  in6_addr v6{};
  return absl::EqualsIgnoreCase(host, "localhost") ||
         (inet_pton(AF_INET, bare.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET) ||
         (inet_pton(AF_INET6, bare.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

std::optional<Error> CheckRoutes(const Credentials& credentials,
                                 std::span<const std::string> servers) {
  const std::string& word = credentials.insecure;
  bool insecure = absl::EqualsIgnoreCase(word, "on");
  if (!insecure && !word.empty() && !absl::EqualsIgnoreCase(word, "off") &&
      !absl::SimpleAtob(word, &insecure)) {
    return Error{ErrorKind::kInvalidArgument,
                 "PTXD_INSECURE is '" + Printable(word) + "'. Use 1 or 0"};
  }
  for (const std::string& server : servers) {
    if (insecure || server.starts_with(kTlsScheme) || server.starts_with(kUnixScheme) ||
        IsLoopback(server)) {
      continue;
    }
    return Error{ErrorKind::kInvalidArgument,
                 "the token would reach " + Printable(server) +
                     " in the clear. Write tls:// before the address, or set PTXD_INSECURE=1"};
  }
  return std::nullopt;
}

}  // namespace

Result<std::string> ReadToken(const Credentials& credentials,
                              std::span<const std::string> servers) {
  const bool in_file = credentials.token.empty();
  if (in_file && credentials.token_file.empty()) return std::string();
  Result<std::string> token = in_file ? ReadText(credentials.token_file) : credentials.token;
  if (!token.ok()) return token;
  absl::StripAsciiWhitespace(&*token);
  const std::string origin = in_file ? Printable(credentials.token_file) : "PTXD_TOKEN";
  if (token->empty()) return Error{ErrorKind::kInvalidArgument, origin + " is empty"};
  if (token->size() > kMaxTokenBytes || !std::ranges::all_of(*token, absl::ascii_isgraph)) {
    return Error{ErrorKind::kInvalidArgument,
                 origin + " must hold the token alone: one word of up to 4096 ASCII characters"};
  }
  if (std::optional<Error> error = CheckRoutes(credentials, servers)) return *error;
  return token;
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
