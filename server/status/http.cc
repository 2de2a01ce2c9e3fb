#include "server/status/http.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "server/base/peer.h"
#include "server/status/render.h"

namespace ptxd::server {
namespace {

constexpr unsigned kMaxConnectionsOfAHost = 128;
constexpr unsigned kIdleSeconds = 10;

// Any web site can point a name of its own at loopback, and then read the page through its
// visitor's browser.
bool AsksForLoopback(MHD_Connection* connection) {
  const char* header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
  if (header == nullptr) return true;
  const std::string_view value = header;
  const std::string host(value.substr(0, value.find(':')));
  in_addr number{};
  return host == "localhost" || value.starts_with('[') ||
         inet_pton(AF_INET, host.c_str(), &number) == 1;
}

bool IsFromOwner(MHD_Connection* connection) {
  const std::optional<uid_t> user =
      PeerUser(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
  return user && IsOwner(*user) && AsksForLoopback(connection);
}

MHD_Result OnRequest(void* http, MHD_Connection* connection, const char* path, const char* method,
                     const char*, const char*, size_t*, void**) {
  const Http::Response answer =
      static_cast<Http*>(http)->Answer(method, path, IsFromOwner(connection));
  MHD_Response* response =
      MHD_create_response_from_buffer_copy(answer.body.size(), answer.body.data());
  if (response == nullptr) return MHD_NO;
  MHD_add_response_header(response, "Content-Type", answer.type);
  MHD_add_response_header(response, "Content-Security-Policy",
                          "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'");
  MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
  MHD_add_response_header(response, "Cache-Control", "no-store");
  MHD_add_response_header(response, "Allow", "GET, HEAD");
  const MHD_Result result = MHD_queue_response(connection, answer.status, response);
  MHD_destroy_response(response);
  return result;
}

}  // namespace

Http::~Http() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

absl::Status Http::Listen(const Address& address, unsigned max_connections) {
  const absl::StatusOr<std::vector<int>> sockets = address.Listen();
  if (!sockets.ok()) return sockets.status();
  std::for_each(sockets->begin() + 1, sockets->end(), close);
  const unsigned of_a_host = std::clamp(max_connections / 2, 1U, kMaxConnectionsOfAHost);
  daemon_ =
      MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, nullptr, nullptr, OnRequest, this,
                       MHD_OPTION_LISTEN_SOCKET, sockets->front(), MHD_OPTION_CONNECTION_LIMIT,
                       max_connections, MHD_OPTION_PER_IP_CONNECTION_LIMIT, of_a_host,
                       MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  return daemon_ != nullptr ? absl::OkStatus() : absl::InternalError("cannot serve HTTP");
}

int Http::port() const { return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port; }

void Http::Show(std::function<Snapshot()> take_snapshot) {
  const absl::MutexLock lock(mutex_);
  has_started_ = true;
  take_snapshot_ = std::move(take_snapshot);
}

Http::Response Http::Answer(std::string_view method, std::string_view path, bool from_owner) {
  if (method != "GET" && method != "HEAD") return {405, "only GET and HEAD\n"};
  if (path == "/healthz") return {200, "alive\n"};
  if (path != "/" && path != "/metrics" && path != "/readyz" && path != "/routez") {
    return {404, "there are /, /metrics, /healthz, /readyz and /routez\n"};
  }
  if (path == "/" && !from_owner && !page_is_public_) {
    return {403,
            "the status page is for root and the daemon's user, at localhost: forward the port\n"};
  }
  const absl::MutexLock lock(mutex_);
  if (!has_started_) return {503, "starting\n"};
  if (take_snapshot_) {
    const Snapshot snapshot = take_snapshot_();
    if (path == "/")
      return {200, RenderStatusPage(snapshot, from_owner), "text/html; charset=utf-8"};
    if (path == "/metrics") {
      return {200, RenderMetrics(snapshot), "text/plain; version=0.0.4; charset=utf-8"};
    }
    if (snapshot.is_ready) return {200, "ready\n"};
  }
  // On 404, HAProxy sends no new calls and lets the others end.
  return {path == "/routez" ? 404U : 503U, "draining\n"};
}

}  // namespace ptxd::server
