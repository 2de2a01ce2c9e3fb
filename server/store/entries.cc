#include "server/store/entries.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>

#include <utility>

#include "cache/shared/object.h"

namespace ptxd::server {
namespace {

constexpr size_t kLeastToShare = 1 << 20;

std::string ObjectName(Entries::Kind kind, std::string_view fingerprint, const cache::Key& key) {
  return kind == v1::Label::KIND_SOURCE ? cache::SourceObjectName(key)
                                        : cache::ToolchainObjectName(fingerprint, key);
}

}  // namespace

void Entries::Share(cache::ObjectStore& objects, const std::filesystem::path& data_dir,
                    uint64_t journal_bytes) {
  reader_ = std::make_unique<cache::SharedReader>(objects);
  writer_ = std::make_unique<cache::SharedWriter>(objects, local_, data_dir, journal_bytes);
}

std::optional<cache::Blob> Entries::Get(Kind kind, const cache::Key& key) {
  std::shared_ptr<const cache::Blob> held = large_.Find(key);
  if (held == nullptr || !local_.Touch(key)) {
    std::optional<cache::Blob> bytes = local_.Get(key);
    if (!bytes) return std::nullopt;
    held = std::make_shared<cache::Blob>(*std::move(bytes));
    if (held->view().size() >= kLeastToShare) large_.Add(key, held);
  }
  NoteUse(kind, key);
  return cache::Blob(held, held->view());
}

bool Entries::Touch(Kind kind, const cache::Key& key) {
  const bool found = local_.Touch(key);
  if (found) NoteUse(kind, key);
  return found;
}

void Entries::Fetch(const cache::Key& key, const v1::Label& label, bool urgent, Callback done) {
  if (!is_shared()) return done(std::nullopt);
  const std::string name = ObjectName(label.kind(), fingerprint_, key);
  reader_->Read(name, urgent, [this, key, label, name, done = std::move(done)](const auto& found) {
    if (!found) return done(std::nullopt);
    KeepLocally(key, label, found->bytes);
    if (writer_->IsDue(key) && absl::Now() - found->written >= cache::SharedWriter::kRenewalAge) {
      writer_->Renew(name);
    }
    done(found->bytes);
  });
}

bool Entries::Keep(const cache::Key& key, const v1::Label& label, const cache::Blob& bytes) {
  const bool is_new = !Touch(label.kind(), key);
  const bool kept = KeepLocally(key, label, bytes);
  if (is_shared() && is_new) writer_->Write(ObjectName(label.kind(), fingerprint_, key), bytes);
  return kept;
}

absl::Status Entries::Forget(const cache::Key& key, const v1::Label& label) {
  if (!is_shared()) {
    return absl::FailedPreconditionError("this daemon has no shared tier (ptxd --s3-bucket)");
  }
  if (label.kind() != v1::Label::KIND_UNKNOWN) {
    return writer_->Forget(ObjectName(label.kind(), label.fingerprint(), key));
  }
  absl::Status status = writer_->Forget(cache::SourceObjectName(key));
  status.Update(writer_->Forget(cache::ToolchainObjectName(fingerprint_, key)));
  return status;
}

void Entries::Close(absl::Duration time) {
  if (!is_shared()) return;
  reader_->Stop();
  writer_->Flush(time);
}

std::optional<Entries::SharedStats> Entries::shared_stats() const {
  if (!is_shared()) return std::nullopt;
  return SharedStats{reader_->stats(), writer_->stats()};
}

bool Entries::KeepLocally(const cache::Key& key, const v1::Label& label, const cache::Blob& bytes) {
  const absl::Status status = local_.Put(key, bytes.view(), label.SerializeAsString());
  if (status.ok()) return true;
  monitor_.NoteWriteFailure();
  LOG_EVERY_N_SEC(WARNING, 10) << "not cached: " << status.message();
  return false;
}

void Entries::NoteUse(Kind kind, const cache::Key& key) {
  if (is_shared() && writer_->IsDue(key)) writer_->Renew(ObjectName(kind, fingerprint_, key));
}

}  // namespace ptxd::server
