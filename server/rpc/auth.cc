#include "server/rpc/auth.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/auth_context.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "server/base/peer.h"
#include "server/rpc/listener.h"

namespace ptxd::server {
namespace {

constexpr size_t kShortestToken = 16;
constexpr size_t kLongestToken = 4096;
constexpr size_t kLongestTenant = 48;
constexpr std::string_view kTenantRule =
    "a tenant has 1 to 48 letters, digits, dots, hyphens and underscores, and starts with a letter "
    "or digit";
constexpr std::string_view kUnitPrefix = "ptxd:";

// These two take ROLE or ROLE@TENANT.

std::optional<Principal> FromRole(std::string_view word, std::string_view name) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(word, absl::MaxSplits('@', 1));
  const auto user = [&](Right right) {
    return User{std::string(parts.second), std::string(name), right};
  };
  if (parts.first == "reader") return Principal{user(Right::kRead)};
  if (parts.first == "compiler") return Principal{user(Right::kCompile)};
  if (parts.first == "admin") {
    return Principal{user(parts.second.empty() ? Right::kRestore : Right::kManage)};
  }
  if (parts.first == "proxy") return Principal{user(Right::kNone), true};
  return std::nullopt;
}

// The name goes into the names of the bucket's objects.
bool HasValidTenant(std::string_view word) {
  const size_t at = word.find('@');
  if (at == std::string_view::npos) return true;
  const std::string_view name = word.substr(at + 1);
  return !name.empty() && name.size() <= kLongestTenant && absl::ascii_isalnum(name[0]) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
         });
}

