#include "cache/shared/s3_store.h"

#include <absl/strings/str_cat.h>
#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <utility>

namespace ptxd::cache {
namespace {

namespace s3 = Aws::S3::Model;

// More than the largest answer.
constexpr int64_t kLargestObject = int64_t{3} << 30;
// Less counts as no progress.
constexpr int kLeastBytesPerSecond = 16 << 10;
// More than the text of any error.
constexpr int64_t kLeastFlowingBytes = 4096;
// No compile waits for a write.
constexpr absl::Duration kLeastWriteTimeout = absl::Seconds(15);

// libcurl's own default is a file of the machine that built it.
std::string SystemAuthorities() {
  for (const char* path : {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::filesystem::exists(path)) return path;
  }
  return "/etc/ssl/certs/ca-certificates.crt";
}

Aws::S3::S3ClientConfiguration Configure(const S3Options& options, absl::Duration timeout) {
  Aws::S3::S3ClientConfiguration config({.shouldDisableIMDS = true});
  config.region = options.region;
  config.endpointOverride = options.endpoint;
  config.useVirtualAddressing = options.endpoint.empty();
  config.caFile = options.ca_file.empty() ? SystemAuthorities() : options.ca_file;
  config.connectTimeoutMs = config.requestTimeoutMs = absl::ToInt64Milliseconds(timeout);
  config.lowSpeedLimit = kLeastBytesPerSecond;
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(/*maxRetries=*/0);
  config.disableExpectHeader = true;
  // Objects have our own checksum, and many stores lack the SDK's.
  config.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                           Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  return config;
}

// A store's own message may quote the request's credentials.
absl::Status Convert(const Aws::S3::S3Error& error) {
  const int code = static_cast<int>(error.GetResponseCode());
  return absl::UnavailableError(
      code < 0 ? error.GetMessage() : absl::StrCat("HTTP ", code, " ", error.GetExceptionName()));
}

bool IsAbsent(const Aws::S3::S3Error& error) {
  return error.GetResponseCode() == Aws::Http::HttpResponseCode::NOT_FOUND &&
         error.GetErrorType() != Aws::S3::S3Errors::NO_SUCH_BUCKET;
}

struct Sdk {
  Sdk() { Aws::InitAPI(options); }
  Sdk(const Sdk&) = delete;
  Sdk& operator=(const Sdk&) = delete;
  ~Sdk() { Aws::ShutdownAPI(options); }

  const Aws::SDKOptions options;
};

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> FindCredentials(const S3Options& options) {
  if (options.credential_chain) {
    return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  }
  return std::make_shared<Aws::Auth::EnvironmentAWSCredentialsProvider>();
}

class S3Store final : public ObjectStore {
 public:
  explicit S3Store(const S3Options& options)
      : timeout_(options.timeout),
        bucket_(options.bucket),
        prefix_(options.prefix.empty() ? "" : options.prefix + "/"),
        credentials_(FindCredentials(options)),
        reader_(credentials_, nullptr, Configure(options, options.timeout)),
        writer_(credentials_, nullptr,
                Configure(options, std::max(options.timeout, kLeastWriteTimeout))) {}

  absl::Duration timeout() const override { return timeout_; }

  absl::StatusOr<std::optional<Object>> Get(const std::string& name,
                                            absl::FunctionRef<void()> on_flowing) override {
    auto request = Request<s3::GetObjectRequest>(name);
    int64_t received = 0;
    request.SetDataReceivedEventHandler([&](auto*, auto*, int64_t count) {
      if (received < kLeastFlowingBytes && received + count >= kLeastFlowingBytes) on_flowing();
      received += count;
    });
    request.SetContinueRequestHandler([&](auto*) { return received <= kLargestObject; });
    auto object = Download(reader_, request);
    if (received > kLargestObject) return absl::DataLossError("the object is too large");
    return object;
  }

  absl::StatusOr<std::optional<std::string>> GetStart(const std::string& name,
                                                      size_t size) override {
    auto request = Request<s3::GetObjectRequest>(name);
    request.SetRange(absl::StrCat("bytes=0-", size - 1));
    auto object = Download(writer_, request);
    if (!object.ok()) return object.status();
    return *object ? std::optional(std::move((*object)->bytes)) : std::nullopt;
  }

