#include "server/admin/admin.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "server/admin/backup.h"
#include "server/admin/selection.h"
#include "server/store/keys.h"

namespace ptxd::server {
namespace {

using cache::Key;
using cache::LocalStore;
using KeySpan = std::span<const Key>;

constexpr int kEntriesInMessage = 256;

absl::Status ClientLeft() { return absl::CancelledError("the client went away"); }

template <typename Message>
absl::Status Send(grpc::ServerWriter<Message>& writer, Message& message) {
  return writer.Write(std::exchange(message, {})) ? absl::OkStatus() : ClientLeft();
}

absl::Status Apply(LocalStore& store, const v1::Selection& selection,
                   const std::string& fingerprint, Extent extent, v1::Change& change,
                   absl::FunctionRef<absl::StatusOr<uint64_t>(KeySpan)> action) {
  // Fields that this daemon does not know would not narrow it.
  v1::Selection known = selection;
  known.DiscardUnknownFields();
  if (known.ByteSizeLong() == 0 || known.ByteSizeLong() != selection.ByteSizeLong()) {
    return absl::InvalidArgumentError(
        known.ByteSizeLong() == selection.ByteSizeLong()
            ? "say which entries, or --all"
            : "the selection has a field that this ptxd does not know");
  }
  const auto selected = Select(store, selection, fingerprint, extent);
  if (!selected.ok()) return selected.status();
  const auto changed = action(selected->keys);
  if (!changed.ok()) return changed.status();
  change.set_selected(selected->keys.size());
  change.set_changed(*changed);
  change.set_bytes(selected->bytes);
  change.mutable_unmatched()->Add(selected->unmatched.begin(), selected->unmatched.end());
  return absl::OkStatus();
}

absl::Status SendEntries(LocalStore& store, KeySpan keys, const v1::ListRequest& request,
                         grpc::ServerWriter<v1::ListResponse>& writer) {
  if (request.limit() > 0 && request.limit() < keys.size()) keys = keys.last(request.limit());
  v1::ListResponse message;
  for (const Key& key : std::views::reverse(keys)) {
    const auto description = store.Describe(key);
    if (!description) continue;
    v1::Entry& entry = *message.add_entries() = ToEntry(*description);
    if (const auto bytes = request.with_sha256() ? store.Peek(key) : std::nullopt) {
      cache::Sha256 hasher;
      hasher.Add(bytes->view());
      entry.set_sha256(hasher.Finish().view());
    }
    if (message.entries_size() == kEntriesInMessage && !Send(writer, message).ok()) {
      return ClientLeft();
    }
  }
  return Send(writer, message);
}

absl::Status CheckEntries(LocalStore& store, KeySpan keys, v1::VerifyResponse message,
                          grpc::ServerWriter<v1::VerifyResponse>& writer) {
  for (const Key& key : keys) {
    const auto description = store.Describe(key);
    const uint64_t damaged_before = store.GetStats().damaged;
    if (!description) continue;
    if (store.Peek(key)) {
      message.set_sound(message.sound() + 1);
      message.set_bytes(message.bytes() + description->size);
    } else if (store.GetStats().damaged > damaged_before || store.Describe(key)) {
      // Else it was evicted a moment ago.
      *message.add_damaged() = ToEntry(*description);
    }
    if (message.sound() + message.damaged_size() == kEntriesInMessage &&
        !Send(writer, message).ok()) {
      return ClientLeft();
    }
  }
  return Send(writer, message);
}

absl::Status SendBackup(LocalStore& store, KeySpan keys, const std::vector<v1::Usage>& usage,
                        grpc::ServerWriter<v1::BackupResponse>& writer) {
  BackupWriter backup([&](std::string chunk) {
    v1::BackupResponse message;
    message.set_data(std::move(chunk));
    return Send(writer, message);
  });
  // Only a source that is in the backup can be warmed after a restore.
  const auto source_of = [](const v1::Usage& use) {
    return SourceKey(Key::FromBytes(use.source_digest()).value_or(Key()));
  };
  absl::flat_hash_set<Key> absent_sources;
  for (const v1::Usage& use : usage) absent_sources.insert(source_of(use));

  v1::BackupResponse totals;
  v1::BackupRecord record;
  for (const Key& key : keys) {
    const auto description = store.Describe(key);
    const auto bytes = description ? store.Peek(key) : std::nullopt;
    if (!bytes) continue;
    *record.mutable_entry() = ToEntry(*description);
    if (absl::Status status = backup.Add(record, bytes->view()); !status.ok()) return status;
    totals.set_entries(totals.entries() + 1);
    absent_sources.erase(key);
  }
  for (const v1::Usage& use : usage) {
    if (absent_sources.contains(source_of(use))) continue;
    *record.mutable_usage() = use;
    if (absl::Status status = backup.Add(record); !status.ok()) return status;
  }
  totals.set_skipped(keys.size() - totals.entries());
  const absl::Status status = backup.Finish();
  return status.ok() ? Send(writer, totals) : status;
}

absl::Status RestoreEntry(LocalStore& store, const v1::Entry& entry, std::string_view bytes,
                          v1::RestoreResponse& totals) {
  const Key key = *Key::FromBytes(entry.key());
  // This also drops a damaged one, which Put would take for sound.
  const bool present = store.Peek(key).has_value();
  absl::Status status = store.Put(key, bytes, entry.label().SerializeAsString());
  if (absl::IsOutOfRange(status)) {
    totals.set_too_large(totals.too_large() + 1);
    return absl::OkStatus();
  }
  if (!status.ok()) return status;
  present ? totals.set_present(totals.present() + 1) : totals.set_restored(totals.restored() + 1);
  if (entry.pinned()) status = store.SetPinned({&key, 1}, true).status();
  if (!absl::IsFailedPrecondition(status)) return status;
  totals.set_not_pinned(totals.not_pinned() + 1);
  return absl::OkStatus();
}

absl::Status ReceiveBackup(LocalStore& store, UsageLog& usage,
                           grpc::ServerReader<v1::RestoreRequest>& reader,
                           v1::RestoreResponse& totals) {
  bool dry_run = false;
  BackupReader backup([&](std::string& chunk) {
    v1::RestoreRequest request;
    if (!reader.Read(&request)) return false;
    dry_run |= request.dry_run();
    chunk = std::move(*request.mutable_data());
    return true;
  });
  while (true) {
    const auto item = backup.Next();
    if (!item.ok() || item->record.has_end()) return item.status();
    const v1::BackupRecord& record = item->record;
    if (record.has_entry()) totals.set_entries(totals.entries() + 1);
    if (dry_run) continue;
    if (record.has_usage()) usage.Merge(record.usage());
    if (!record.has_entry()) continue;
    if (absl::Status status = RestoreEntry(store, record.entry(), item->bytes, totals);
        !status.ok()) {
      return status;
    }
  }
}

}  // namespace

grpc::Status AdminService::List(grpc::ServerContext* context, const v1::ListRequest* request,
                                grpc::ServerWriter<v1::ListResponse>* writer) {
  return guard_(*context, "List", /*stores_binaries=*/false, [&] {
    const auto selected = Select(store_, request->selection(), fingerprint(), Extent::kExact);
    return selected.ok() ? SendEntries(store_, selected->keys, *request, *writer)
                         : selected.status();
  });
}

grpc::Status AdminService::Pin(grpc::ServerContext* context, const v1::Selection* selection,
                               v1::Change* change) {
  return guard_(*context, "Pin", /*stores_binaries=*/false, [&] {
    return Apply(store_, *selection, fingerprint(), Extent::kWithSources, *change,
                 [&](KeySpan keys) { return store_.SetPinned(keys, true); });
  });
}

grpc::Status AdminService::Unpin(grpc::ServerContext* context, const v1::Selection* selection,
                                 v1::Change* change) {
  return guard_(*context, "Unpin", /*stores_binaries=*/false, [&] {
    return Apply(store_, *selection, fingerprint(), Extent::kExact, *change,
                 [&](KeySpan keys) { return store_.SetPinned(keys, false); });
  });
}

grpc::Status AdminService::Evict(grpc::ServerContext* context, const v1::EvictRequest* request,
                                 v1::Change* change) {
  // The objects go first: after a failure, only the entries can say which are left.
  const auto evict = [&](KeySpan keys) -> absl::StatusOr<uint64_t> {
    for (const Key& key : request->shared() ? keys : KeySpan()) {
      if (context->IsCancelled()) return ClientLeft();
      const auto entry = store_.Describe(key);
      if (!entry || entry->pinned) continue;
      if (absl::Status status = forget_shared_(key, ToEntry(*entry).label()); !status.ok()) {
        return status;
      }
    }
    return store_.Evict(keys);
  };
  return guard_(*context, "Evict", /*stores_binaries=*/false, [&] {
    return Apply(store_, request->selection(), fingerprint(), Extent::kExact, *change, evict);
  });
}

grpc::Status AdminService::Verify(grpc::ServerContext* context, const v1::Selection* selection,
                                  grpc::ServerWriter<v1::VerifyResponse>* writer) {
  return guard_(*context, "Verify", /*stores_binaries=*/false, [&] {
    const uint64_t damaged_before = store_.GetStats().damaged;
    const auto rebuilt = store_.Repair();
    if (!rebuilt.ok()) return rebuilt.status();
    v1::VerifyResponse first;
    first.set_rebuilt(*rebuilt);
    if (*rebuilt) first.set_lost(store_.GetStats().damaged - damaged_before);
    const auto selected = Select(store_, *selection, fingerprint(), Extent::kExact);
    return selected.ok() ? CheckEntries(store_, selected->keys, first, *writer) : selected.status();
  });
}

grpc::Status AdminService::Backup(grpc::ServerContext* context, const v1::Selection* selection,
                                  grpc::ServerWriter<v1::BackupResponse>* writer) {
  return guard_(*context, "Backup", /*stores_binaries=*/false, [&] {
    const auto selected = Select(store_, *selection, fingerprint(), Extent::kWithSources);
    return selected.ok() ? SendBackup(store_, selected->keys, usage_.List(), *writer)
                         : selected.status();
  });
}

grpc::Status AdminService::Restore(grpc::ServerContext* context,
                                   grpc::ServerReader<v1::RestoreRequest>* reader,
                                   v1::RestoreResponse* response) {
  return guard_(*context, "Restore", /*stores_binaries=*/true, [&] {
    const uint64_t evictions_before = store_.GetStats().evictions;
    absl::Status status = ReceiveBackup(store_, usage_, *reader, *response);
    response->set_evictions(store_.GetStats().evictions - evictions_before);
    if (status.ok() || response->restored() == 0) return status;
    return absl::Status(
        status.code(),
        absl::StrCat(status.message(), ". Entries restored before that: ", response->restored()));
  });
}

}  // namespace ptxd::server