// Gives `take` the words of each line that has any, up to one that starts with #. It returns what
// is wrong with them, if anything.
absl::Status ReadLines(const std::string& path, std::string_view text, auto take) {
  // A no-break space, as pasted from a page, would become part of a name.
  const std::string spaced = absl::StrReplaceAll(text, {{"\xC2\xA0", " "}});
  for (int number = 0; const std::string_view line : absl::StrSplit(spaced, '\n')) {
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

// Empty unless the subject has one of ours.
std::string CertificateUnit(const grpc::ServerContextBase& context) {
  const auto peer = context.auth_context();
  for (const grpc::string_ref& subject :
       peer->FindPropertyValues(GRPC_X509_SUBJECT_PROPERTY_NAME)) {
    for (std::string_view part :
         absl::StrSplit(std::string_view(subject.data(), subject.size()), absl::ByAnyChar(",+"))) {
      if (absl::ConsumePrefix(&part, "OU=") && part.starts_with(kUnitPrefix))
        return std::string(part);
    }
  }
  return "";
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

absl::StatusOr<User> Auth::Identify(const grpc::ServerContextBase& context) const {
  if (options_.owner) return ByUserId(context);
  if (const auto header = FindHeader(context, "authorization");
      header && !options_.tokens.empty()) {
    return ByToken(*header);
  }
  if (const std::optional<std::string> name = CertificateName(context)) {
    absl::StatusOr<Principal> peer = ByCertificate(*name, CertificateUnit(context));
    if (!peer.ok()) return peer.status();
    if (!peer->is_proxy) return std::move(peer->user);
    const auto behind = FindHeader(context, "ptxd-certificate");
    if (behind && !behind->empty()) {
      peer = ByCertificate(*behind, FindHeader(context, "ptxd-certificate-unit").value_or(""));
      if (!peer.ok()) return peer.status();
      return std::move(peer->user);
    }
  }
  return absl::UnauthenticatedError(
      options_.tokens.empty() ? "this daemon needs a client certificate: set PTXD_CERT_FILE"
                              : "this daemon needs a token: set PTXD_TOKEN or PTXD_TOKEN_FILE");
}

absl::Status Auth::Denial(const User& user, std::string_view method, Right needed) const {
  std::string reason;
  if (!options_.owner) {
    const char* role = needed == Right::kRead        ? "reader"
                       : needed == Right::kCompile   ? "compiler"
                       : user.right < Right::kManage ? "admin"
                                                     : "admin with no tenant";
    reason = absl::StrCat("the role ", role, ", which '", user.name, "' lacks");
  } else if (user.right >= Right::kManage) {
    reason = "--allow-restore, as this daemon has neither --tokens nor --tls-client-ca";
  } else if (options_.owner < Right::kManage) {
    reason = "an admin, and with --insecure and neither --tokens nor --tls-client-ca there is none";
  } else {
    reason =
        "an admin. With neither --tokens nor --tls-client-ca, those are root and the daemon's own "
        "user, connected directly by a Unix socket or loopback";
  }
  return absl::PermissionDeniedError(absl::StrCat(method, " needs ", reason));
}

User Auth::ByUserId(const grpc::ServerContextBase& context) const {
  const Peer peer = PeerOf(context);
  // Behind a proxy, the user id is the proxy's.
  if (!peer.user || FindHeader(context, "ptxd-peer")) return {.right = Right::kCompile};
  return {.name = absl::StrCat("uid ", *peer.user),
          .right = IsOwner(*peer.user) ? *options_.owner : Right::kCompile};
}

absl::StatusOr<User> Auth::ByToken(std::string_view header) const {
  constexpr std::string_view kScheme = "bearer ";
  if (absl::StartsWithIgnoreCase(header, kScheme)) {
    const cache::Key digest =
        cache::MakeKey({absl::StripAsciiWhitespace(header.substr(kScheme.size()))});
    const absl::ReaderMutexLock lock(mutex_);
    if (const auto found = roles_.tokens.find(digest); found != roles_.tokens.end()) {
      return found->second.user;
    }
  }
  return absl::UnauthenticatedError("the token is not one of this daemon's");
}

absl::StatusOr<Principal> Auth::ByCertificate(std::string_view name, std::string_view unit) const {
  const auto denial = [&](std::string_view lack) {
    return absl::PermissionDeniedError(absl::StrCat("the certificate '", absl::CHexEscape(name),
                                                    "' has no role", lack,
                                                    " (ptxd --certificate-roles)"));
  };
  absl::ReleasableMutexLock lock(mutex_);
  auto found = roles_.certificates.find(name);
  if (found == roles_.certificates.end()) found = roles_.certificates.find("*");
  if (found == roles_.certificates.end()) return denial("");
  Principal principal = found->second;
  lock.Release();
  principal.user.name = name;
  if (!absl::ConsumePrefix(&unit, kUnitPrefix)) return principal;

  const std::optional<Principal> most = FromRole(unit, name);
  if (!most || most->is_proxy != principal.is_proxy ||
      (!most->user.tenant.empty() && most->user.tenant != principal.user.tenant)) {
    return denial(absl::StrCat(" as '", absl::CHexEscape(unit), "', which it was issued for"));
  }
  principal.user.right = std::min(principal.user.right, most->user.right);
  return principal;
}

absl::Status Auth::Use(std::span<const std::string> texts) {
  using Words = std::vector<std::string_view>;
  Roles roles;
  absl::Status status =
      ReadLines(options_.tokens, texts[0], [&](const Words& words) -> std::string_view {
        if (words.size() != 3) return "expected ROLE NAME TOKEN";
        const std::optional<Principal> principal = FromRole(words[0], words[1]);
        if (!principal || principal->is_proxy) return "the role must be reader, compiler or admin";
        if (!HasValidTenant(words[0])) return kTenantRule;
        if (words[2].size() < kShortestToken || words[2].size() > kLongestToken ||
            !std::ranges::all_of(words[2], absl::ascii_isgraph)) {
          return "a token has 16 to 4096 ASCII characters";
        }
        const bool is_new = roles.tokens.emplace(cache::MakeKey({words[2]}), *principal).second;
        return is_new ? "" : "an earlier line has this token";
      });
  const std::string_view certificates =
      options_.certificate_roles.empty() ? "compiler *" : std::string_view(texts[1]);
  status.Update(ReadLines(options_.certificate_roles, certificates,
                          [&](const Words& words) -> std::string_view {
                            if (words.size() < 2) return "expected ROLE NAME";
                            // A common name may have spaces.
                            const std::string_view name(words[1].begin(), words.back().end());
                            const std::optional<Principal> principal = FromRole(words[0], name);
                            if (!principal)
                              return "the role must be reader, compiler, admin or proxy";
                            if (!HasValidTenant(words[0])) return kTenantRule;
                            if (principal->is_proxy && !principal->user.tenant.empty())
                              return "a proxy has no tenant";
                            if (principal->is_proxy && name == "*") return "a proxy must be named";
                            return roles.certificates.emplace(name, *principal).second
                                       ? ""
                                       : "an earlier line has this name";
                          }));
  if (!status.ok()) return status;
  const absl::MutexLock lock(mutex_);
  roles_ = std::move(roles);
  return absl::OkStatus();
}

}  // namespace ptxd::server