  absl::StatusOr<Page> List(const std::string& start, const std::string& page) override {
    s3::ListObjectsV2Request request;
    request.SetBucket(bucket_);
    request.SetPrefix(prefix_ + start);
    if (!page.empty()) request.SetContinuationToken(page);
    const auto outcome = writer_.ListObjectsV2(request);
    if (!outcome.IsSuccess()) return Convert(outcome.GetError());
    const s3::ListObjectsV2Result& result = outcome.GetResult();
    Page listed{.next = result.GetIsTruncated() ? result.GetNextContinuationToken() : ""};
    if (result.GetIsTruncated() && listed.next.empty()) {
      return absl::UnimplementedError("the store does not say how its listing goes on");
    }
    for (const s3::Object& object : result.GetContents()) {
      if (!object.GetKey().starts_with(request.GetPrefix())) continue;
      listed.objects.push_back(
          {object.GetKey().substr(prefix_.size()), Time(object.GetLastModified())});
    }
    return listed;
  }

  absl::StatusOr<std::optional<absl::Time>> WhenWritten(const std::string& name) override {
    const auto outcome = writer_.HeadObject(Request<s3::HeadObjectRequest>(name));
    if (outcome.IsSuccess()) return Time(outcome.GetResult().GetLastModified());
    if (IsAbsent(outcome.GetError())) return std::nullopt;
    return Convert(outcome.GetError());
  }

  absl::Status Put(const std::string& name, std::string bytes) override {
    auto request = Request<s3::PutObjectRequest>(name);
    request.SetContentType("application/octet-stream");
    request.SetBody(std::make_shared<std::stringstream>(std::move(bytes)));
    const auto outcome = writer_.PutObject(request);
    return outcome.IsSuccess() ? absl::OkStatus() : Convert(outcome.GetError());
  }

  absl::Status Delete(const std::string& name) override {
    const auto outcome = writer_.DeleteObject(Request<s3::DeleteObjectRequest>(name));
    if (outcome.IsSuccess() || IsAbsent(outcome.GetError())) return absl::OkStatus();
    return Convert(outcome.GetError());
  }

  void Cancel() override {
    reader_.DisableRequestProcessing();
    writer_.DisableRequestProcessing();
  }

 private:
  static absl::Time Time(const Aws::Utils::DateTime& time) {
    return absl::FromUnixMillis(time.Millis());
  }

  static absl::StatusOr<std::optional<Object>> Download(const Aws::S3::S3Client& client,
                                                        s3::GetObjectRequest& request) {
    request.SetResponseStreamFactory([] { return Aws::New<std::stringstream>("ptxd"); });
    const s3::GetObjectOutcome outcome = client.GetObject(request);
    if (!outcome.IsSuccess()) {
      if (IsAbsent(outcome.GetError())) return std::nullopt;
      // An empty object has no first byte.
      if (outcome.GetError().GetResponseCode() ==
          Aws::Http::HttpResponseCode::REQUESTED_RANGE_NOT_SATISFIABLE) {
        return Object();
      }
      return Convert(outcome.GetError());
    }
    auto& body = dynamic_cast<std::stringstream&>(outcome.GetResult().GetBody());
    return Object{std::move(body).str(), Time(outcome.GetResult().GetLastModified())};
  }

  template <typename T>
  T Request(const std::string& name) const {
    T request;
    request.SetBucket(bucket_);
    request.SetKey(prefix_ + name);
    return request;
  }

  const Sdk sdk_;
  const absl::Duration timeout_;
  const std::string bucket_;
  const std::string prefix_;
  const std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
  Aws::S3::S3Client reader_;
  Aws::S3::S3Client writer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ObjectStore>> OpenS3Store(const S3Options& options) {
  if (!options.credential_chain) {
    if (std::getenv("AWS_ACCESS_KEY_ID") == nullptr ||
        std::getenv("AWS_SECRET_ACCESS_KEY") == nullptr) {
      return absl::FailedPreconditionError(
          "--s3-bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or --s3-credentials aws");
    }
    // Some of the SDK's own clients heed nothing else.
    setenv("AWS_EC2_METADATA_DISABLED", "true", /*overwrite=*/1);
  }
  return std::make_unique<S3Store>(options);
}

}  // namespace ptxd::cache
