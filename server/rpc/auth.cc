#include "server/rpc/auth.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/auth_context.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace ptxd::server {
namespace {

constexpr size_t kShortestToken = 16;
constexpr size_t kLongestToken = 4096;

std::optional<Principal> FromRole(std::string_view role, std::string_view name) {
  if (role == "reader") return Principal{std::string(name), Right::kRead};
  if (role == "compiler") return Principal{std::string(name), Right::kCompile};
  if (role == "admin") return Principal{std::string(name), Right::kRestore};
  if (role == "proxy") return Principal{std::string(name), Right::kNone, true};
  return std::nullopt;
}

// Gives `take` the words of each line that has any, up to one that starts with #. It returns what
// is wrong with them, if anything.
absl::Status ReadLines(const std::string& path, std::string_view text, auto take) {
  for (int number = 0; const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    std::vector<std::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', &std::string_view::front), words.end());
    if (words.empty()) continue;
    if (const std::string_view fault = take(words); !fault.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(path, ":", number, ": ", fault));
    }
  }
  return absl::OkStatus();
}

// Nothing unless the handshake verified a certificate.
std::optional<std::string> CertificateName(const grpc::ServerContextBase& context) {
  const auto peer = context.auth_context();
  if (!peer || peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()) {
    return std::nullopt;
  }
  for (const char* property : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    for (const grpc::string_ref& name : peer->FindPropertyValues(property)) {
      if (!name.empty()) return std::string(name.data(), name.size());
    }
  }
  return "unnamed";
}

}  // namespace

std::optional<std::string_view> FindHeader(const grpc::ServerContextBase& context,
                                           std::string_view name) {
  auto [first, end] = context.client_metadata().equal_range({name.data(), name.size()});
  if (first == end) return std::nullopt;
  --end;
  return std::string_view(end->second.data(), end->second.size());
}

Auth::Auth(const AuthOptions& options)
    : options_(options),
      files_("tokens and roles", {options.tokens, options.certificate_roles},
             [this](std::span<const std::string> texts) { return Use(texts); }) {}

absl::StatusOr<Principal> Auth::Identify(const grpc::ServerContextBase& context) const {
  if (options_.everyone) return Principal{.right = *options_.everyone};
  if (const auto header = FindHeader(context, "authorization");
      header && !options_.tokens.empty()) {
    return ByToken(*header);
  }
  if (const std::optional<std::string> name = CertificateName(context)) {
    absl::StatusOr<Principal> peer = ByCertificate(*name);
    if (!peer.ok() || !peer->is_proxy) return peer;
    const auto behind = FindHeader(context, "ptxd-certificate");
    if (behind && !behind->empty()) return ByCertificate(*behind);
  }
  return absl::UnauthenticatedError(
      options_.tokens.empty() ? "this daemon needs a client certificate: set PTXD_CERT_FILE"
                              : "this daemon needs a token: set PTXD_TOKEN or PTXD_TOKEN_FILE");
}

absl::StatusOr<Principal> Auth::ByToken(std::string_view header) const {
  constexpr std::string_view kScheme = "bearer ";
  if (absl::StartsWithIgnoreCase(header, kScheme)) {
    const cache::Key digest =
        cache::MakeKey({absl::StripAsciiWhitespace(header.substr(kScheme.size()))});
    const absl::ReaderMutexLock lock(mutex_);
    if (const auto found = roles_.tokens.find(digest); found != roles_.tokens.end()) {
      return found->second;
    }
  }
  return absl::UnauthenticatedError("the token is not one of this daemon's");
}

absl::StatusOr<Principal> Auth::ByCertificate(std::string_view name) const {
  const absl::ReaderMutexLock lock(mutex_);
  for (const std::string_view pattern : {name, std::string_view("*")}) {
    if (const auto found = roles_.certificates.find(pattern); found != roles_.certificates.end()) {
      return Principal{std::string(name), found->second.right, found->second.is_proxy};
    }
  }
  return absl::PermissionDeniedError(absl::StrCat("the certificate '", absl::CHexEscape(name),
                                                  "' has no role (ptxd --certificate-roles)"));
}

absl::Status Auth::Use(std::span<const std::string> texts) {
  using Words = std::vector<std::string_view>;
  Roles roles;
  absl::Status status = ReadLines(options_.tokens, texts[0], [&](const Words& words) {
    if (words.size() != 3) return "expected ROLE NAME TOKEN";
    const std::optional<Principal> principal = FromRole(words[0], words[1]);
    if (!principal || principal->is_proxy) return "the role must be reader, compiler or admin";
    if (words[2].size() < kShortestToken || words[2].size() > kLongestToken ||
        !std::ranges::all_of(words[2], absl::ascii_isgraph)) {
      return "a token has 16 to 4096 ASCII characters";
    }
    const bool is_new = roles.tokens.emplace(cache::MakeKey({words[2]}), *principal).second;
    return is_new ? "" : "an earlier line has this token";
  });
  const std::string_view certificates =
      options_.certificate_roles.empty() ? "compiler *" : std::string_view(texts[1]);
  status.Update(ReadLines(options_.certificate_roles, certificates, [&](const Words& words) {
    if (words.size() < 2) return "expected ROLE NAME";
    // A common name may have spaces.
    const std::string_view name(words[1].begin(), words.back().end());
    const std::optional<Principal> principal = FromRole(words[0], name);
    if (!principal) return "the role must be reader, compiler, admin or proxy";
    if (principal->is_proxy && name == "*") return "a proxy must be named";
    return roles.certificates.emplace(name, *principal).second ? ""
                                                               : "an earlier line has this name";
  }));
  if (!status.ok()) return status;
  const absl::MutexLock lock(mutex_);
  roles_ = std::move(roles);
  return absl::OkStatus();
}

}  // namespace ptxd::server
