#include "server/testing/fake_s3.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <arpa/inet.h>
#include <microhttpd.h>

#include <algorithm>
#include <utility>

namespace ptxd::test {
namespace {

FakeS3::Answer Failure(unsigned status, std::string_view code, std::string_view message = {}) {
  return {status,
          {absl::StrCat("<Error><Code>", code, "</Code><Message>", message, "</Message></Error>")}};
}

// Called for the headers, for each piece of the body, and at its end.
MHD_Result OnRequest(void* s3, MHD_Connection* connection, const char* path, const char* method,
                     const char*, const char* piece, size_t* size, void** state) {
  auto* body = static_cast<std::string*>(*state);
  if (body == nullptr) {
    *state = new std::string;
    return MHD_YES;
  }
  if (*size > 0) {
    body->append(piece, std::exchange(*size, 0));
    return MHD_YES;
  }
  const auto find = [&](MHD_ValueKind kind, const char* name) -> std::string {
    const char* value = MHD_lookup_connection_value(connection, kind, name);
    return value != nullptr ? value : "";
  };
  const auto [status, object] = static_cast<FakeS3*>(s3)->Handle(
      {.method = method,
       .path = path,
       .body = std::move(*body),
       .authorization = find(MHD_HEADER_KIND, "Authorization"),
       .range = find(MHD_HEADER_KIND, "Range"),
       .lists = find(MHD_GET_ARGUMENT_KIND, "list-type") == "2",
       .prefix = find(MHD_GET_ARGUMENT_KIND, "prefix"),
       .token = find(MHD_GET_ARGUMENT_KIND, "continuation-token")});
  MHD_Response* response =
      MHD_create_response_from_buffer_copy(object.bytes.size(), object.bytes.data());
  MHD_add_response_header(
      response, "Last-Modified",
      absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", object.written, absl::UTCTimeZone()).c_str());
  const MHD_Result result = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return result;
}

void OnEnd(void*, MHD_Connection*, void** state, MHD_RequestTerminationCode) {
  delete static_cast<std::string*>(*state);
}

}  // namespace

FakeS3::FakeS3() {
  const sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  daemon_ = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0,
                             nullptr, nullptr, OnRequest, this, MHD_OPTION_SOCK_ADDR, &loopback,
                             MHD_OPTION_NOTIFY_COMPLETED, OnEnd, nullptr, MHD_OPTION_END);
}

FakeS3::~FakeS3() {
  Become(Mood::kFailing);
  MHD_stop_daemon(daemon_);
}

std::vector<std::string> FakeS3::flags() const {
  const int port = MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
  return {"--s3-bucket", "bucket", "--s3-endpoint", absl::StrCat("http://127.0.0.1:", port)};
}

Environment FakeS3::credentials() {
  return {{"AWS_ACCESS_KEY_ID", "test-access-key"},
          {"AWS_SECRET_ACCESS_KEY", "test-secret-key"},
          {"AWS_EC2_METADATA_DISABLED", "true"}};
}

void FakeS3::Become(Mood mood) {
  const absl::MutexLock lock(mutex_);
  mood_ = mood;
}

FakeS3::Objects FakeS3::objects() const {
  const absl::MutexLock lock(mutex_);
  return objects_;
}

void FakeS3::Replace(Objects objects) {
  const absl::MutexLock lock(mutex_);
  objects_ = std::move(objects);
}

int FakeS3::hanging() const {
  const absl::MutexLock lock(mutex_);
  return hanging_;
}

void FakeS3::DelayReads(absl::Duration delay) {
  const absl::MutexLock lock(mutex_);
  delay_ = delay;
}

int FakeS3::reads() const {
  const absl::MutexLock lock(mutex_);
  return reads_;
}

FakeS3::Answer FakeS3::Handle(Request request) {
  constexpr std::string_view kBucket = "/bucket/";
  const absl::MutexLock lock(mutex_);
  const auto is_awake = [this] { return mood_ != Mood::kHanging; };
  ++hanging_;
  mutex_.Await(absl::Condition(&is_awake));
  --hanging_;
  if (request.method == "GET") {
    ++reads_;
    const auto is_failing = [this] { return mood_ == Mood::kFailing; };
    mutex_.AwaitWithTimeout(absl::Condition(&is_failing), delay_);
  }
  if (mood_ == Mood::kFailing) return Failure(503, "SlowDown");
  if (mood_ == Mood::kDenying || request.authorization.empty())
    return Failure(403, "AccessDenied", request.authorization);
  if (!(request.path + "/").starts_with(kBucket)) return Failure(404, "NoSuchBucket");
  if (request.lists)
    return mood_ == Mood::kUnlistable ? Failure(403, "AccessDenied") : List(request);

  const std::string name = request.path.substr(kBucket.size());
  if (request.method == "PUT") {
    objects_[name] = {std::move(request.body), absl::Now()};
    return {200};
  }
  if (request.method == "DELETE") {
    objects_.erase(name);
    return {204};
  }
  if (!objects_.contains(name)) return Failure(404, "NoSuchKey");
  Object object = objects_[name];
  if (request.range.empty()) return {200, object};
  if (object.bytes.empty()) return Failure(416, "InvalidRange");
  object.bytes = object.bytes.substr(0, std::stoul(request.range.substr(sizeof "bytes=0")) + 1);
  return {206, object};
}

// S3 may end a page anywhere before its thousandth name.
FakeS3::Answer FakeS3::List(const Request& request) const {
  constexpr int kPageSize = 3;
  std::string contents;
  auto next = objects_.lower_bound(std::max(request.prefix, request.token));
  const auto has_next = [&] {
    return next != objects_.end() && next->first.starts_with(request.prefix);
  };
  for (int i = 0; i < kPageSize && has_next(); ++i, ++next) {
    absl::StrAppend(
        &contents, "<Contents><Key>", next->first, "</Key><LastModified>",
        absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", next->second.written, absl::UTCTimeZone()),
        "</LastModified></Contents>");
  }
  const std::string rest = has_next() ? "<IsTruncated>true</IsTruncated><NextContinuationToken>" +
                                            next->first + "</NextContinuationToken>"
                                      : "<IsTruncated>false</IsTruncated>";
  return {200, {"<ListBucketResult>" + rest + contents + "</ListBucketResult>"}};
}

}  // namespace ptxd::test
