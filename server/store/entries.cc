#include "server/store/entries.h"

#include <absl/log/log.h>
#include <absl/time/clock.h>

#include <utility>

#include "cache/shared/object.h"

namespace ptxd::server {
namespace {

constexpr size_t kLeastToShare = 1 << 20;

std::string NameOf(const cache::Key& key, const v1::Label& label) {
  return cache::ObjectName{key, label.fingerprint(), label.tenant()}.ToString();
}

cache::Key AccountOf(std::string_view source, std::string_view tenant) {
  return cache::MakeKey({source, tenant});
}

}  // namespace

void Entries::Share(cache::ObjectStore& objects, uint64_t journal_bytes) {
  objects_ = &objects;
  reader_ = std::make_unique<cache::SharedReader>(objects);
  writer_ = std::make_unique<cache::SharedWriter>(objects, local_, journal_bytes);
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
  const std::string name = NameOf(key, label);
  const auto keep = [this, key, label, name, done = std::move(done)](const auto& found) {
    if (!found) return done(std::nullopt);
    KeepLocally(key, label, found->bytes);
    if (writer_->IsDue(key) && absl::Now() - found->written >= cache::SharedWriter::kRenewalAge) {
      writer_->Renew(name);
    }
    done(found->bytes);
  };
  reader_->Read(name, AccountOf(label.source_digest(), label.tenant()), urgent, keep);
}

void Entries::NoteAnswered(const cache::Key& source, const std::string& tenant) {
  if (is_shared()) reader_->CloseAccount(AccountOf(source.view(), tenant));
}

bool Entries::Keep(const cache::Key& key, const v1::Label& label, const cache::Blob& bytes) {
  const bool is_new = !Touch(label.kind(), key);
  const bool kept = KeepLocally(key, label, bytes);
  if (is_shared() && is_new) writer_->Write(NameOf(key, label), label.SerializeAsString(), bytes);
  return kept;
}

std::vector<std::string> Entries::ObjectNames(const cache::Key& key, const v1::Label& label) const {
  if (label.kind() != v1::Label::KIND_UNKNOWN) return {NameOf(key, label)};
  return {cache::ObjectName{key}.ToString(), cache::ObjectName{key, fingerprint_}.ToString()};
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
  if (!is_shared() || !writer_->IsDue(key)) return;
  const auto entry = local_.Describe(key);
  v1::Label label;
  if (!entry.ok() || !label.ParseFromString(entry->label)) return;
  // An entry of format 1 has no label, and no tenant.
  label.set_fingerprint(kind == v1::Label::KIND_SOURCE ? "" : fingerprint_);
  // A label that came from a backup may give no valid name.
  if (const std::string name = NameOf(key, label); cache::ObjectName::Parse(name)) {
    writer_->Renew(name);
  }
}

}  // namespace ptxd::server
